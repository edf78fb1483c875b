"""An audit with every kind of decision made on it, to compare the commands that apply decisions."""

import numpy as np
import pyarrow as pa

import shop
import sortal
from sortal.api.reviewing import open_review
from sortal.reviewing import Reply, Reviewer
from sortal.reviewing.records import BulkSummary

COLUMNS = ["sortal_label", "sortal_verdict", "sortal_wrong", "sortal_reason"]
COLUMNS += ["sortal_suggestion", "sortal_suggestion_name", "sortal_suggestion_confidence"]
# Each has a text, a given label, who decided, and the label that the row must end with.
CASES = [
    ("nitrile gloves box", "0102", "person", "0102"),  # Kept, against the audit.
    ("NITRILE GLOVES, BOX", "0102", "person", "0102"),
    ("nitrile gloves box", "03", None, "03"),  # The same text, on a card that nobody saw.
    ("copy paper pack", "0202", "person", "0202"),  # No code fits.
    ("copy paper pack", "0201", None, "0201"),
    ("espresso large", "03", "person", "0203"),
    ("espresso large", None, "person", "0102"),
    ("espresso large", "0102", None, "0102"),
    ("fuji apple local", "0201", "llm", "010101"),
    ("stool white", "03", "bulk", "0202"),
]


def review_an_audit(folder):
    """The table, whose first rows are `CASES`; the same from `export(table=)`; and the path of the corrections."""
    cases = pa.table({"text": [case[0] for case in CASES], "label": [case[1] for case in CASES]})
    table = pa.concat_tables([cases, shop.rows(600).drop_columns("buyer")])
    table = table.append_column("id", pa.array(range(len(table))))
    sortal.audit(table, taxonomy=shop.TAXONOMY, output=folder / "audited.parquet", threads=1)
    review, node = open_review(folder / "audited.parquet", taxonomy=shop.TAXONOMY), shop.TAXONOMY.node
    cards = [review.card(entry) for entry in review.table.row_entries[: len(CASES)]]
    for row, answer in {0: node("0102"), 3: None, 5: node("0203"), 6: node("0102")}.items():
        review.decide(Reply(cards[row], answer), Reviewer("first"))
    review.decide(Reply(cards[8], node("010101"), 0.8), Reviewer("small-model", "llm"))
    review.decide_in_bulk(cards[9].entries, np.array([node("0202")]), "first", BulkSummary("accept"))
    review.close()
    sortal.export(folder / "audited.parquet", corrections=folder / "corrections.csv")
    return table, sortal.export(folder / "audited.parquet"), folder / "corrections.csv"


def assert_agrees(repaired, finished):
    """An audit with the corrections gives each decided row what the finished table has, and decides no other."""
    repaired = repaired.sort_by("id")
    assert finished["sortal_decided"].to_pylist()[: len(CASES)] == [case[2] for case in CASES]
    for table in (repaired, finished):
        assert table["sortal_label"].to_pylist()[: len(CASES)] == [case[3] for case in CASES]
    decided = finished["sortal_decided"].is_valid()
    assert repaired.filter(decided).select(COLUMNS).to_pylist() == finished.filter(decided).select(COLUMNS).to_pylist()
    others = repaired.filter(finished["sortal_decided"].is_null())["sortal_reason"].to_pylist()
    assert not any("person" in reason or "language model" in reason for reason in others)
