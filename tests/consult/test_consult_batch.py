"""Batch files, round by round."""

import json
import sys

import pytest
from stand_in import completion, failing, items_of, lines_of, reply_line, step_of, write_lines

import shop
import sortal


@pytest.fixture
def batch(tmp_path, coded, shop_model, monkeypatch):
    """Runs consult with some lines of replies, and gives the next requests."""
    monkeypatch.setitem(sys.modules, "openai", None)

    def run(lines=None, encoding="utf-8", **options):
        path = None if lines is None else write_lines(tmp_path / "replies.jsonl", lines, encoding)
        files = {"requests": tmp_path / "requests.jsonl", "replies": path, "output": tmp_path / "out.csv"}
        run.summary = sortal.consult(coded, shop_model, llm="m", **files | options).summary
        return lines_of(files["requests"])

    return run


def test_rounds_go_on_until_the_file_of_requests_is_empty(batch):
    requests, steps, replies = batch(budget=4, rounds=2), [], []
    assert batch(budget=4, rounds=2) == requests
    assert requests[0].keys() == {"custom_id", "method", "url", "body"}
    assert (requests[0]["method"], requests[0]["url"]) == ("POST", "/v1/chat/completions")
    while requests:
        steps += [(step_of(request["body"]), len(items_of(request["body"]))) for request in requests]
        replies = [*map(reply_line, requests), *replies]
        requests = batch(replies, budget=4, rounds=2, encoding="utf-16")
    assert steps == [("describe", 2), ("choose", 2)] * 2
    assert (batch.summary["waiting"], batch.summary["asked"], batch.summary["llm_rows"]) == (0, 4, 19)


def test_a_lowered_budget_holds_back_texts_that_were_chosen(batch):
    batch()
    assert len(items_of(batch(budget=2)[0]["body"])) == 2


def test_requests_in_the_error_file_are_written_again(batch):
    (request,) = batch()
    expired = {
        "custom_id": request["custom_id"],
        "response": None,
        "error": {"code": "batch_expired", "message": "late"},
    }
    for line in (expired, reply_line(request, lambda _: failing(500))):
        assert batch([line]) == [request]


def test_a_model_that_never_answers_is_given_up(batch):
    requests, sizes = batch(), []
    with pytest.raises(sortal.InputError, match="no usable answer"):
        for _ in range(3):
            sizes.append(len(requests))
            replies = [reply_line(request, lambda _: (200, completion("No."), {})) for request in requests]
            requests = batch(replies)
            assert batch(replies) == requests
    assert sizes == [1, 3, 5]


def test_a_damaged_line_loses_no_other(batch, tmp_path):
    (request,) = batch()
    (path := tmp_path / "cut.jsonl").write_text(f'[]\n\n{json.dumps(reply_line(request))}\n{{"custom_id": "de')
    assert step_of(batch(replies=[path])[0]["body"]) == "choose"


def test_mistaken_files_are_refused_and_left_alone(batch, tmp_path, coded):
    (request,) = batch()
    for lines in ([request], [reply_line(request) | {"custom_id": "other"}]):
        with pytest.raises(sortal.InputError, match="no reply to a request"):
            batch(lines)
    paid_for = write_lines(tmp_path / "paid.jsonl", [reply_line(request)])
    for path in (paid_for, coded):
        before = path.read_bytes()
        with pytest.raises(sortal.InputError, match=r"Will not overwrite|named twice"):
            batch(requests=path)
        assert path.read_bytes() == before


def test_synonyms_in_a_batch(tmp_path):
    options = {"llm": "m", "output": tmp_path / "names.csv", "requests": tmp_path / "requests.jsonl"}
    assert sortal.synonyms(shop.TAXONOMY, **options).summary["waiting"] == 2
    replies = write_lines(tmp_path / "replies.jsonl", map(reply_line, reversed(lines_of(options["requests"]))))
    assert sortal.synonyms(shop.TAXONOMY, replies=replies, **options).summary["waiting"] == 0
    assert "zorblat,0102,m" in options["output"].read_text(encoding="utf-8")
