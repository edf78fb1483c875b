import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from evaluation_shop import cut, purchases, with_labels, word_of

import sortal
from sortal import InputError
from sortal.api.model import classifier_of
from sortal.evaluation import binomial, promise, read_checked


def outcome(model, codes, labels):
    """The share answered, and the precision."""
    codes, truths = model.taxonomy.resolve(codes), model.taxonomy.resolve(labels)
    return (codes >= 0).mean(), model.taxonomy.contains(codes, truths)[codes >= 0].mean()


def broken_and_refused(model, table, size, level):
    """Of 200 samples: how many give a promise that the whole table breaks, and how many give none."""
    model, whole, broken, refused = classifier_of(model), read_checked(table), 0, 0
    ranking, truths = model.by_level(whole.texts), whole.nodes(model.taxonomy)

    class Scored:
        """The model, with its scores looked up by row number."""

        def __getattr__(self, name):
            return getattr(model, name)

        def by_level(self, rows):
            return [part[rows] for part in ranking]

    for seed in range(200):
        rows = np.random.default_rng(seed).choice(len(table), size, replace=False)
        try:
            promised = promise(Scored(), whole._replace(texts=rows, labels=whole.labels.take(rows)), 0.9, level)
        except sortal.InputError:
            refused += 1
            continue
        codes = promised(np.arange(len(table))).codes
        broken += model.taxonomy.contains(codes, truths)[codes >= 0].mean() < 0.9
    return broken, refused


def test_the_promise_holds_over_200_draws(shop, bought):
    broken, refused = broken_and_refused(shop, bought, 500, 2)
    assert broken <= 16 and not refused


@pytest.mark.slow
def test_the_promise_holds_over_200_draws_of_real_purchases(purchases_model, shared):
    """The buyers' labels stand for the truth, and a sixth of them are wrong, so some samples can vouch for nothing."""
    table = pq.read_table(shared / "purchases/test.parquet")
    broken, refused = broken_and_refused(sortal.load(purchases_model), table, 2000, 2)
    assert broken <= 0.08 * (200 - refused) and refused < 100, (broken, refused)


def test_the_sequence_errs_one_time_in_twenty_at_most_when_every_step_just_misses():
    random, (doubts, risks) = np.random.default_rng(0), binomial.sequence(0.9)
    assert risks.sum() == pytest.approx(0.05)
    added = np.full(len(doubts), 12)
    wrong = (random.binomial(added, 0.1001).cumsum() for _ in range(3000))
    assert np.mean([binomial.last_passed(added.cumsum(), some, 0.9, risks) is not None for some in wrong]) <= 0.05


def test_a_higher_precision_answers_less_and_less_deeply(shop, bought):
    loose, strict = (shop.classify(bought, precision=p, checked=bought[:2000]) for p in (0.8, 0.93))
    (many, fair), (few, good) = (outcome(shop, coded["sortal_code"], bought["label"]) for coded in (loose, strict))
    assert many > few > 0.6 and 0.8 <= fair < 0.86 and good >= 0.93
    rows = strict.to_pylist()
    assert {row["sortal_status"] for row in rows} == {"coded", "coarse", "unsure"}
    for row in rows:
        assert row["sortal_status"] == {0: "unsure", 3: "coded"}.get(len(row["sortal_code"] or ""), "coarse")
        assert row["sortal_level"] == len(row["sortal_code"] or row["sortal_guess"])


def test_no_answer_is_deeper_than_the_sample_was_checked(shop, bought):
    mixed = pa.concat_tables([bought[:500], cut(bought[500:1000], 2)])
    for checked in (cut(bought[:1000], 2), mixed):
        coded = shop.classify(bought, precision=0.9, checked=checked, top=2)
        assert max(coded["sortal_level"].drop_null().to_pylist()) == 2
        assert {len(code) for code in coded["sortal_code_2"].drop_null().to_pylist()} == {2}


def test_empty_text_gets_no_answer_at_any_precision(shop, bought):
    coded = shop.classify(["", "zzzzqq"], precision=0.3, checked=bought[:500])
    assert coded["sortal_status"].to_pylist() == ["unknown"] * 2 and coded["sortal_code"].null_count == 2


def test_rules_are_named_and_their_errors_count(shop, bought):
    rules = {"keyword": [word_of("A1")], "code": ["A1"]}
    coded = shop.classify([word_of("A1"), word_of("B")], precision=0.9, checked=bought[:1500], rules=rules).to_pylist()
    assert [row["sortal_rule"] for row in coded] == [word_of("A1"), None]
    assert (coded[0]["sortal_code"], coded[0]["sortal_status"]) == ("A1", "rule")
    words = sorted({text.split()[0] for text in bought["text"].to_pylist()})
    with pytest.raises(InputError, match="No promise of 90%"):
        shop.classify(["x"], precision=0.9, checked=bought[:1500], rules={"keyword": words, "code": ["C"] * len(words)})


@pytest.mark.parametrize("rows", [1, 10, 28])
def test_a_small_sample_is_refused_with_a_size_that_does(shop, bought, rows):
    """The size is an estimate. From ten rows it rests on the model's confidence, which knows nothing of the sample's
    own wrong labels, so it may take a second estimate."""

    def advised(size):
        """The size that a refusal asks for, or this one if it does."""
        try:
            shop.classify(["x"], precision=0.9, checked=bought[:size])
        except InputError as refusal:
            return int(re.search(r"too small.*About ([\d,]+) rows.* fewer than 29", str(refusal))[1].replace(",", ""))
        return size

    size = advised(rows)
    assert 29 < size < 2000
    if rows > 1:
        size = advised(size)
        assert promise(classifier_of(shop), read_checked(bought[:size]), 0.9).answered > size / 3


def test_a_model_that_cannot_reach_the_precision_is_told_apart(shop, bought):
    shuffled = with_labels(bought, np.random.default_rng(0).permutation(bought["label"].to_pylist()))
    with pytest.raises(InputError, match="surest answers are only about"):
        shop.classify(["x"], precision=0.9, checked=shuffled)


def test_samples_that_cannot_bear_a_promise_are_refused(shop, bought, tmp_path):
    with pytest.raises(InputError, match="unequal weights"):
        shop.classify(["x"], precision=0.9, checked=sortal.sample(bought, 1000, amount="value"))
    with pytest.raises(InputError, match="was trained on"):
        sortal.train(bought[:300], base=shop).classify(["x"], precision=0.9, checked=bought[:300])
    pq.write_table(purchases(400, 3), path := tmp_path / "rows.parquet")
    with pytest.raises(InputError, match="was trained on"):
        sortal.train(path).classify(["x"], precision=0.9, checked=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": 0.9, "checked": None}, "sortal sample"),
        ({}, "`precision=0.9`"),
        ({"precision": 0.9, "min_confidence": 0.5}, "not both"),
        *(({"precision": bad}, "above 0 and below 1") for bad in (0, 1, 90, float("nan"))),
    ],
)
def test_bad_options(shop, bought, options, message):
    with pytest.raises(InputError, match=message):
        shop.classify(["x"], **{"checked": bought[:100]} | options)
