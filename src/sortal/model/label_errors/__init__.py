"""Finding wrong labels with no clean data. `audit` reports what this finds, and `train` leaves it out.

`detector` has the method and is the place to start reading. The other modules are its steps, in this order: `sample`,
`classes`, `scores`, `noise`, `posterior` and `batches`.
"""

from sortal.model.label_errors.classes import JudgedClasses, related
from sortal.model.label_errors.detector import SURE, Detector, Judgement, best_threshold
from sortal.model.label_errors.fitting import FittedDetector, fit_detector
from sortal.model.label_errors.pairs import PairTable
from sortal.model.label_errors.sample import Sample

__all__ = [
    "SURE",
    "Detector",
    "FittedDetector",
    "JudgedClasses",
    "Judgement",
    "PairTable",
    "Sample",
    "best_threshold",
    "fit_detector",
    "related",
]
