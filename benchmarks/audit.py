"""The audit and training, on planted and real label errors: `python -m benchmarks.audit [PART...]`."""

import argparse
from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, markdown, timed
from benchmarks.reference import reference
from sortal.auditing import Audit
from sortal.core import duplicate_keys, folding_table, held_keys, split_words
from sortal.core.logistic import fit_logistic
from sortal.model.label_errors.batches import ErrorTerms

KINDS = {"any": "any class", "sibling": "a sibling", "systematic": "one other class"}
PLANTED = [
    (name, kind) for name in ("banking77", "offers") for kind in KINDS if (name, kind) != ("banking77", "sibling")
]
LEAD_CASES = [("banking77", "any"), ("banking77", "systematic"), ("offers", "sibling")]


class Case(NamedTuple):
    texts: pa.Array
    true: np.ndarray
    taxonomy: sortal.Taxonomy | None = None


class Outcome(NamedTuple):
    flagged: np.ndarray
    wrong: np.ndarray
    repaired: np.ndarray


@cache
def load(name, most=None):
    table = pq.read_table(sorted((DATA / name).glob("train*.parquet")), columns=["text", "label"])
    if most and len(table) > most:
        table = table.take(np.random.default_rng(0).permutation(len(table))[:most])
    tree = DATA / name / "taxonomy.csv"
    return Case(
        table["text"].combine_chunks(), strings(table["label"]), sortal.Taxonomy.read(tree) if tree.exists() else None
    )


def strings(column):
    return column.to_numpy(zero_copy_only=False).astype(str)


def planted(case, kind, rate, seed):
    """The labels, with about this share of them wrong. A class with no sibling errs to any class."""
    random, (classes, codes) = np.random.default_rng(seed), np.unique(case.true, return_inverse=True)
    others = lambda some: (some + random.integers(1, len(classes), len(some))) % len(classes)  # noqa: E731
    rows = np.flatnonzero(random.random(len(codes)) < rate)
    wrong = others(np.arange(len(classes)))[codes[rows]] if kind == "systematic" else others(codes[rows])
    if kind == "sibling":
        parents = case.taxonomy.parents[case.taxonomy.resolve(pa.array(classes))]
        for code in np.unique(codes[rows]):
            if len(siblings := np.setdiff1d(np.flatnonzero(parents == parents[code]), code)):
                wrong[codes[rows] == code] = random.choice(siblings, np.count_nonzero(codes[rows] == code))
    codes[rows] = wrong
    return classes[codes]


def words(count, random):
    return np.array(["".join(letters) for letters in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (count, 7))])


def overlapping(rows, seed):
    """Twenty classes with true labels. Four in ten words are a class's own, two its twin's, and the rest anyone's."""
    random, sizes = np.random.default_rng(seed), 1 / np.arange(1, 21)
    classes, vocabulary = random.choice(20, (rows, 1), p=sizes / sizes.sum()), words(1000, random)
    draws, own = random.random((rows, 6)), random.integers(30, size=(rows, 6))
    ids = np.select(
        [draws < 0.4, draws < 0.6],
        [classes * 30 + own, (classes ^ 1) * 30 + own],
        random.integers(1000, size=own.shape),
    )
    return Case(pa.array(map(" ".join, vocabulary[ids])), np.char.add("c", classes[:, 0].astype(str)))


def by_sortal(case, given, **options):
    found = sortal.audit(pa.table({"text": case.texts, "label": given}), taxonomy=case.taxonomy, **options)
    flagged = np.isin(strings(found["sortal_verdict"]), ["suspect", "replace"])
    return Outcome(flagged, found["sortal_wrong"].to_numpy(), strings(found["sortal_label"]))


def by_cleanlab(case, given):
    from sortal.baselines.confident import cleanlab_findings

    return Outcome(*cleanlab_findings(case.texts.to_pylist(), given))


def f1(flagged, is_wrong):
    return f"{2 * (flagged & is_wrong).sum() / max(flagged.sum() + is_wrong.sum(), 1):.3f}"


def average_precision(scores, is_wrong):
    hits = is_wrong[np.argsort(-scores, kind="stable")]
    return f"{(np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].mean():.3f}"


FIGURES = ["F1 of the flags", "Errors before", "Labels changed", "Repairs right", "Errors left", "Seconds"]


def figures(method, case, given):
    found, seconds = timed(method, case, given)
    is_wrong, changed, is_right = given != case.true, found.repaired != given, found.repaired == case.true
    right = f"{is_right[changed].mean():.0%}" if changed.any() and is_wrong.any() else "-"
    flags = f1(found.flagged, is_wrong) if is_wrong.any() else f"- ({found.flagged.mean():.1%} flagged)"
    return [
        flags,
        f"{is_wrong.mean():.2%}",
        f"{changed.mean():.2%}",
        right,
        f"{1 - is_right.mean():.2%}",
        f"{seconds:.1f}",
    ]


