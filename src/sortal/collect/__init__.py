"""Catalogues and purchases from Brazil's open services, as tables that `train` and `classify` take as they are."""

from sortal.collect.client import CollectError
from sortal.collect.commands import catmat, catser, federal, ncm, pncp
from sortal.collect.run import Collected, Options
from sortal.collect.scope import Scope

__all__ = ["CollectError", "Collected", "Options", "Scope", "catmat", "catser", "federal", "ncm", "pncp"]
