import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from sortal import InputError, Taxonomy
from sortal.scorers.dense import Classes, Encoder, Names, balanced_sample


def test_each_distinct_text_is_read_once(encoder):
    before = encoder.encoded
    vectors = encoder.encode(pa.chunked_array([["Mauve stapler", None, "MAUVE  STAPLER"], ["", "mauve stapler"]]))
    assert encoder.encoded == before + 1
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 0, 1, 0, 1], abs=0.005)
    assert encoder.encode([]).shape == (0, encoder.dimensions)


def test_a_vector_does_not_depend_on_its_neighbours(encoder):
    texts = ["teal mug", "teal cup", "a very long line about a teal mug with a lid and a handle " * 30]
    together = Encoder(encoder.name, encoder._model).encode(texts)
    alone = np.vstack([Encoder(encoder.name, encoder._model).encode([text]) for text in texts])
    assert np.abs(together - alone).max() <= 1 / 2048


def test_names_are_expanded_with_related_words(encoder, goods_tree):
    classes = Classes(goods_tree)
    plain, expanded = (Names.of(encoder, classes, expand).views for expand in (False, True))
    shoes, footwear = encoder.encode(["shoes"]), classes.of[goods_tree.node("21")]
    assert plain.nearest(shoes)[0, footwear] < 0.9 < expanded.nearest(shoes)[0, footwear]


def test_a_word_that_is_close_to_every_class_counts_for_little(encoder):
    names = Names.of(encoder, Classes(Taxonomy.flat(["dog food", "cat food", "fish food", "bird food"])), False)
    shared, telling = np.ptp(names._votes(encoder, ["food", "puppy"]), axis=1)
    assert shared < telling / 2


def test_a_sample_is_fair_to_small_classes_in_any_order():
    texts, classes = pa.array([f"item {n}" for n in range(100)]), np.repeat(np.int32([0, 1, -1]), [90, 3, 7])
    chosen = balanced_sample(texts, classes, 10)
    assert np.bincount(classes[chosen]).tolist() == [7, 3]
    assert (99 - balanced_sample(texts[::-1], classes[::-1], 10)).tolist() == chosen.tolist()


def test_too_many_flat_classes_are_refused():
    with pytest.raises(InputError, match="up to 5,000 classes"):
        Classes(Taxonomy.flat([f"c{n}" for n in range(5001)]))


@pytest.mark.usefixtures("encoder")
def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="Cannot open the encoder"):
        Encoder.open(tmp_path)


def test_a_folder_gives_the_same_vectors_and_its_code_is_never_run(encoder, tmp_path):
    plain, coded = tmp_path / "plain", tmp_path / "coded"
    for folder in (plain, coded):
        encoder._model.save(str(folder), create_model_card=False)
    assert Encoder.open(plain).encode(["teal mug"]) == pytest.approx(encoder.encode(["teal mug"]), abs=1e-3)
    (coded / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Module: ...\n")
    modules = json.loads((coded / "modules.json").read_text())
    (coded / "modules.json").write_text(json.dumps([modules[0] | {"type": "own.Module"}, *modules[1:]]))
    with pytest.raises(InputError, match="Cannot open the encoder"):
        Encoder.open(coded)
    assert not (tmp_path / "ran").exists()


def test_an_encoder_gets_the_prompt_that_it_declares(encoder, tmp_path):
    encoder._model.save(str(tmp_path), create_model_card=False)
    settings = tmp_path / "config_sentence_transformers.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"prompts": {"query": "query: "}}))
    prompted = Encoder.open(tmp_path)
    assert prompted.encode(["teal mug"]) == pytest.approx(encoder.encode(["query: teal mug"]), abs=1e-3)
    assert prompted.unprompted.encode(["teal mug"]) == pytest.approx(encoder.encode(["teal mug"]), abs=1e-3)


def test_loading_a_model_imports_no_torch(named, tmp_path):
    named.save(tmp_path / "m.sortal")
    script = "import sys, sortal; assert sortal.load(sys.argv[1]).info['encoder'] and 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "m.sortal"]).returncode == 0
