"""Made-up purchases in a small ragged tree. Codes have leading zeros, and two nodes share a name."""

import random

import pyarrow as pa

from sortal import Taxonomy

NODES = [
    ("01", None, "Food"),
    ("0101", "01", "Fruit"),
    ("010101", "0101", "Apples"),
    ("010102", "0101", "Bananas"),
    ("010199", "0101", "Other"),
    ("0102", "01", "Coffee"),
    ("02", None, "Office"),
    ("0201", "02", "Paper"),
    ("0202", "02", "Chairs"),
    ("0203", "02", "Staplers"),
    ("0299", "02", "Other"),
    ("03", None, "Gloves"),
]
TAXONOMY = Taxonomy.from_rows(*zip(*NODES, strict=True))
NOUNS = {
    "010101": ["apple", "maçã", "gala apple", "fuji apple"],
    "010102": ["banana", "plantain", "banana prata"],
    "010199": ["mango", "papaya", "guava"],
    "0102": ["coffee", "café torrado", "espresso"],
    "0201": ["paper", "papel sulfite", "copy paper"],
    "0202": ["chair", "cadeira giratória", "stool"],
    "0299": ["envelope", "folder", "fixação parafuso"],
    "03": ["gloves", "luva cirúrgica", "nitrile gloves"],
}
_FILLERS = ["large", "small", "premium", "standard", "white", "green", "bulk", "imported", "local", "pack", "box"]


def rows(count, seed=0):
    """Texts with their true labels and a buyer. No row is a stapler."""
    draw = random.Random(seed)
    labels = [draw.choice(list(NOUNS)) for _ in range(count)]
    texts = [
        f"{draw.choice(NOUNS[label])} {' '.join(draw.sample(_FILLERS, 2))} {draw.randrange(99)}" for label in labels
    ]
    return pa.table({"text": texts, "label": labels, "buyer": [f"b{draw.randrange(30)}" for _ in labels]})


def codes(model, texts, **options):
    return model.classify(texts, **options)["sortal_code"].to_pylist()
