"""Small files and every word order: the noun first, last, in the middle or nowhere in particular."""

import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from clustering_items import items, same_grouping

import shop
from sortal.clustering import find_clusters
from sortal.clustering.order import NounPosition
from sortal.clustering.terms import terms_of
from sortal.tables import open_table

NOUNS = ["apple", "banana", "hammer", "wrench"]
FILLERS = ["large", "small", "fresh", "blue", "cheap", "best", "plain", "local", "extra", "prime", "basic", "solid"]
PLACES = {"first": 0, "middle": 1, "last": 99}


def placed(noun, others, at):
    return " ".join([*others[:at], noun, *others[at:]])


def toy(place, rows, classes=4):
    """A class's noun among three fillers. With no `place`, it stands anywhere."""
    draw, kinds = random.Random(0), [row % classes for row in range(rows)]
    texts = [placed(NOUNS[kind], draw.sample(FILLERS, 3), PLACES.get(place, draw.randrange(4))) for kind in kinds]
    return texts, kinds


def order_of(texts):
    terms = terms_of(pa.array(texts))
    return NounPosition.of(terms, np.unique(terms.stems, return_inverse=True)[1])


def agreement(texts, classes, k, seed=0):
    metrics = pytest.importorskip("sklearn.metrics")
    return metrics.adjusted_mutual_info_score(classes, find_clusters(pa.array(texts), k, seed=seed).labels)


def drawn(path, rows, label="label"):
    """Distinct texts at random, and their classes."""
    table = pq.read_table(path, columns=["text", label]).group_by("text", use_threads=False).aggregate([(label, "min")])
    table = table.sort_by("text").take(np.random.default_rng(0).permutation(len(table))[:rows])
    return table["text"].to_pylist(), table[f"{label}_min"].to_pylist()


@pytest.mark.parametrize("rows", [40, 200])
@pytest.mark.parametrize(
    ("place", "order"),
    [
        ("first", NounPosition.FIRST),
        ("last", NounPosition.LAST),
        ("middle", NounPosition.FLAT),
        (None, NounPosition.FLAT),
    ],
)
def test_the_order_follows_the_noun(place, order, rows):
    assert order_of(toy(place, rows)[0]) is order


def test_the_language_decides_between_steady_ends_and_without_it_neither_is_favoured():
    assert order_of(items("boilerplate")[0]) is NounPosition.FIRST
    assert order_of(items("maker first")[0]) is NounPosition.LAST
    assert (
        order_of([f"{maker} {noun}" for maker in ("acme", "cobalt", "everest") for noun in NOUNS]) is NounPosition.FLAT
    )


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rows", [40, 200])
@pytest.mark.parametrize("place", ["first", "last"])
def test_fillers_never_outweigh_a_noun_at_either_end(place, rows, classes, given):
    texts, kinds = toy(place, rows, classes)
    assert same_grouping(find_clusters(pa.array(texts), classes if given else None).labels, kinds)


@pytest.mark.parametrize("k", [4, None])
@pytest.mark.parametrize("place", ["middle", None])
def test_a_noun_among_fillers_is_found(place, k):
    assert agreement(*toy(place, 200), k) >= 0.9


@pytest.mark.parametrize(("k", "least"), [(25, 0.85), (None, 0.8)])
@pytest.mark.parametrize("rows", [80, 400])
def test_the_shop_is_grouped_by_its_nouns(rows, k, least):
    texts = shop.rows(rows)["text"].to_pylist()
    assert agreement(texts, [text.rsplit(" ", 3)[0] for text in texts], k) >= least


@pytest.mark.parametrize(("k", "least"), [(8, 0.8), (None, 0.65)])
@pytest.mark.parametrize("rows", [60, 320])
@pytest.mark.parametrize("place", PLACES)
def test_the_example_file_is_grouped_wherever_its_nouns_stand(place, rows, k, least):
    table = open_table(Path(__file__).parents[2] / "examples" / "labelled.csv").read()[:rows]
    texts = table["text"].to_pylist()
    if place != "first":
        texts = [placed(noun, others, PLACES[place]) for noun, *others in (text.split(", ") for text in texts)]
    # On so few rows one seed's figure swings by 0.05, and differs from one processor to another.
    assert sum(agreement(texts, table["label"].to_pylist(), k, seed) for seed in range(5)) / 5 >= least


def test_sentences_favour_no_place(shared):
    texts, classes = drawn(shared / "banking77" / "train.parquet", 3000)
    assert order_of(texts) is NounPosition.FLAT
    assert agreement(texts, classes, 77) >= 0.47


def test_few_rows_of_a_small_varied_file_are_left_out(shared):
    texts, classes = drawn(shared / "offers" / "train.parquet", 500)
    assert find_clusters(pa.array(texts), 100).left_out <= 65
    assert agreement(texts, classes, 100) >= 0.33
