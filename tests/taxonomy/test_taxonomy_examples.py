import pyarrow.compute as pc
import pytest

from sortal.taxonomy import NodeSearch, Taxonomy


def texts(tree, kind):
    rows = tree.examples().filter(pc.field("kind") == kind)
    return list(zip(tree.codes.take(rows["node"]).to_pylist(), rows["text"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("card_not_working", "card not working"),
        ("-- Atuns (<i>Thunnus</i>) &amp; bonitos:", "Atuns (Thunnus) & bonitos"),
        ("Cereals (other than maize (corn)) in flakes", "Cereals in flakes"),
        ("Birds, other than owls, hawks and emus; live", "Birds; live"),
        ("Peixes, exceto filés da posição 03.04.", "Peixes"),
        ("Sweets, not containing cocoa", "Sweets"),
        ("Pumps n.e.c. in heading no. 8413", "Pumps"),
        ("Boilers of heading no. 8402 or 8403", "Boilers"),
        ("Exceptional items", "Exceptional items"),
        ("Cable < 5 mm or > 9 mm", "Cable < 5 mm or > 9 mm"),
        ("Other", "Other"),
        ("2024", "2024"),
    ],
)
def test_a_name_keeps_only_the_words_that_are_evidence(name, text):
    assert texts(Taxonomy.from_rows(["x"], [None], [name]), "name") == [("x", text)]


def test_other_and_fragments_borrow_from_their_ancestors():
    tree = Taxonomy.from_rows(list("abcd"), [None, "a", "b", "b"], ["Camisas", "- Outras:", "De algodão", "Outros"])
    assert [text for _, text in texts(tree, "name")] == ["Camisas", "Camisas", "Camisas De algodão", "Camisas"]


def test_a_bare_number_is_no_name():
    examples = Taxonomy.flat(["17", "250"]).examples()
    assert len(examples) == 0
    assert [str(kind) for kind in examples.schema.types] == ["string", "int32", "string"]


def test_the_built_in_tree():
    hs = Taxonomy.read("hs")
    assert Taxonomy.read(hs) is hs
    assert [(hs.levels == level).sum() for level in (1, 2, 3)] == [97, 1229, 5613]
    assert {code for code, _ in texts(hs, "name")} == set(hs.codes.to_pylist())
    assert [code[:4] for code, text in texts(hs, "index") if text == "jelly beans"] == ["1704"]
    assert hs.names_in(None) == hs.names_in("en") == hs.names
    assert hs.names_in("pt")[hs.node("64")].as_py() == "Calçados"


def test_part_of_a_dotted_extension_gets_its_part_of_the_index():
    codes = ["64.01", "6401.10.00", "6401.92.00", "6401.99.10", "64.02", "6402.12.00", "6402.19.00", "6402.20.00"]
    tree = Taxonomy.from_rows(codes, [None, *["64.01"] * 3, None, *["64.02"] * 3], codes)
    assert [code[:5].replace(".", "") for code, text in texts(tree, "index") if text == "galocha"] == ["6401"]


@pytest.mark.parametrize(
    "codes",
    [
        [f"{group:02}{item:02}" for group in range(1, 12) for item in range(1, 7)],
        [f"{group:02}{item:02}{leaf}0" for group in range(1, 5) for item in range(1, 5) for leaf in range(1, 4)],
        [str(number) for number in range(1, 10_000)],
        [f"M{number}" for number in range(10, 20)],
    ],
)
def test_home_made_codes_get_no_index(codes):
    tree = Taxonomy.flat(codes)
    assert texts(tree, "index") == []
    assert len(tree.descriptions()) == 0


def test_services_are_outside_a_tariff_only():
    everywhere = Taxonomy.flat(["a"]).outside()
    assert everywhere
    assert set(everywhere) < set(Taxonomy.hs().outside())


@pytest.fixture(scope="module")
def search():
    hs, index = Taxonomy.hs(), NodeSearch(Taxonomy.hs())
    return lambda query, limit=20: [hs.codes[node].as_py() for node in index.find(query, limit)]


@pytest.mark.parametrize(
    ("query", "first"),
    [("1704", "1704"), ("17.04", "1704"), ("CALCADOS", "64"), ("galoch", "6401"), ("beans jelly", "1704")],
)
def test_search_puts_the_best_node_first(search, query, first):
    assert search(query)[0][:4] == first


def test_search_as_one_types(search):
    assert search("17", 3) == ["17", "1701", "1702"]
    assert len(set(search("a"))) == 20
    assert search("") == search(" ?( ") == search("zzzz") == []


def test_search_by_bare_number_and_plural():
    tree = Taxonomy.from_rows(["M6515", "MP00441"], [None, "M6515"], ["Instrumentos de balança", "Balança hospitalar"])
    search = NodeSearch(tree)
    assert (search.find("6515"), search.find("mp004"), search.find("balancas")) == ([0], [1], [1, 0])
    assert search.find("441") == [1]