def planted_errors(options):
    by_sortal(warm := overlapping(500, 0), warm.true)
    rows = []
    for name, kind in PLANTED:
        given, methods = planted(load(name), kind, 0.1, options.seed), {"Sortal": by_sortal}
        if options.cleanlab and (name, kind) in LEAD_CASES:
            methods["cleanlab"] = by_cleanlab
        rows += [[name, KINDS[kind], who, *figures(method, load(name), given)] for who, method in methods.items()]
    flat, given = load("offers")._replace(taxonomy=None), planted(load("offers"), "sibling", 0.1, options.seed)
    rows.append(["offers, without its taxonomy", KINDS["sibling"], "Sortal", *figures(by_sortal, flat, given)])
    markdown(["Set", "Errors go to", "Method", *FIGURES], rows)


def human_errors(options):
    table = pq.read_table(DATA / "noisy_news" / "rows.parquet")
    case, given = Case(table["text"].combine_chunks(), strings(table["true_label"])), strings(table["label"])
    drawn = np.random.default_rng(options.seed).permutation(len(given))[:300]
    checked = pa.table({"text": case.texts.take(drawn), "label": case.true[drawn]})
    found = {"Sortal": by_sortal(case, given), "Sortal, 300 checked rows": by_sortal(case, given, checked=checked)}
    if options.cleanlab:
        found["cleanlab"] = by_cleanlab(case, given)
    is_wrong = given != case.true
    markdown(
        [f"noisy_news, {is_wrong.mean():.2%} wrong", "Average precision", "F1 of the flags", "Errors left"],
        [
            [who, average_precision(wrong, is_wrong), f1(flagged, is_wrong), f"{(repaired != case.true).mean():.2%}"]
            for who, (flagged, wrong, repaired) in found.items()
        ],
    )


def hard_cases(options):
    rows = []
    for name in options.sets:
        case = overlapping(30_000, options.seed) if name == "generated" else load(name, options.rows)
        for kind, rate in [("any", 0), ("any", 0.01), ("any", 0.1)] + [
            (k, r) for k in options.kinds for r in (0.01, 0.1)
        ]:
            given = planted(case, kind, rate, options.seed)
            rows.append([name, f"{len(given):,}", KINDS[kind] if rate else "-", *figures(by_sortal, case, given)])
    markdown(["Set", "Rows", "Errors go to", *FIGURES], rows)


def with_brands(case, seed, groups=20):
    """Give a made-up brand to 10 to 40 rows of a class, and move them all to another class."""
    random, texts, given = np.random.default_rng(seed), np.array(case.texts.to_pylist(), object), case.true.copy()
    classes = [label for label, rows in sorted(Counter(case.true).items()) if rows >= 80]
    brands = words(groups, random)
    for brand, true in zip(brands, random.choice(classes, groups, replace=False), strict=True):
        rows = random.choice(np.flatnonzero(case.true == true), random.integers(10, 41), replace=False)
        texts[rows], given[rows] = brand + " " + texts[rows], random.choice(np.setdiff1d(classes, true))
    return pa.table({"text": pa.array(texts), "label": given}), set(brands)


def brand_groups(options):
    rows = []
    for name in ("banking77", "offers", "foods"):
        case = load(name, 60_000)
        table, brands = with_brands(case, options.seed)
        listed = [
            group["word"] for group in sortal.audit(table, taxonomy=case.taxonomy, summary=True)[1]["misplaced_groups"]
        ]
        rows.append([name, len(brands), len(brands & set(listed)), len(brands & set(listed[:25])), len(listed)])
    markdown(["Set", "Brand groups planted", "Listed", "Among the first 25", "Groups listed in all"], rows)


def purchase_setups():
    """The taxonomy, and by name each way to audit the purchases: a table and options."""
    folder = DATA / "purchases"
    table, tree = pq.read_table(folder / "train.parquet"), sortal.Taxonomy.read(folder / "taxonomy.csv")
    known = {"taxonomy": tree, "catalogue": folder / "catalogue.parquet"}
    return tree, {
        "Taxonomy, catalogue and buyers": (table.select(["text", "label", "buyer"]), known),
        "Taxonomy and catalogue": (table.select(["text", "label"]), known),
        "Texts, classes and buyers": (table.select(["text", "class", "buyer"]), {"label": "class"}),
        "Texts and classes": (table.select(["text", "class"]), {"label": "class"}),
    }


