"""Finds the exact product that a text names: an item of a catalogue, or else a group of texts."""

from sortal.matching.catalogue import Catalogue
from sortal.matching.grouping import group
from sortal.matching.matches import Matches
from sortal.matching.scoring import SURE

__all__ = ["SURE", "Catalogue", "Matches", "group"]
