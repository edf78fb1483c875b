import pytest

import shop
import sortal
from sortal import InputError


def fired(model, rules, texts):
    table = dict(zip(("keyword", "code", "action"), map(list, zip(*rules, strict=True)), strict=False))
    found = model.classify(texts, rules=table).select(["sortal_code", "sortal_status", "sortal_rule"])
    return [tuple(row.values()) for row in found.to_pylist()]


def test_a_phrase_forces_its_node_whatever_the_case_and_accents(shop_model):
    texts = ["chair, PAO  de Açucar", "x " * 200 + "pão de açúcar", "chair pão de açúcares", "pão de", "açúcar"]
    found = fired(shop_model, [("pão de açúcar", "0102")], texts)
    assert found[:2] == [("0102", "rule", "pão de açúcar")] * 2
    assert [rule for _, _, rule in found[2:]] == [None] * 3


def test_a_limit_leaves_the_choice_within_its_subtrees_to_the_model(shop_model):
    found = fired(shop_model, [("scented", "0101 | 03")], ["scented copy paper banana", "scented copy paper gloves"])
    assert found == [("010102", "coded", "scented"), ("03", "coded", "scented")]


def test_longer_then_forcing_then_earlier_rules_win(shop_model):
    rules = [("aa", "01", "limit"), ("bb", "0201", ""), ("cc", "0202", "force"), ("cc dd", "03", "limit")]
    assert [rule for _, _, rule in fired(shop_model, rules, ["aa cc", "cc bb", "bb cc dd"])] == ["cc", "bb", "cc dd"]


def test_a_forced_node_is_cut_to_the_level_asked_and_holds_the_guess(shop_model):
    ruled = shop_model.with_rules({"keyword": ["zest", "basket"], "code": ["010102", "0101"]})
    assert ruled.ask("zest", level=1).code == "01"
    answer = ruled.ask("chair basket apple")
    assert (answer.code, answer.guess, answer.confidence, answer.rule) == ("0101", "010101", 1, "basket")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pen;7777;", "no code '7777'"),
        ("pen;03|7777;", "no code '7777'"),
        ("--;03;", "no keyword"),
        ("pen;;", "no code"),
        ("pen;03;ban", "'ban'"),
        ("pen;03|01;force", "only one"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(shop_model, tmp_path, line, message):
    path = tmp_path / "rules.csv"
    path.write_text(f"Palavra-chave;Código;Ação\nchair;202;\n{line}\n", encoding="cp1252")
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        shop_model.with_rules(path)


def test_rules_given_to_train_travel_in_the_model(tmp_path):
    rules = {"keyword": ["acme"], "code": ["0203"], "name": ["Acme sells staplers"]}
    sortal.train(shop.rows(100), taxonomy=shop.TAXONOMY, rules=rules).save(tmp_path / "m")
    answer = sortal.load(tmp_path / "m").ask("ACME chair")
    assert (answer.code, answer.rule) == ("0203", "Acme sells staplers")


def test_a_plus_sign_is_part_of_a_keyword(shop_model):
    found = fired(shop_model, [("C++", "0201"), ("tea", "0102")], ["book on c++", "vitamin C 500", "tea+milk"])
    assert [rule for _, _, rule in found] == ["C++", None, "tea"]
