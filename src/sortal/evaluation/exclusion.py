"""Rows that a table marks as unfit to judge a model by, in a column of true and false."""

import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.tables import codes_of
from sortal.tables.roles import USUAL_NAMES

EXCLUDE = "exclude"  # The column's role, by which `Source.find` knows its usual name.
DEFAULT_EXCLUDE = USUAL_NAMES[EXCLUDE][0]
_TRUE = ("true", "t", "1", "yes", "sim", "verdadeiro")


def is_true(cells: pa.Array) -> Array:
    """Which cells are true, however a file has spelt it."""
    marked: Array = pc.is_in(pc.utf8_lower(codes_of(cells)), pa.array(_TRUE)).to_numpy(zero_copy_only=False)
    return marked
