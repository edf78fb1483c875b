"""`train(adapt=)`."""

import pyarrow as pa
import pytest
from typer.testing import CliRunner

import shop
import sortal
from sortal.cli import app

# "Zorbo" is a brand that the model has never seen, and that comes only with apples.
UNLABELLED = [f"gala apple zorbo {word}" for word in ("crate", "sack", "tray", "bunch", "box")] + ["copy paper", "?"]


def test_a_new_word_is_learnt_from_the_rows_around_it(shop_model):
    model = sortal.train(base=shop_model, adapt=UNLABELLED)
    assert shop_model.ask("zorbo").code is None
    assert model.ask("zorbo").guess == "010101"
    assert model.info["adapted"]["texts"] == 6


def test_the_order_and_repeats_of_the_rows_do_not_matter(shop_model):
    once, shuffled = (sortal.train(base=shop_model, adapt=rows) for rows in (UNLABELLED, UNLABELLED[::-1] * 3))
    assert once.classify(UNLABELLED) == shuffled.classify(UNLABELLED)


def test_labels_in_the_file_are_not_read(shop_model):
    rows = shop.rows(300, seed=1)
    wrong = rows.set_column(1, "label", pa.array(["03"] * len(rows)))
    assert (
        sortal.train(base=shop_model, adapt=wrong).evaluate(rows)["accuracy"] >= shop_model.evaluate(rows)["accuracy"]
    )


def test_rows_with_no_text_are_refused(shop_model):
    with pytest.raises(sortal.InputError, match="no text"):
        sortal.train(base=shop_model, adapt=pa.table({"text": ["", "..."]}))


def test_the_command_adapts_and_records_the_file(shop_model, tmp_path):
    shop_model.save(tmp_path / "base")
    (tmp_path / "new.csv").write_text("\n".join(["descrição", *UNLABELLED]), encoding="utf-8")
    line = ["train", "--from", tmp_path / "base", "--adapt", tmp_path / "new.csv", "-o", tmp_path / "model"]
    result = CliRunner().invoke(app, list(map(str, line)))
    assert "Adapted to 6 distinct" in result.output
    assert "new.csv" in [file["name"] for file in sortal.load(tmp_path / "model").info["files"]]
