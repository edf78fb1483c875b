"""A model: training it, deciding with it, explaining its answers and storing it."""

from sortal.model.builtin import open_model
from sortal.model.classifier import Answers, Classifier, Ranking
from sortal.model.columns import Choices, classified, result_columns
from sortal.model.labelled import Labelled, LabelMap
from sortal.model.rules import Rules
from sortal.model.statuses import STATUSES

__all__ = [
    "STATUSES",
    "Answers",
    "Choices",
    "Classifier",
    "LabelMap",
    "Labelled",
    "Ranking",
    "Rules",
    "classified",
    "open_model",
    "result_columns",
]
