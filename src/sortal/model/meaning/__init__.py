"""An encoder's second opinion on the texts that words leave unsure. Importing this loads no torch."""

from sortal.model.meaning.attaching import readapted, trained_with_encoder, with_encoder
from sortal.model.meaning.opinion import Meaning

__all__ = ["Meaning", "readapted", "trained_with_encoder", "with_encoder"]
