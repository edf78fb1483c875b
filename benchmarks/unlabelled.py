"""With no labelled rows of the source: the built-in `hs` on real text, and towns' rows with and without `adapt=`.

Each set is split by `reference.half_of`. Settings come from the halves "tune", and figures from the halves "report".
Name one part, `hs`, `additions`, `untuned` or `towns`, to run it alone.
"""

import csv
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, OWN_DATA, markdown
from benchmarks.reference import half_of, reference
from sortal.api.model import classifier_of
from sortal.core import Settings
from sortal.model import picking
from sortal.model.background import background, examples_in
from sortal.model.calibration import Outcomes, fit_curve
from sortal.model.training import fit_model
from sortal.scorers.protocol import INVERSE_LENGTH
from sortal.taxonomy.schemes import index

CUSTOMS = ("parcels", "search_terms", "rulings", "hscodecomp")
KINDS = ("", "-trade", "-brands", "-technical", "-shops", "-terms", "-titles")
ROWS_PER_SOURCE = 1_000  # In fitting the curve, each source is repeated or cut to this many rows.


def own_rows(name, **dialect):
    with (OWN_DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def columns(rows):
    return [row["text"] for row in rows], [row["label"] for row in rows]


def customs(name, half, data=DATA):
    """The texts and labels of half of a customs set."""
    rows = pq.read_table(data / "customs" / f"{name}.parquet").to_pylist()
    rows = [row for number, row in enumerate(rows) if half_of(number) == half]
    return [row["text"] for row in rows], [row.get("label") or row["hs6"] for row in rows]


def outcomes(classifier, texts, labels):
    """For each level, how the likeliest nodes of one source fared."""
    tree, rows = classifier.taxonomy, np.resize(np.arange(len(texts)), ROWS_PER_SOURCE)
    candidates, truths = classifier.candidates(pa.array(texts).take(rows)), tree.resolve(pa.array(labels))[rows]
    signals = candidates.signals.copy()
    signals[:, INVERSE_LENGTH] = 0  # Length tells these sources apart, and so misleads on any other.
    for level, ancestors in enumerate(classifier.ancestry, 1):
        nodes, _, chances = picking.rank(candidates, ancestors, tree.is_leaf, tree.levels, classifier.curve, 1)
        kept = (nodes[:, 0] >= 0) & (tree.levels[truths] >= level)
        levels, right = np.full(len(rows), level), nodes[:, 0] == ancestors[truths]
        yield Outcomes(chances[kept, 0], signals[kept], levels[kept], right[kept])


def curve_from(classifier, sources):
    """The calibration curve that fits the halves "tune" of some sources."""
    curve = fit_curve([found for name in sources for found in outcomes(classifier, *customs(name, "tune"))], 3)
    curve[2 + INVERSE_LENGTH] = 0
    return curve


def default_codes(classifier, texts, labels, level=None):
    """The share of rows that get a code by default, and the share of those codes that the label does not contradict."""
    tree, codes = classifier.taxonomy, classifier.answers(pa.array(texts), level).codes
    truths = tree.resolve(pa.array(labels))
    return (codes >= 0).mean(), (tree.contains(codes, truths) | tree.contains(truths, codes))[codes >= 0].mean()


def by_heading(classifier, texts, labels):
    return sortal.load(classifier).evaluate(texts, labels, level=2)["levels"][1]


def with_files(tree, *patterns):
    """A model that knows only some files of the index."""
    known, examples = pa.array([name for some in patterns for name in index.names_in_files(some)]), tree.examples()
    examples = examples.filter((pc.field("kind") == "name") | pc.field("text").isin(known))
    everything, outside = background(tree, None, 0)
    batches = [examples_in(examples)._replace(source=everything.source), outside, examples_in(tree.descriptions())]
    return fit_model(batches, sum(len(batch.nodes) for batch in batches), tree, Settings())


def harmonized_system(half="report"):
    built_in = classifier_of("hs")
    lines = []
    for name in CUSTOMS:
        rows = customs(name, half)
        unseen = replace(built_in, curve=curve_from(built_in, [other for other in CUSTOMS if other != name]))
        found = by_heading(unseen, *rows)
        shares = [found["accuracy"]]
        shares += [*default_codes(unseen, *rows, level=2), default_codes(unseen, *rows)[1]]
        errors = found["calibration_error"], by_heading(built_in, *rows)["calibration_error"]
        shares += [default_codes(built_in, *rows)[1]]
        lines.append([name, len(rows[0]), *(f"{s:.1%}" for s in shares), *(f"{error:.3f}" for error in errors)])
    header = ["Set", "Rows", "Right heading", "Coded", "Codes right, to the heading"]
    markdown([*header, "At any depth", "With the shipped curve", "Calibration error", "With the shipped curve"], lines)
    print("Except where it is the shipped one, the curve is fitted without the set that it is measured on.")
    print("Fitted on all four:", np.round(curve_from(built_in, CUSTOMS).astype(float), 2).tolist(), "\n")


def additions(half="report"):
    """What each kind of file adds to those before it."""
    tree, patterns, lines = classifier_of("hs").taxonomy, [], []
    for kind in KINDS:
        patterns.append(f"hs/??{kind}.txt")
        model = with_files(tree, *patterns)
        accuracies = (by_heading(model, *customs(name, half))["accuracy"] for name in CUSTOMS)
        names = sum(map(bool, index.names_in_files(patterns[-1])))
        lines.append([f"`NN{kind}.txt`", f"{names:,}", *(f"{accuracy:.1%}" for accuracy in accuracies)])
    markdown(["With", "Names added", *CUSTOMS], lines)


def untuned():
    """Sources on which no setting, name or curve was chosen."""
    invoices = pq.read_table(DATA / "customs/invoices_ncm.parquet").drop_null().to_pylist()
    invoices = {row["text"]: row["ncm"][:4] for row in invoices}
    books = {text: code for text, code in invoices.items() if code == "4901"}
    sources = {"NF-e invoices: books": books, "NF-e invoices: other goods": dict(invoices.items() - books.items())}
    built_in, lines = classifier_of("hs"), []
    for title, rows in sources.items():
        texts, labels = zip(*sorted(rows.items()), strict=True)
        found = by_heading(built_in, list(texts), list(labels))
        shares = found["accuracy"], *default_codes(built_in, texts, labels)
        lines.append([title, len(texts), *(f"{share:.1%}" for share in shares), f"{found['calibration_error']:.3f}"])
    markdown(["Set", "Texts", "Right heading", "Coded", "Codes right", "Calibration error"], lines)


def towns(half="report"):
    folder, items = DATA / "purchases", DATA / "unlabelled/municipal_items.parquet"
    known, models, lines = {"taxonomy": folder / "taxonomy.csv", "catalogue": folder / "catalogue.parquet"}, {}, []
    for title, data in (("Catalogue", None), ("Federal labels and catalogue", folder / "train.parquet")):
        models[title] = sortal.train(data, **known)
        models[f"{title}, adapted to towns' rows"] = sortal.train(base=models[title], adapt=items)
    for title, model in models.items():
        lines.append([title])
        for truth in (reference(name, half) for name in ("towns", "purchases_test")):
            found = model.classify(truth.texts.to_pylist(), level=2, min_confidence=0)
            accepted = truth.accepts(model.taxonomy, found["sortal_code"].to_pylist()).mean()
            lines[-1] += [f"{accepted:.1%}", f"{found['sortal_confidence'].fill_null(0).to_numpy().mean():.1%}"]
    markdown(["Model", "Towns: class accepted", "Mean confidence", "Federal: class accepted", "Mean confidence"], lines)


if __name__ == "__main__":
    parts = {"hs": harmonized_system, "additions": additions, "untuned": untuned, "towns": towns}
    for part in [name for name in parts if name in sys.argv] or parts:
        parts[part]()
