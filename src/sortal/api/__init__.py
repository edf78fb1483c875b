"""The library's front, a thin shell like the command."""

from sortal.api.model import Model, load, open_texts
from sortal.api.training import train

__all__ = ["Model", "load", "open_texts", "train"]
