"""How good a model's answers are: samples to check, figures with their intervals, and promises."""

from sortal.evaluation.checked import Checked, read_checked
from sortal.evaluation.intervals import Share, weighted_share

__all__ = ["Checked", "Share", "read_checked", "weighted_share"]
