"""`crosswalk`."""

from sortal.crosswalks import crosswalk

__all__ = ["crosswalk"]
