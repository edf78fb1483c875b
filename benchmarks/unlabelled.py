"""With no labelled rows of the source: the built-in model, a catalogue alone, and a federal model on towns' rows."""

import csv

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sortal
from benchmarks.accuracy import trained
from benchmarks.common import DATA, OWN_DATA, markdown
from sortal.api.model import classifier_of
from sortal.core import Settings
from sortal.model.background import background, examples_in
from sortal.model.training import fit_model

HEADER = ["Rows", "Count", "Right at level 2", "Mean confidence", "Calibration error", "Coded", "Right when coded"]


def figures(title, model, texts, labels):
    """One line of the table, at level 2: the HS heading, or the CATMAT or CATSER class."""
    level = model.evaluate(texts, labels, level=2)["levels"][1]
    answers = classifier_of(model).answers(pa.array(texts), level=2)
    truths, coded = model.taxonomy.resolve(pa.array(labels)), answers.codes >= 0
    sureness = classifier_of(model).by_level(pa.array(texts)).confidences[:, 1].mean()
    right = model.taxonomy.contains(answers.codes, truths)[coded].mean()
    shares = [f"{share:.1%}" for share in (level["accuracy"], sureness, coded.mean(), right)]
    return [title, f"{len(texts):,}", *shares[:2], f"{level['calibration_error']:.3f}", *shares[2:]]


def own_rows(name, **dialect):
    with (OWN_DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def columns(rows):
    return [row["text"] for row in rows], [row["label"] for row in rows]


def from_examples(tree, batches):
    return sortal.load(fit_model(batches, sum(len(batch.nodes) for batch in batches), tree, Settings()))


def customs(name, code):
    rows = {row["text"]: row[code] for row in pq.read_table(DATA / "customs" / name).to_pylist() if row[code]}
    return list(rows), [label[:4] for label in rows.values()]


def real_rows(name):
    texts = pq.read_table(DATA / name / "train.parquet")["text"].to_pylist()
    rows = [row for row in own_rows("hs_real_labels.csv") if row["set"] == name and row["label"] != "none"]
    return [texts[int(row["row"])] for row in rows], [row["label"] for row in rows]


def harmonized_system():
    model, rows = sortal.load("hs"), own_rows("hs_descriptions.tsv", delimiter="\t")
    goods = [row for row in rows if row["label"]]
    index_only = from_examples(model.taxonomy, background(model.taxonomy, None, 0))
    lines = [
        *(
            figures(f"Purchase lines, {s}", model, *columns([r for r in goods if r["language"] == s]))
            for s in ("en", "pt")
        ),
        figures("Both, trained without the shipped purchase lines", index_only, *columns(goods)),
        *(figures(f"Real {name} rows", model, *real_rows(name)) for name in ("offers", "purchases")),
        figures("HSCodeComp", model, *customs("hscodecomp.parquet", "hs6")),
        figures("Invoices, by distinct text", model, *customs("invoices_ncm.parquet", "ncm")),
    ]
    markdown(HEADER, lines)
    services = [row["text"] for row in rows if not row["label"]]
    coded = classifier_of(model).answers(pa.array(services)).codes >= 0
    print(f"Services given an HS code: {coded.sum()} of {len(services)}.\n")


def without_town_words(folder):
    """The federal model, less the shipped index of town halls' words."""
    tree = sortal.Taxonomy.read(folder / "taxonomy.csv")
    rows, catalogue = (
        sortal.model.Labelled(folder / f"{name}.parquet", group=g)
        for name, g in (("train", "buyer"), ("catalogue", None))
    )
    names = tree.examples().filter(pa.compute.field("kind") == "name")
    examples, *others = background(tree, catalogue.read(tree), rows.rows)
    return from_examples(
        tree, [*rows.examples(tree, 0.2), examples_in(names)._replace(source=examples.source), *others]
    )


def brazil():
    folder, federal = DATA / "purchases", trained("purchases")
    alone = sortal.train(taxonomy=folder / "taxonomy.csv", catalogue=folder / "catalogue.parquet")
    test = pq.read_table(folder / "test.parquet").to_pylist()
    texts = pq.read_table(DATA / "unlabelled/municipal_items.parquet")["text"].to_pylist()
    towns = [row | {"text": texts[int(row["row"])]} for row in own_rows("municipal_labels.csv") if row["label"]]
    medicine = np.array([row["medicine"] == "1" for row in towns])
    lines = [
        figures("Federal test rows: catalogue and names alone", alone, *columns(test)),
        figures("Municipal rows: catalogue and names alone", alone, *columns(towns)),
        figures("Municipal rows: federal model", federal, *columns(towns)),
        figures("  medicines", federal, *columns(np.array(towns)[medicine])),
        figures("  the rest", federal, *columns(np.array(towns)[~medicine])),
        figures("Municipal rows: without the town halls' index", without_town_words(folder), *columns(towns)),
    ]
    markdown(HEADER, lines)


if __name__ == "__main__":
    harmonized_system()
    brazil()
