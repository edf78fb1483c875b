"""A repeated text is scored once, and gets the same result."""

import numpy as np
import pyarrow as pa
import pytest

import shop
from sortal.model import memo


@pytest.mark.parametrize("most_bytes", [1, 200_000, 32 << 20])
def test_each_row_gets_its_own_texts_result_whatever_is_forgotten(monkeypatch, most_bytes):
    monkeypatch.setattr(memo, "_MOST_BYTES", most_bytes)
    random, asked = np.random.default_rng(0), []

    def work(texts):
        asked.append(len(texts))
        numbers = np.array([int(text.strip("x") or -1) for text in texts.to_pylist()], np.int64)
        return numbers, np.stack([numbers, -numbers], axis=1), np.array(texts.to_pylist(), object)

    remembering = memo.Memo(work)
    for _ in range(12):
        numbers = random.integers(8000, size=random.integers(5000, 12_000))
        texts = ["x" * (number % 19) + str(number) for number in numbers]
        found, pairs, echoed = remembering(pa.array(texts))
        assert found.tolist() == (-pairs[:, 1]).tolist() == numbers.tolist() and echoed.tolist() == texts
    assert sum(asked) < 9000 if most_bytes > 1 << 20 else sum(asked) > 9000


def test_repeats_across_batches_and_threads_get_the_results_of_a_small_table(shop_model):
    distinct, order = shop.rows(3000, seed=3).select(["text"]), np.random.default_rng(0).integers(3000, size=100_000)
    expected = shop_model.classify(distinct, top=3, explain=True).take(order)
    assert shop_model.classify(distinct.take(order), top=3, explain=True, threads=2).equals(expected)
