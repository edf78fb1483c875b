import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from clustering_items import ENGLISH, PORTUGUESE, STYLES, items, same_grouping

import sortal
from sortal.clustering import find_clusters, finding


def found(texts, *arguments, **options):
    return find_clusters(pa.array(texts, pa.string()), *arguments, **options)


@pytest.mark.parametrize("k", [6, None])
@pytest.mark.parametrize("style", STYLES)
def test_items_are_grouped_by_what_they_are(style, k):
    texts, kinds = items(style)
    assert same_grouping(found(texts, k).labels, kinds)


@pytest.mark.parametrize(("style", "names"), [("boilerplate", PORTUGUESE), ("maker first", ENGLISH)])
def test_clusters_have_the_name_of_their_item_a_size_and_examples(style, names):
    texts, kinds = items(style)
    clusters = found(texts, 6)
    assert [clusters.names[label] for label in clusters.labels] == [names[kind].capitalize() for kind in kinds]
    assert clusters.sizes.tolist() == [30] * 6
    for label, examples in enumerate(clusters.examples):
        assert [clusters.labels[texts.index(text)] for text in examples] == [label] * 3


@pytest.mark.parametrize("k", [6, None])
def test_items_that_fit_nowhere_are_left_out(k):
    texts, kinds = items("short")
    strange = ["", None, "12345", "???", "Zebra de pelúcia azul", "Violino acústico escolar grande"]
    clusters = found(texts + strange, k)
    assert clusters.labels[len(texts) :].tolist() == [-1] * 6 and clusters.left_out == 6
    assert same_grouping(clusters.labels[: len(texts)], kinds)


def test_a_small_unrelated_group_is_not_forced_into_one_of_k():
    texts, _ = items("short")
    texts += ["Violino 3/4", "Violino 4/4"]
    assert found(texts, 6).labels[-2:].tolist() == [-1, -1]
    assert found(texts, 7).names[-1] == "Violino"


def test_one_text_that_many_rows_repeat_is_a_cluster_and_the_largest_comes_first():
    clusters = found(items()[0] + ["Gasolina", "GASOLINA."] * 50)
    assert (clusters.names[0], clusters.sizes[0]) == ("Gasolina", 100)


@pytest.mark.parametrize("texts", [[], [""], ["lápis"], ["1", "2"], ["lápis", "zebra"]])
def test_texts_with_nothing_in_common_give_no_clusters(texts):
    clusters = found(texts, 3)
    assert len(clusters) == 0 and clusters.left_out == len(texts)


def test_a_k_beyond_the_kinds_of_item_never_parts_the_same_item():
    texts, kinds = items("short")
    assert same_grouping(found(texts, 50).labels, kinds)


@pytest.mark.parametrize("k", [0, -1, 2.5, "3", 10**6])
def test_a_bad_k_is_refused(k):
    with pytest.raises(sortal.InputError, match="from 1 to 2,000"):
        found(["a"], k)


def test_scripts_without_spaces_are_grouped():
    assert same_grouping(
        found(["手套 1", "医用手套", "手套 2", "汽车 1", "小汽车", "汽车 2"], 2).labels, [0, 0, 0, 1, 1, 1]
    )


def test_rows_beyond_the_sample_are_placed_and_threads_and_order_change_nothing(monkeypatch):
    monkeypatch.setattr(finding, "_SAMPLE", 200)
    monkeypatch.setattr(finding, "_BATCH", 64)
    texts, kinds = items(each=200)
    one = found(texts, 6, threads=1)
    assert same_grouping(one.labels, kinds)
    assert found(texts, 6, threads=3).to_dict() == one.to_dict()
    assert found(texts[::-1], 6).labels[::-1].tolist() == one.labels.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_any_texts_give_a_consistent_result(seed):
    draw = random.Random(seed)
    words = [
        "luva",
        "Luvas",
        "ônibus",
        "de",
        "for",
        "x",
        "12",
        ",",
        " - ",
        "😀",
        "手",
        "丶",
        "e\u0301co",
        "ß",
        "\0",
        "pá",
    ]
    texts = [" ".join(draw.choices(words, k=draw.choice([0, 1, 2, 5, 90]))) for _ in range(draw.randint(1, 60))]
    k = draw.choice([None, 1, 2, 9])
    clusters = found(texts, k, seed=seed)
    assert len(clusters) <= (k or len(texts)) and len(set(clusters.names)) == len(clusters) and all(clusters.names)
    assert clusters.sizes.tolist() == [np.sum(clusters.labels == label) for label in range(len(clusters))]
    assert all(clusters.examples) and (np.diff(clusters.sizes) <= 0).all()
    assert len(set(zip(texts, clusters.labels, strict=True))) == len(set(texts))


FRUIT, TOOLS = ["banana", "mango", "papaya", "apple"], ["hammer", "pliers", "wrench", "screwdriver"]
UNSHARED = [f"{name} {number}" for name in FRUIT + TOOLS for number in range(4)]


def test_a_model_joins_items_that_share_no_word():
    model = sortal.train(UNSHARED, ["fruit"] * 16 + ["tool"] * 16)
    assert same_grouping(found(UNSHARED, 2, model=model).labels, [0] * 16 + [1] * 16)
    assert not same_grouping(found(sorted(UNSHARED), 2).labels, [t.split()[0] in FRUIT for t in sorted(UNSHARED)])


def test_a_model_of_other_goods_does_no_harm():
    texts, kinds = items()
    assert same_grouping(found(texts, 6, model=sortal.train(UNSHARED, ["fruit"] * 16 + ["tool"] * 16)).labels, kinds)


@pytest.mark.slow
def test_an_encoder_joins_items_that_share_no_word(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(["?", *FRUIT, *TOOLS])}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    table = np.array([[0, 0]] + [[1, 0]] * 4 + [[0, 1]] * 4, np.float32)
    layer = StaticEmbedding(tokenizer, table)
    library.SentenceTransformer(modules=[layer]).save(str(tmp_path))
    assert same_grouping(found(UNSHARED, 2, encoder=str(tmp_path)).labels, [0] * 16 + [1] * 16)


def test_real_purchases_agree_with_their_classes(shared):
    metrics = pytest.importorskip("sklearn.metrics")
    rows = pq.read_table(shared / "purchases" / "test.parquet").group_by("text").aggregate([("class", "min")])
    clusters = find_clusters(rows["text"], 300)
    assert len(clusters) == len(set(clusters.names)) == 300
    assert metrics.adjusted_mutual_info_score(rows["class_min"].to_pylist(), clusters.labels) >= 0.55
