"""Generated purchases: three groups of three classes of two leaves, with texts that are sometimes too vague to code."""

import numpy as np
import pyarrow as pa

from sortal import Taxonomy

LEAVES = [f"{group}{kind}{leaf}" for group in "ABC" for kind in "123" for leaf in "xy"]
CODES = sorted({leaf[:length] for leaf in LEAVES for length in (1, 2, 3)})
TREE = Taxonomy.from_rows(CODES, [code[:-1] for code in CODES], [f"<i>name</i> {code}" for code in CODES])
_random = np.random.default_rng(0)
_WORDS = {code: ["".join(_random.choice(list("bcdfglmnprstaeiou"), 7)) for _ in range(40)] for code in ["", *CODES]}


def word_of(code):
    return _WORDS[code][0]


def purchases(rows, seed):
    """A text names its group, class and leaf down to a random depth, and 3% of the labels are wrong."""
    random = np.random.default_rng(seed)
    chances = 1 / np.arange(1, len(LEAVES) + 1)
    labels = random.choice(LEAVES, rows, p=chances / chances.sum())
    depths, picks = random.choice(4, rows, p=[0.15, 0.15, 0.2, 0.5]), random.integers(40, size=(rows, 4))
    texts = [
        " ".join(_WORDS[label[:level]][pick[level]] for level in range(depth + 1))
        for label, depth, pick in zip(labels, depths, picks, strict=True)
    ]
    labels = np.where(random.random(rows) < 0.03, random.choice(LEAVES, rows), labels)
    return pa.table({"text": texts, "label": labels, "value": np.round(random.lognormal(5, 2, rows), 2)})


def with_labels(table, labels):
    return table.set_column(table.column_names.index("label"), "label", pa.array(labels, pa.string()))


def cut(table, level):
    return with_labels(table, [label[:level] for label in table["label"].to_pylist()])
