"""People's decisions on the output of `classify`, `audit` or `sample`: the cards, the store and the exports."""

from sortal.reviewing.exports import EXPORTS, checked_rows, export
from sortal.reviewing.guide import Guide
from sortal.reviewing.items import Reading
from sortal.reviewing.ledger import Ledger
from sortal.reviewing.session import Conflict, Review, View

__all__ = ["EXPORTS", "Conflict", "Guide", "Ledger", "Reading", "Review", "View", "checked_rows", "export"]