def coefficients(_):
    """Fit the regressions of `label_errors.batches` to the tuning half."""
    truth, inputs = reference("purchases_train", "tune"), {True: [], False: []}
    for data, more in purchase_setups()[1].values():
        auditor = Audit(data, **more).auditor
        rows, detector = auditor.read(data.take(truth.rows).combine_chunks().to_batches()[0]), auditor.detector
        groups = rows.groups if detector.uses_groups else np.zeros(len(truth.rows), np.uint64)
        keys = held_keys(duplicate_keys(split_words(rows.texts, folding_table())), groups)
        scores = detector.models.scores(rows.texts, detector.classes.of_node[rows.nodes], keys)
        terms = detector.batches.terms(scores, detector.batches.find(groups, scores.labels))
        inputs[detector.uses_groups].append(np.column_stack(terms))
    # With less weight on the lead, the plainly right rows of a clean table would add up to a rate of several percent.
    lowest = np.array([3 if name == "rival_lead" else -np.inf for name in ErrorTerms._fields])
    for has_group, parts in inputs.items():
        found = fit_logistic(np.vstack(parts), np.tile(truth.is_wrong, len(parts)), np.zeros(len(lowest)), 0.1, lowest)
        print("In a group:" if has_group else "Without:", ErrorTerms(*found.round(2).tolist()))


def real_purchases(options):
    """The buyers' own errors, judged by class against the model-labelled reference."""
    (tree, setups), truth, rows = purchase_setups(), reference("purchases_train", options.half), []
    for name, (data, more) in setups.items():
        found, seconds = timed(sortal.audit, data, **more)
        found, wrong = found.take(truth.rows), truth.is_wrong
        verdicts, accepted = strings(found["sortal_verdict"]), truth.accepts(tree, found["sortal_label"].to_pylist())
        repaired, flagged = verdicts == "replace", np.isin(verdicts, ["suspect", "replace"])
        ranking = f1(flagged, wrong), average_precision(found["sortal_wrong"].to_numpy(), wrong)
        mended = f"{(repaired & wrong & accepted).sum()} of {wrong.sum()}"
        spoilt = f"{(repaired & ~wrong & ~accepted).sum()} of {repaired.sum()}"
        rows.append([name, f"{flagged.mean():.1%}", *ranking, mended, spoilt, f"{seconds:.0f}"])
    header = ["Flagged", "F1", "Average precision", "Errors mended", "Repairs that spoil a right label", "Seconds"]
    markdown([f"purchases, {len(truth.rows)} rows", *header], rows)


def with_checked_rows(options):
    """Whether 300 true labels help or harm, with 5% of errors planted."""
    case = load("foods", 60_000)
    given = planted(case, "any", 0.05, options.seed)
    checked = pa.table({"text": case.texts[:300], "label": given[:300], "sortal_checked": case.true[:300]})
    methods = {"No checked rows": by_sortal, "300 checked rows": partial(by_sortal, checked=checked)}
    markdown(["foods", *FIGURES], [[name, *figures(method, case, given)] for name, method in methods.items()])


def training(options):
    """One model from the federal labels and the catalogue, beside one from the catalogue alone."""
    folder, rows = DATA / "purchases", []
    known = {"taxonomy": folder / "taxonomy.csv", "catalogue": folder / "catalogue.parquet"}
    for name, data in (("Federal labels and catalogue", folder / "train.parquet"), ("Catalogue alone", None)):
        model, seconds = timed(sortal.train, data, group=data and "buyer", **known)
        line = [name, f"{model.info['rows_distrusted']:,}"]
        for truth in (reference(source, options.half) for source in ("towns", "purchases_test")):
            found = model.classify(pa.table({"text": truth.texts}), level=2, min_confidence=0)
            accepted = truth.accepts(model.taxonomy, found["sortal_code"].to_pylist())
            confidences = found["sortal_confidence"].fill_null(0).to_numpy()
            gaps = np.bincount(np.minimum(confidences * 10, 9).astype(int), confidences - accepted)
            line += [f"{accepted.mean():.1%}", f"{np.abs(gaps).sum() / len(accepted):.3f}"]
        agreement = model.evaluate(folder / "test.parquet")["levels"][1]["accuracy"]
        rows.append([*line, f"{agreement:.1%}", f"{seconds:.0f}"])
    accepted = ["Towns: accepted", "Calibration error", "Federal: accepted", "Calibration error"]
    markdown(["Learnt from", "Rows distrusted", *accepted, "Equal to the buyer's class", "Seconds"], rows)


PARTS = {
    "planted": planted_errors,
    "human": human_errors,
    "hard": hard_cases,
    "brands": brand_groups,
    "purchases": real_purchases,
    "checked": with_checked_rows,
    "training": training,
    "coefficients": coefficients,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=0, help="of the planted errors")
    parser.add_argument("--half", default="report", choices=["tune", "report"], help="of the references")
    parser.add_argument("--no-cleanlab", dest="cleanlab", action="store_false", help="it takes minutes")
    parser.add_argument("--sets", nargs="+", default=["generated", "foods", "barcodes", "purchases"], help="hard cases")
    parser.add_argument("--kinds", nargs="*", default=[], choices=list(KINDS), help="further hard cases")
    parser.add_argument("--rows", type=int, default=300_000, help="the most rows of a hard case")
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)
