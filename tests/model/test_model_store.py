import gzip
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import shop
import sortal
from sortal import InputError
from sortal.api.model import classifier_of
from sortal.model import archive
from sortal.model.archive import Archive, write_archive


@pytest.fixture
def path(shop_model, tmp_path):
    shop_model.save(tmp_path / "shop.sortal")
    return tmp_path / "shop.sortal"


def test_a_model_comes_back_whole(shop_model, path):
    loaded, rows = sortal.load(path), shop.rows(100, 5)
    assert loaded.classify(rows, top=2, explain=True).equals(shop_model.classify(rows, top=2, explain=True))
    assert loaded.info == shop_model.info


def test_any_changed_or_missing_byte_is_noticed(path):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for place in [*range(24), *random.integers(len(whole), size=20)]:
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"damaged|not a Sortal model|newer Sortal"):
                sortal.load(path)


def test_foreign_newer_and_missing_files_are_told_apart(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:8] + bytes([2]) + whole[9:])
    with pytest.raises(InputError, match="Upgrade"):
        sortal.load(path)
    path.write_bytes(pickle.dumps(list(range(99))))
    with pytest.raises(InputError, match="not a Sortal model"):
        sortal.load(path)
    with pytest.raises(InputError, match="Cannot open"):
        sortal.load(path.with_name("absent"))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("learner/cells", lambda array: array | 0xFFFFF),
        ("learner/cells", lambda array: array[:-1]),
        ("learner/starts", lambda array: array[::-1]),
        ("learner/words", lambda array: array | np.uint64(1)),
        ("learner/others", lambda array: array[:0]),
        ("learner/readings", lambda array: array + 10**6),
        ("learner/folding", lambda array: array[:99]),
        ("learner/masses", lambda array: array * np.nan),
        ("learner/stems", lambda array: array.astype(np.int8)),
        ("model/curve", lambda array: array[:2]),
        ("model/labelled", lambda array: np.array([999], np.int32)),
        ("taxonomy/parents", lambda array: array + 5),
    ],
)
def test_arrays_that_do_not_fit_never_reach_a_kernel(path, name, change):
    stored = Archive(path)
    write_archive(path, stored.facts, stored.arrays | {name: change(stored.arrays[name])})
    with pytest.raises(InputError, match="damaged"):
        sortal.load(path)


def test_a_mapped_model_outlives_its_file_but_refuses_one_written_over(shop_model, path, monkeypatch):
    monkeypatch.setattr(archive, "_SMALLEST_MAPPED", 0)
    replaced = sortal.load(path)
    shop_model.save(path)
    overwritten = sortal.load(path)
    os.utime(path, (0, 0))
    copy = pickle.loads(pickle.dumps(overwritten))
    assert overwritten.ask("banana").code == "010102"
    path.write_bytes(b"another file")
    assert replaced.ask("banana").code == copy.ask("banana").code == "010102"
    for use in (lambda: overwritten.ask("banana"), lambda: overwritten.save(path.with_name("again.sortal"))):
        with pytest.raises(InputError, match="written over while in use"):
            use()


def test_a_failed_save_leaves_the_earlier_file(shop_model, path):
    before = path.read_bytes()
    with pytest.raises(TypeError):
        sortal.Model(replace(classifier_of(shop_model), info={"not json": object()})).save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_model_of_format_one_still_answers_as_it_did(tmp_path):
    """The file was trained on `shop` rows. Never rebuild it: a later format must open it or migrate it."""
    (tmp_path / "old").write_bytes(gzip.decompress(Path(__file__).with_name("format-1.sortal.gz").read_bytes()))
    model = sortal.load(tmp_path / "old")
    expected = {
        "gala apple": ("010101", 1.0),
        "cadiera": ("0202", 1.0),
        "FIXAÇ ÃO": ("0299", 1.0),
        "apple banana papaya": ("010101", 0.55),
        "ACME chair": ("0203", 1.0),
        "Odd thing!": ("03", 1.0),
        "qzxv": (None, 0.0),
    }
    for text, (code, confidence) in expected.items():
        assert (model.ask(text).code, model.ask(text).confidence) == (code, pytest.approx(confidence, abs=0.01))
    assert sortal.train(["poltrona"], ["0202"], base=model).ask("poltrona").code == "0202"
