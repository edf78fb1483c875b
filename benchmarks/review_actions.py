"""How many wrong labels a simulated reviewer mends in 300 actions, card by card and in bulk.

`python -m benchmarks.review_actions [foods] [purchases]`. The reviewer sees only what the page would show, and knows
the true label of each row that is shown. Deciding a card is one action. A set costs one to decide or skip it, and one
for each exception struck out. The reviewer accepts or keeps a set if that is right for three quarters of the handful,
turns to single cards once no set is left, and never merges classes.
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sortal
from benchmarks.audit import load, planted
from benchmarks.common import DATA, markdown
from benchmarks.reference import reference
from sortal.api.reviewing import open_review
from sortal.reviewing import Reply, Reviewer
from sortal.reviewing.bulk import HANDFUL, CardSets

ACTIONS, AGREEING = 300, 0.75
PURCHASES = DATA / "purchases"


class Truth(NamedTuple):
    """Some rows of a table, the codes that are right for each, and how many rows each stands for."""

    rows: np.ndarray
    accepted: list[list[str]]
    weight: float = 1.0

    def is_right(self, tree, codes):
        """For each of the rows, whether its code in a column of the table is accepted or lies under one that is."""
        nodes = tree.resolve(codes.take(self.rows))
        owners = np.repeat(np.arange(len(nodes)), list(map(len, self.accepted)))
        accepted = tree.resolve(pa.array([code for codes in self.accepted for code in codes]))
        return np.bincount(owners, tree.contains(accepted, nodes[owners])) > 0


class SimulatedReviewer:
    """It can judge only the rows of `truth`, so a handful is the first cards of the set that have such a row."""

    def __init__(self, review, truth):
        self.review, self.tree, self.actions, self.read = review, review.codebook.tree, 0, 0
        cards = review.queue.groups[review.table.row_entries[truth.rows]]
        self.accepted = dict(zip(cards.tolist()[::-1], truth.accepted[::-1], strict=True))  # By a card's first row.

    def card_by_card(self):
        """A card that it cannot judge costs an action too, as it would a reviewer who could."""
        cards = self.review.next_cards(max(ACTIONS - self.actions, 0))
        replies = [Reply(card, self.best_node(card.id)) for card in cards if self.knows(card.id)]
        self.review.decide_all(replies, Reviewer("simulated"))
        self.actions, self.read = self.actions + len(cards), self.read + len(cards)

    def in_bulk(self):
        sets, seen = CardSets(self.review), set()
        while waiting := [number for number in sets.waiting().tolist() if number not in seen]:
            cards = sets.get(waiting[0])
            handful = [entry for entry in sets.shuffled(cards).tolist() if self.knows(entry)][:HANDFUL]
            exceptions = {
                "accept": [entry for entry in handful if not self.fits(entry, self.review.codebook.proposed[entry])],
                "keep": [entry for entry in handful if not self.fits(entry, cards.given)],
            }
            verb = min(exceptions, key=lambda verb: len(exceptions[verb]))
            is_clear = handful and len(exceptions[verb]) <= (1 - AGREEING) * len(handful)
            if self.actions + (cost := 1 + (len(exceptions[verb]) if is_clear else 0)) > ACTIONS:
                break
            if is_clear:
                sets.decide(cards.id, cards.version, verb, exceptions[verb], "simulated")
            seen.add(cards.id)
            self.actions, self.read = self.actions + cost, self.read + min(HANDFUL, len(cards.entries))
        self.card_by_card()

    def knows(self, entry):
        return self.review.queue.groups[entry] in self.accepted

    def true_nodes(self, entry):
        return self.review.codebook.nodes_of(self.accepted[self.review.queue.groups[entry]])

    def fits(self, entry, node):
        return node >= 0 and self.tree.contains(self.true_nodes(entry), node).any()

    def best_node(self, entry):
        given = self.review.codebook.row_given[self.review.table.first_rows[entry]]
        return int(given if self.fits(entry, given) else self.true_nodes(entry)[0])


def outcome(finished, audited, tree, truth):
    """Among the decided rows: wrong labels mended, right ones spoilt, wrong ones left, and the gain on the audit."""
    decided = finished["sortal_decided"].is_valid().to_numpy(zero_copy_only=False)[truth.rows]
    columns = audited["label"], audited["sortal_label"], finished["sortal_label"]
    given, by_audit, after = (truth.is_right(tree, column.combine_chunks())[decided] for column in columns)
    counts = (~given & after).sum(), (given & ~after).sum(), (~given & ~after).sum(), after.sum() - by_audit.sum()
    return [f"{count * truth.weight:,.0f}" for count in counts]


def compare(name, path, tree, known, scored, ways=("card_by_card", "in_bulk")):
    """A line for each way of working, on the audit at `path`."""
    for way in ways:
        with tempfile.TemporaryDirectory() as folder:
            with closing(open_review(path, taxonomy=tree, store=(store := Path(folder, "store")))) as review:
                getattr(reviewer := SimulatedReviewer(review, known), way)()
            finished = sortal.export(path, store=store)
        rows = len(finished) - finished["sortal_decided"].null_count
        figures = outcome(finished, pq.read_table(path), tree, scored)
        yield name, way.replace("_", " "), reviewer.actions, f"{reviewer.read:,}", f"{rows:,}", *figures


def audited(path, table, **options):
    """The path of a table's audit. One that is already there is kept, so that another version's can be reviewed."""
    if not path.exists():
        sortal.audit(table, output=path, **options)
    return path


def foods(folder):
    """Every label is taken to be true, and then 5% go to one other class for each class."""
    case = load("foods")
    table = pa.table({"text": case.texts, "label": planted(case, "systematic", 0.05, 0)})
    truth = Truth(np.arange(len(table)), [[label] for label in case.true.tolist()])
    yield from compare(
        "foods", audited(folder / "foods.parquet", table), sortal.Taxonomy.flat(set(case.true)), truth, truth
    )


def purchases(folder):
    """Only the reference's rows have a known truth, so there are two ways to measure."""
    tree, table = sortal.Taxonomy.read(PURCHASES / "taxonomy.csv"), pq.read_table(PURCHASES / "train.parquet")
    options = {"taxonomy": tree, "catalogue": PURCHASES / "catalogue.parquet", "group": "buyer"}
    path = audited(folder / "purchases.parquet", table.select(["text", "label", "buyer"]), **options)
    whole, tune, report = (reference("purchases_train", half) for half in (None, "tune", "report"))

    # The reviewer is given only the reference's rows of the audit.
    pq.write_table(pq.read_table(path).take(whole.rows), part := folder / "reference.parquet")
    truth = Truth(np.arange(len(whole.rows)), whole.accepted)
    yield from compare("purchases, the reference alone", part, tree, truth, truth)

    # The reviewer is given the whole audit, and judges sets by one half. The other half estimates the effect.
    for name, known, scored in (("report", tune, report), ("tune", report, tune)):
        estimate = Truth(scored.rows, scored.accepted, len(table) / len(scored.rows))
        known = Truth(known.rows, known.accepted)
        yield from compare(f"purchases, estimated from the half {name}", path, tree, known, estimate, ["in_bulk"])

    # Card by card, a reviewer who knew every row would mend exactly the wrong labels on the first cards.
    with tempfile.TemporaryDirectory() as scratch, closing(open_review(path, store=Path(scratch, "store"))) as review:
        entries = np.concatenate([card.entries for card in review.next_cards(ACTIONS)])
        on_cards = np.isin(review.table.row_entries, entries)
    mended = (on_cards[whole.rows] & whole.is_wrong).sum() * len(table) / len(whole.rows)
    yield (
        "purchases, estimated from both",
        "card by card",
        ACTIONS,
        ACTIONS,
        f"{on_cards.sum():,}",
        f"{mended:,.0f}",
        0,
        0,
        "",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["foods", "purchases"])
    parser.add_argument("--audits", type=Path, help="A folder in which to keep the audits between runs.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts = {"foods": foods, "purchases": purchases}
        lines = [line for part in arguments.parts for line in parts[part](arguments.audits or Path(scratch))]
    header = ["Table", "Way", "Actions", "Texts read", "Rows decided", "Mended", "Spoilt", "Still wrong"]
    markdown([*header, "Gain on the audit's repairs"], lines)
