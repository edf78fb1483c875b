"""People's decisions on the output of `classify`, `audit` or `sample`: the cards, the store and the exports."""

from sortal.review.exports import EXPORTS, checked_rows, export
from sortal.review.guide import Guide
from sortal.review.items import Reading
from sortal.review.ledger import Ledger
from sortal.review.session import Conflict, Review, View

__all__ = ["EXPORTS", "Conflict", "Guide", "Ledger", "Reading", "Review", "View", "checked_rows", "export"]
