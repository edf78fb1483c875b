"""What `Model.classify` and the command share, around the one batch function."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from sortal.errors import InputError
from sortal.evaluation import Checked, promise, read_checked
from sortal.evaluation.promising import HOW_TO_CHECK
from sortal.model import Choices, Coder
from sortal.tables import ReadOptions

_OPTIONAL_COLUMN = re.compile(r"sortal_((code|name|confidence)_\d+|words|rule|item|item_text)")


def checked_sample(
    min_confidence: float | None,
    precision: float | None,
    checked: Any,
    text: str | Sequence[str] | None,
    label: str | None,
    options: ReadOptions,
) -> Checked | None:
    """The sample behind a promise, if one is asked for."""
    if precision is None and checked is None:
        return None
    if precision is None:
        raise InputError("--checked serves a promise. Say which, as in --precision 0.9.")
    if min_confidence is not None:
        raise InputError("Give --min-confidence or --precision, not both: a promise sets its own threshold.")
    if checked is None:
        raise InputError(f"There is no promise without a checked random sample of the same source. {HOW_TO_CHECK}")
    return read_checked(checked, text, label, options, labels_will_do=True)


def completed(
    choices: Choices,
    coder: Coder,
    precision: float | None,
    sample: Checked | None,
    catalogue: Any,
    options: ReadOptions,
) -> Choices:
    """The choices with a promise in place of the threshold, and with the nearest catalogue items, where asked for."""
    if precision is not None and sample is not None:
        promised = promise(coder, sample, precision, choices.level)
        choices = replace(choices, level=promised.level, decide=promised)
    if catalogue is not None:
        from sortal.model.nearest import NearestItems

        choices = replace(choices, more=NearestItems(catalogue, coder.taxonomy, options))
    return choices


def without_stale(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A result without an earlier run's runners-up, words, rule and item, which would contradict the new codes."""
    given = batch.schema.names[: batch.schema.names.index("sortal_code")]
    return batch.drop_columns(list(filter(_OPTIONAL_COLUMN.fullmatch, given)))
