import pickle
from dataclasses import replace

import numpy as np
import pytest

import shop
import sortal
from sortal import InputError
from sortal.model.archive import read_archive, write_archive


@pytest.fixture
def path(shop_model, tmp_path):
    shop_model.save(tmp_path / "shop.sortal")
    return tmp_path / "shop.sortal"


def test_a_model_comes_back_whole_with_arrays_added_to_it(shop_model, path):
    replace(shop_model, extras={"later": np.eye(3)}).save(path)
    loaded, rows = sortal.load(path), shop.rows(100, 5)
    assert loaded.classify(rows, top=2, explain=True).equals(shop_model.classify(rows, top=2, explain=True))
    assert (loaded.extras["later"] == np.eye(3)).all()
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
    facts, arrays = read_archive(path)
    write_archive(path, facts, arrays | {name: change(arrays[name])})
    with pytest.raises(InputError, match="damaged"):
        sortal.load(path)


def test_a_failed_save_leaves_the_earlier_file(shop_model, path):
    before = path.read_bytes()
    with pytest.raises(TypeError):
        replace(shop_model, info={"not json": object()}).save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]
