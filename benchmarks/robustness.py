"""Typing errors, text from another field, and learning on from a model."""

import random
import string

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sortal
from benchmarks.accuracy import trained
from benchmarks.common import DATA, markdown
from sortal.api.model import classifier_of


def mistyped(word, draw):
    """The word with one letter left out, added, replaced, or swapped with the next."""
    at, letter = draw.randrange(len(word) - 1), draw.choice(string.ascii_lowercase)
    slips = word[at + 1], letter + word[at : at + 2], letter + word[at + 1], word[at + 1] + word[at]
    return word[:at] + draw.choice(slips) + word[at + 2 :]


def with_typos(text, draw):
    """One typing error in every fourth word, from a random start."""
    start = draw.randrange(4)
    return " ".join(mistyped(w, draw) if i % 4 == start and len(w) > 1 else w for i, w in enumerate(text.split()))


def accuracy(model, texts, labels):
    """In %, of the class: level 2 where there is one."""
    return 100 * model.evaluate(texts, labels, level=2)["levels"][-1]["accuracy"]


def measured(name, model):
    test, draw = pq.read_table(DATA / name / "test.parquet"), random.Random(0)
    texts, labels = test["text"].to_pylist(), test["label"].to_pylist()
    foreign = pq.read_table(DATA / "banking77/test.parquet")["text"].combine_chunks()
    taught = np.zeros(len(texts), bool)
    taught[draw.sample(range(len(texts)), 500)] = True
    adapted = sortal.train(test.filter(pa.array(taught)), base=model)
    rest = [test[column].filter(pa.array(~taught)).to_pylist() for column in ("text", "label")]
    return [
        name,
        f"{accuracy(model, texts, labels):.1f} to {accuracy(model, [with_typos(t, draw) for t in texts], labels):.1f}",
        f"{(classifier_of(model).answers(foreign).codes >= 0).mean():.1%}",
        f"{accuracy(model, *rest):.1f} to {accuracy(adapted, *rest):.1f}",
    ]


if __name__ == "__main__":
    header = ["Model", "A typing error in every fourth word", "banking77 texts coded", "Other rows, after learning 500"]
    markdown(header, [measured(name, trained(name)) for name in ("purchases", "foods")])
