"""The former home of `schemes.catmat`, until `collecting` imports from there."""

from sortal.taxonomy.schemes.catmat import Catalogue, code_for

__all__ = ["Catalogue", "code_for"]
