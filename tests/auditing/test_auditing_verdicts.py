import numpy as np
import pyarrow.parquet as pq
import pytest
from audit_goods import WORDS, column, flagged, goods, spoiled, table, texts_of_class

import sortal

TEXTS, TRUE = goods()
RANDOM = np.random.default_rng


def test_planted_errors_are_found_and_repaired():
    given = spoiled(TRUE)
    found, summary = sortal.audit(table(TEXTS, given), summary=True)
    wrong, replaced = np.array(given) != TRUE, column(found, "verdict") == "replace"
    assert wrong[flagged(found)].mean() > 0.95
    assert replaced[wrong].mean() > 0.85
    assert (column(found, "label") == TRUE)[replaced].mean() > 0.98
    assert (column(found, "label") == given)[~replaced].all()
    assert column(found, "suggestion_confidence")[replaced].min() >= 0.9
    assert found["label"].to_pylist() == given
    assert summary["error_rate"] == pytest.approx(wrong.mean(), abs=0.015)
    assert summary["error_rate_is_lower_bound"]
    assert summary["verdicts"]["replace"] == replaced.sum()


def test_true_labels_are_left_alone():
    found, summary = sortal.audit(table(TEXTS, TRUE), summary=True)
    assert set(column(found, "verdict")) == {"ok"}
    assert summary["error_rate"] < 0.001
    assert not any(summary[kind] for kind in ("leaks", "merge", "split", "misplaced_groups"))


def test_a_single_error_in_a_clean_table_is_found():
    found = sortal.audit(table(TEXTS, ["c5", *TRUE[1:]]))
    assert np.flatnonzero(flagged(found)).tolist() == [0]
    assert column(found, "suggestion")[0] == "c0"


@pytest.mark.parametrize("sizes", [(800, 800, 800, 800), (2000, 100, 1000, 30)])
def test_overlapping_classes_are_not_repaired(sizes):
    random, classes = RANDOM(3), np.repeat(np.arange(4), sizes)[:, None]
    draws, own = random.random((len(classes), 6)), random.integers(30, size=(len(classes), 6))
    ids = np.select([draws < 0.45, draws < 0.65], [classes * 30 + own, (classes ^ 1) * 30 + own], own * 7 + 300)
    found = sortal.audit([" ".join(words) for words in WORDS[ids]], classes[:, 0].astype(str).tolist())
    assert (column(found, "verdict") == "replace").sum() <= 1


def test_rare_classes_unknown_texts_and_missing_cells_are_unjudged():
    lookalikes = texts_of_class(0, 4, RANDOM(4))
    odd = [
        *((text, "rare") for text in lookalikes),
        ("zzyzx qwrt", "single"),
        ("", "c1"),
        (None, "c1"),
        (TEXTS[0], None),
    ]
    found = sortal.audit(table(TEXTS + [text for text, _ in odd], TRUE + [label for _, label in odd]))[len(TEXTS) :]
    assert set(column(found, "verdict")) == {"unjudged"}
    assert column(found, "label").tolist() == [label for _, label in odd]
    assert column(found, "suggestion")[-1] == "c0"


def test_a_small_class_is_not_drained_into_its_lookalike():
    found = sortal.audit(table(TEXTS + texts_of_class(0, 25, RANDOM(4)), TRUE + ["small"] * 25))
    assert "replace" not in column(found, "verdict")


def test_an_outlier_in_a_full_class_is_suspect_with_no_suggestion():
    row = sortal.audit(table([*TEXTS, "quantum lecture notes"], [*TRUE, "c1"])).to_pylist()[-1]
    assert (row["sortal_verdict"], row["sortal_suggestion"], row["sortal_label"]) == ("suspect", None, "c1")


