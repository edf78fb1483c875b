"""Catalogues and purchases from Brazil's open services, as tables that `train` and `classify` take as they are."""

from sortal.collecting.checking import check
from sortal.collecting.client import CollectError
from sortal.collecting.jobs import catmat, catser, federal, ncm, pncp
from sortal.collecting.run import Collected, Options
from sortal.collecting.scope import Scope

__all__ = ["CollectError", "Collected", "Options", "Scope", "catmat", "catser", "check", "federal", "ncm", "pncp"]
