"""Below the heading: children by their own words, the residual node, names with their path, and lost letters."""

import pyarrow as pa
import pytest

import sortal
from sortal.taxonomy import Taxonomy
from sortal.taxonomy.narrowing import Narrower

TARIFF = [
    ("2710", "", "Óleos de petróleo"),
    ("271011", "2710", "Querosenes de aviação"),
    ("271012", "2710", "Gasóleo (óleo diesel)"),
    ("271013", "2710", "Óleos lubrificantes sem aditivos"),
    ("271014", "2710", "Óleos para transformadores"),
    ("271019", "2710", "Outros"),
    ("27101910", "271019", "De xisto"),
    ("27101990", "271019", "Outros"),
    ("8414", "", "Fans and compressors"),
    ("841410", "8414", "Fans"),
    ("841480", "8414", "Air compressors"),
    ("841490", "8414", "Parts"),
]
TREE = Taxonomy.from_rows(*zip(*TARIFF, strict=True))


@pytest.mark.parametrize(
    ("text", "code"),
    [("diesel S10", "271012"), ("óleo de transformador", "271014"), ("óleo queimado", "2710"), ("graxa", "2710")],
)
def test_a_name_moves_to_the_child_that_it_matches(text, code):
    assert Narrower(TREE).narrowest(text, TREE.node("2710")) == TREE.node(code)


def test_the_default_leaf_is_the_residual_and_not_the_parts():
    leaves = TREE.default_leaves[[TREE.node("2710"), TREE.node("8414"), TREE.node("841410")]]
    assert TREE.codes.take(leaves).to_pylist() == ["27101990", "841480", "841410"]


def test_a_name_that_says_nothing_alone_comes_with_its_path():
    names = dict(zip(TREE.codes.to_pylist(), TREE.names_in("en").to_pylist(), strict=True))
    assert names["27101990"] == "Óleos de petróleo > Outros"
    assert names["27101910"] == "Óleos de petróleo > Outros > De xisto"
    assert names["271012"] == "Gasóleo (óleo diesel)"


def test_lost_letters_are_mended_where_the_word_is_plain():
    names = ["SERVI¿S DE MANUTEN¿O", "Constru\ufffdes", "XYZ¿W", "¿Qué es?", "PRESERVA¿O"]
    tree = Taxonomy.read(pa.table({"code": list("abcde"), "name": names}))
    assert tree.names.to_pylist() == ["SERVIÇOS DE MANUTENÇÃO", "Construções", "XYZ¿W", "¿Qué es?", "PRESERVAÇÃO"]


@pytest.mark.slow
def test_ncm_answers_by_the_childrens_own_words(shared):
    model = sortal.train(taxonomy=shared / "official/ncm.json.gz")
    assert model.ask("diesel comum a granel").guess == "27101921"
    assert model.ask("manga palmer madura").guess == "08045020"
