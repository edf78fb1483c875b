"""Reviewers' decisions on the output of `classify`, `audit` or `sample`. Nothing here needs the web page.

table.py      the table, with one entry for each distinct text
codebook.py   the taxonomy to choose from, and the model that suggests
store.py      the SQLite file of decisions, rules and learnt answers (records.py has their types)
state.py      which of these applies to each entry
earlier.py    decisions read from a finished table, or from an older store
queue.py      the cards that wait for a reviewer, in order
learning.py   teaching the model the decisions so far
session.py    `Review`, which joins them all: start there
bulk.py       deciding many cards of an audit at once
context.py    similar rows and other columns, to show beside a card
exports.py    the results, of which finished.py writes the finished table
"""

from sortal.reviewing.codebook import Codebook
from sortal.reviewing.exports import EXPORTS, checked_rows
from sortal.reviewing.queue import Card
from sortal.reviewing.records import Decision, Reviewer
from sortal.reviewing.refusals import Conflict, Refusal
from sortal.reviewing.session import Reply, Review
from sortal.reviewing.state import ReviewState
from sortal.reviewing.table import TableOptions

__all__ = [
    "EXPORTS",
    "Card",
    "Codebook",
    "Conflict",
    "Decision",
    "Refusal",
    "Reply",
    "Review",
    "ReviewState",
    "Reviewer",
    "TableOptions",
    "checked_rows",
]