def test_a_habit_of_one_buyer_is_suspect_and_not_repaired():
    given = ["c6" if row < 40 else label for row, label in enumerate(TRUE)]
    buyers = ["one" if row < 40 else f"b{row % 50}" for row in range(len(TRUE))]
    found = sortal.audit(table(TEXTS, given, buyer=buyers), group="buyer")
    assert flagged(found)[:40].mean() > 0.9
    assert "replace" not in column(found, "verdict")


def test_a_thousand_copies_do_not_vouch_for_each_other():
    copies = [f"{TEXTS[0].upper()} {number % 300}" for number in range(1000)]
    found = sortal.audit(table(TEXTS + copies, TRUE + ["c3"] * 1000))
    assert flagged(found)[len(TEXTS) :].all()
    assert not flagged(found)[: len(TEXTS)].any()


def test_coarse_labels_are_right_and_strange_ones_unjudged():
    codes = ["a", "b", *(f"c{number}" for number in range(8))]
    tree = sortal.Taxonomy.from_rows(codes, [None, None, *"aaaabbbb"], codes)
    given = ["ab"[int(label[1]) // 4] if row % 5 == 0 else label for row, label in enumerate(TRUE)]
    found = sortal.audit(table(TEXTS, ["b", "nowhere", *given[2:]]), taxonomy=tree)
    assert np.flatnonzero(flagged(found)).tolist() == [0]
    assert column(found, "verdict")[1] == "unjudged"
    assert set(column(found, "verdict")[2:]) == {"ok"}


def test_a_catalogue_supplies_a_class_that_no_label_has():
    entries = table(*goods((60,) * 10, seed=5))
    rows = table(TEXTS + texts_of_class(9, 2, RANDOM(6)), [*spoiled(TRUE), "c0", "c1"])
    found = sortal.audit(rows, catalogue=entries)[len(TEXTS) :]
    assert flagged(found).all()
    assert column(found, "suggestion").tolist() == ["c9", "c9"]


def test_rules_force_and_limit():
    rules = {"keyword": ["forced", "bounded"], "code": ["c7", "c0|c1"], "action": ["force", "limit"]}
    more = [f"forced {TEXTS[0]}", f"forced {TEXTS[1]}", f"bounded {TEXTS[2]}", f"bounded {TEXTS[3]}"]
    found = sortal.audit(table(TEXTS + more, [*TRUE, "c0", "c7", "c4", "c0"]), rules=rules)[len(TEXTS) :]
    assert column(found, "verdict").tolist() == ["replace", "ok", "replace", "ok"]
    assert column(found, "label").tolist() == ["c7", "c7", "c0", "c0"]


def test_decisions_hold_for_a_new_delivery():
    decisions = table(
        [TEXTS[0].upper(), TEXTS[1], TEXTS[2], TEXTS[2]], ["c5", "new", "c2", "c3"], given=["c5", "c0", "c0", "c6"]
    )
    found = sortal.audit(table(TEXTS, ["c5", *TRUE[1:]]), decisions=decisions)[:4]
    assert column(found, "verdict").tolist() == ["ok", "replace", "replace", "ok"]
    assert column(found, "label").tolist() == ["c5", "new", "c2", "c0"]


def test_a_map_merges_classes_and_leaves_the_given_column():
    given = ["old" if label == "c0" and row % 2 else label for row, label in enumerate(TRUE)]
    found = sortal.audit(table(TEXTS, given), label_map={"old": "c0"})
    assert column(found, "label").tolist() == TRUE
    assert found["label"].to_pylist() == given
    assert not flagged(found).any()


@pytest.mark.parametrize("has_given", [True, False])
def test_checked_rows_reveal_errors_that_the_models_have_learnt(has_given):
    given = np.array(["c0" if label == "c1" else label for label in TRUE])
    drawn = RANDOM(7).permutation(len(TEXTS))[:300]
    texts, true = np.array(TEXTS)[drawn], np.array(TRUE)[drawn]
    checked = table(texts, given[drawn], sortal_checked=true) if has_given else table(texts, true)
    found, summary = sortal.audit(table(TEXTS, given), checked=checked, summary=True)
    low, high = summary["error_rate_interval"]
    assert summary["error_rate"] == pytest.approx((given[drawn] != true).mean(), abs=1e-6)
    assert low < 1 / 8 < high
    assert not summary["error_rate_is_lower_bound"]
    wrong = column(found, "wrong")
    assert wrong[given == "c0"].mean() > 0.3 > 0.1 > wrong[given != "c0"].mean()


def test_checked_rows_count_by_their_weights():
    given = spoiled(TRUE)
    wrong = np.array(given) != TRUE
    rows = np.append(np.flatnonzero(wrong)[:50], np.flatnonzero(~wrong)[::20][:50])
    weights = np.repeat([wrong.sum() / 50, (~wrong).sum() / 50], 50)
    checked = table(TEXTS, given, sortal_checked=TRUE).take(rows).append_column("sortal_weight", [weights])
    found, summary = sortal.audit(table(TEXTS, given), checked=checked, summary=True)
    assert summary["error_rate"] == pytest.approx(wrong.mean(), abs=1e-6)
    assert (flagged(found) == wrong).mean() > 0.99


def test_a_checked_file_of_other_texts_is_refused():
    with pytest.raises(sortal.InputError, match="given labels are unknown"):
        sortal.audit(table(TEXTS, TRUE), checked=table(["pear", "plum"], ["c0", "c1"]))


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["pear"], ["a"]),
        (["pear", "pear"], ["a", "b"]),
        (["red pear", "red plum", "!"], ["a"] * 3),
        (TEXTS[::100], TRUE[::100]),
    ],
)
def test_tiny_tables_get_no_flags(texts, labels):
    found, summary = sortal.audit(texts, labels, summary=True)
    assert not flagged(found).any()
    assert summary["rows"] == len(texts)
    assert ((column(found, "wrong") >= 0) & (column(found, "wrong") <= 1)).all()


