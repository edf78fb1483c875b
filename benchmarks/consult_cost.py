"""How many questions `consult` needs, from class names alone, with true labels as a teacher, right 9 times in 10.

The teacher gives a code and no plain name. Random questions go through the same learning. Neither set has money, so
each row gets a log-normal amount from a seed. The plot is written to docs/images/consult_cost.svg.
"""

import logging
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, markdown
from benchmarks.consult import final_codes, taxonomy_of
from sortal.api.exporting import write_export
from sortal.api.reviewing import open_review
from sortal.consulting import AnswerStore, Consultation, LanguageModel
from sortal.consulting.selection import select

ROWS, UNSEEN_ROWS, RIGHT, AMOUNT_SIGMA = 10_000, 10_000, 0.9, 2.0
BUDGETS = (0, 200, 500, 1000, 2000)
PLOT = Path(__file__).parents[1] / "docs" / "images" / "consult_cost.svg"
COLOURS = {"random": "#6b6b6b", "by rows": "#0b63b6", "by money": "#b34700"}


class Teacher(LanguageModel):
    destination = "memory"

    def __init__(self, store, codes):
        super().__init__("teacher", store)
        self.codes = codes

    def finish(self):
        pass

    def _send(self, prompt, questions):
        codes = {self.key(prompt, question): self.codes[question.item["text"]] for question in questions}
        self.store.put({k: {"name": "", "codes": [c], "code": c, "confidence": "high"} for k, c in codes.items()})


def at_random(review, most, skipped):
    """Entries stand in the order of their hashes, so the first open ones are a random sample."""
    groups = review.queue.groups
    entries = np.flatnonzero(review.state.is_open() & ~np.isin(groups, groups[skipped]))
    firsts = np.sort(np.unique(groups[entries], return_index=True)[1])
    return [review.card(entry) for entry in entries[firsts[:most]].tolist()]


def rows_of(name, random):
    """The rows to code, and others on which to try the model that was learnt."""
    test = pq.read_table(DATA / name / "test.parquet")
    if name == "banking77":
        return pq.read_table(DATA / name / "train.parquet"), test
    test = test.take(random.permutation(len(test)))
    return test.slice(0, ROWS), test.slice(ROWS, UNSEEN_ROWS)


def curves(name, folder):
    """For each way to pick questions, and each budget: the share right of the rows, of the money and of unseen rows."""
    random, tree = np.random.default_rng(0), taxonomy_of(name)
    (rows, unseen), model = rows_of(name, random), sortal.train(taxonomy=tree)
    truths, amounts = tree.resolve(rows["label"].combine_chunks()), random.lognormal(0, AMOUNT_SIGMA, len(rows))
    wrong = (truths + random.integers(1, len(tree), len(rows))) % len(tree)
    said = tree.codes.take(np.where(random.random(len(rows)) < RIGHT, truths, wrong)).to_pylist()
    codes = dict(zip((text.strip() for text in rows["text"].to_pylist()), said, strict=True))
    coded, output, found = folder / f"{name}.parquet", folder / f"{name}-consulted.parquet", {}
    model.classify(pa.table({"text": [t.strip() for t in rows["text"].to_pylist()], "paid": amounts}), output=coded)
    for way in COLOURS:
        options = {"amount": "paid" if way == "by money" else None, "store": folder / f"{name} {way}.sqlite"}
        with closing(open_review(coded, model, **options)) as review:
            consultation = Consultation(review, Teacher(AnswerStore(review.state.store, review.locked), codes))
            for budget in BUDGETS:
                rounds = 1 if way == "random" else min(max(budget // 100, 1), 10)
                consultation.run(budget, rounds, at_random if way == "random" else select)
                write_export(review.state, "table", output)
                right = tree.resolve(pa.array(final_codes(output))) == truths
                on_unseen = sortal.Model(consultation.model).evaluate(unseen)["accuracy"]
                found.setdefault(way, []).append((right.mean(), np.average(right, weights=amounts), on_unseen))
    return {way: np.array(points) * 100 for way, points in found.items()}


def panel(title, lines, left, top):
    """One chart of 300 by 180, from 20% to 100%."""

    def at(budget, share):
        return left + budget / BUDGETS[-1] * 300, top + (100 - share) / 80 * 180

    yield f'<text x="{left}" y="{top - 12}" font-weight="bold">{title}</text>'
    for share in range(20, 101, 20):
        yield f'<path d="M{left} {at(0, share)[1]}h300" stroke="#ddd"/>'
        yield f'<text x="{left - 6}" y="{at(0, share)[1] + 4}" text-anchor="end">{share}%</text>'
    for budget in range(0, BUDGETS[-1] + 1, 500):
        yield f'<text x="{at(budget, 0)[0]}" y="{top + 196}" text-anchor="middle">{budget:,}</text>'
    for way, shares in lines.items():
        points = " ".join("{:.0f},{:.1f}".format(*at(*point)) for point in zip(BUDGETS, shares, strict=True))
        yield f'<polyline points="{points}" fill="none" stroke="{COLOURS[way]}" stroke-width="2"/>'


def plot(results):
    parts = ['<rect width="760" height="530" fill="white"/>', '<text x="55" y="515">Questions asked, picked:</text>']
    parts += [
        f'<text x="{220 + 80 * n}" y="515" fill="{c}">━ {way}</text>' for n, (way, c) in enumerate(COLOURS.items())
    ]
    for row, (name, found) in enumerate(results.items()):
        for column, measure in enumerate(("rows", "money")):
            lines = {way: points[:, column] for way, points in found.items()}
            parts += panel(f"{name}: {measure} coded right", lines, 55 + 375 * column, 35 + 250 * row)
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 530" font-family="sans-serif" font-size="12">'
    PLOT.write_text("\n".join([opening, *parts, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    logging.getLogger("sortal").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        results = {name: curves(name, Path(scratch)) for name in ("foods", "banking77")}
    markdown(
        ["Right, %: rows / money / unseen rows", *(f"{budget:,} questions" for budget in BUDGETS)],
        [
            [f"{name}, {way}", *("{:.1f} / {:.1f} / {:.1f}".format(*point) for point in points)]
            for name, found in results.items()
            for way, points in found.items()
        ],
    )
    plot(results)
