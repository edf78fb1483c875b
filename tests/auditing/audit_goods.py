"""Made-up goods with true labels, and ways to spoil them."""

import numpy as np
import pyarrow as pa

_random = np.random.default_rng(0)
WORDS = np.array(["".join(letters) for letters in _random.choice(list("abcdefghijklmnopqrstuvwxyz"), (900, 7))])


def texts_of_class(number, rows, random):
    """Four of a class's own 15 words, and two of 200 that all classes share."""
    ids = np.hstack([200 + 15 * number + random.integers(15, size=(rows, 4)), random.integers(200, size=(rows, 2))])
    return [" ".join(words) for words in WORDS[ids]]


def goods(sizes=(150,) * 8, seed=1):
    random = np.random.default_rng(seed)
    texts = [text for number, rows in enumerate(sizes) for text in texts_of_class(number, rows, random)]
    return texts, [f"c{number}" for number, rows in enumerate(sizes) for _ in range(rows)]


def spoiled(labels, rate=0.1, seed=2):
    random, classes = np.random.default_rng(seed), sorted(set(labels))
    wrong = [str(random.choice([other for other in classes if other != label])) for label in labels]
    return [other if random.random() < rate else label for label, other in zip(labels, wrong, strict=True)]


def table(texts, labels, **columns):
    return pa.table({"text": texts, "label": labels, **columns})


def column(found, name):
    return np.array(found[f"sortal_{name}"].to_pylist())


def flagged(found):
    return np.isin(column(found, "verdict"), ["suspect", "replace"])


def tenders():
    """The goods of 30 buyers, then 50 goods of five classes that one more buyer filed as c7, then a class of one row.

    Gives the table, in which each row is worth 12.50, and the true labels.
    """
    texts, true = goods((80,) * 8)
    lot, lot_labels = goods((10,) * 5, seed=9)
    buyers = [f"b{row % 30}" for row in range(len(texts))] + ["<b>careless"] * 50 + ["b0"]
    given = true + ["c7"] * 50 + ["single"]
    rows = table([*texts, *lot, "zzyzx qwrt"], given, buyer=buyers, amount=[12.5] * len(given))
    return rows, [*true, *lot_labels, "single"]
