import pytest

import sortal
from sortal.scorers.dense import Encoder

TREE = [
    ("1", "", "Food"),
    ("11", "1", "Fruit"),
    ("12", "1", "Cheese, butter and milk"),
    ("2", "", "Clothing"),
    ("21", "2", "Footwear"),
    ("22", "2", "Headgear"),
    ("3", "", "Vehicles"),
    ("31", "3", "Cars"),
    ("32", "3", "Boats"),
]


@pytest.fixture(scope="session")
def encoder():
    pytest.importorskip("sentence_transformers")
    return Encoder.open("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="session")
def goods_tree():
    return sortal.Taxonomy.from_rows(*map(list, zip(*TREE, strict=True)))


@pytest.fixture(scope="session")
def named(encoder, goods_tree):
    """A model that has only node names, and an encoder."""
    return sortal.train(taxonomy=goods_tree, encoder=encoder.name)
