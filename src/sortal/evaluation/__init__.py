"""How good a model's answers are: samples to check, figures with their intervals, and promises of precision."""

from importlib import import_module
from typing import Any

from sortal.evaluation.checked import Checked, CheckedTable, read_checked
from sortal.evaluation.curve import LearningCurve, learning_curve
from sortal.evaluation.evaluating import evaluate_table
from sortal.evaluation.intervals import Share, weighted_share
from sortal.evaluation.promising import Promise, promise
from sortal.evaluation.sampling import draw_sample
from sortal.evaluation.summary import Evaluation
from sortal.evaluation.sums import Tally

__all__ = [
    "Checked",
    "CheckedTable",
    "Evaluation",
    "LearningCurve",
    "Promise",
    "Share",
    "Tally",
    "draw_sample",
    "evaluate_table",
    "learning_curve",
    "promise",
    "read_checked",
    "weighted_share",
]


def __getattr__(name: str) -> Any:
    """The manual's `tally` and `figures` take a user's model, so they are defined in `sortal.api`."""
    if name not in ("tally", "figures"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("sortal.api.evaluating"), name)
