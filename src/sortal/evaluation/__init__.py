"""How good a model's answers are: samples to check, figures with their intervals, and promises."""

from sortal.evaluation.checked import Checked, CheckedTable, read_checked
from sortal.evaluation.curve import LearningCurve, learning_curve
from sortal.evaluation.evaluating import evaluate
from sortal.evaluation.intervals import Share, weighted_share
from sortal.evaluation.metrics import figures
from sortal.evaluation.promising import Promise, promise
from sortal.evaluation.sampling import sample
from sortal.evaluation.tallies import Tally, tally
from sortal.evaluation.wording import Evaluation

__all__ = [
    "Checked",
    "CheckedTable",
    "Evaluation",
    "LearningCurve",
    "Promise",
    "Share",
    "Tally",
    "evaluate",
    "figures",
    "learning_curve",
    "promise",
    "read_checked",
    "sample",
    "tally",
    "weighted_share",
]