@pytest.mark.parametrize(("texts", "labels", "cause"), [(["pear"], [""], "no labels"), (["?"], ["a"], "text column")])
def test_a_table_with_nothing_to_audit_is_refused(texts, labels, cause):
    with pytest.raises(sortal.InputError, match=cause):
        sortal.audit(texts, labels)


@pytest.mark.slow
def test_real_queries_with_planted_errors(shared):
    rows = pq.read_table(shared / "banking77" / "train.parquet")
    true = np.array(rows["label"].to_pylist())
    given = spoiled(true.tolist())
    found, wrong = sortal.audit(table(rows["text"], given)), true != given
    assert 2 * (flagged(found) & wrong).sum() / (flagged(found).sum() + wrong.sum()) > 0.92
    assert (column(found, "label") != true).mean() < 0.05


def test_an_encoder_adds_its_evidence(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({str(word): n for n, word in enumerate(["?", *WORDS])}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    weights = RANDOM(8).normal(size=(len(WORDS) + 1, 64)).astype(np.float32)
    layer = StaticEmbedding(tokenizer, embedding_weights=weights)
    library.SentenceTransformer(modules=[layer]).save(str(tmp_path))
    rows = table(TEXTS, spoiled(TRUE))
    found = sortal.audit(rows, encoder=str(tmp_path))
    assert (column(found, "label") != TRUE).mean() < 0.01
    assert not found["sortal_wrong"].equals(sortal.audit(rows)["sortal_wrong"])


def test_classes_of_one_row_are_unjudged():
    found = sortal.audit(TEXTS[::4], [f"SKU{row}" for row in range(len(TEXTS) // 4)])
    assert set(column(found, "verdict")) == {"unjudged"}


def test_decisions_whose_codes_were_saved_as_numbers_use_the_tables_codes():
    given = [f"0{label[1]}1" for label in TRUE[::4]]
    found = sortal.audit(TEXTS[::4], given, decisions=table([TEXTS[0]], ["21.0"], given=["1.0"]))
    assert found["sortal_label"].to_pylist() == ["021", *given[1:]]
