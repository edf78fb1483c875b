"""One taxonomy mapped onto another."""

from sortal.crosswalks.table import crosswalk

__all__ = ["crosswalk"]
