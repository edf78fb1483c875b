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
