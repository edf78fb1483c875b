import pyarrow as pa
import pytest

from sortal.taxonomy import Taxonomy


def tree_of(parents, names=()):
    return Taxonomy.from_rows(list(parents), list(parents.values()), [dict(names).get(code) for code in parents])


def resolved(tree, labels, resolve=None):
    nodes = (resolve or tree.resolve)(pa.array(labels))
    assert nodes.dtype == "int32"
    return [tree.codes[node].as_py() if node >= 0 else None for node in nodes]


@pytest.fixture(scope="module")
def catalogue():
    """Densely numbered materials, whose numbers cover those of the classes and of most services."""
    parents = {"M65": None, "SG871": None, "SC8715": "SG871"}
    parents |= {f"M65{number:02}": "M65" for number in range(5, 100, 5)}
    parents |= {f"MP{number:05}": "M6515" for number in range(1, 9000)}
    parents |= {f"SS{number}": "SC8715" for number in range(3557, 12000, 10)}
    return tree_of(parents, {"M6515": "Instrumentos médicos"})


@pytest.mark.parametrize(
    ("label", "code"),
    [
        *[(label, "0101") for label in ("0101", " 0101 ", "101", "101.0", "101,0", 101, 101.0, "01.01", "1.01")],
        *[(label, "170490") for label in ("1704.90", "1704.9", "1704.90.20", "17049020", 17049020.0, "1704 90 2000")],
        ("1012100", "010121"),
        ("9012100", "090121"),
        ("0205.00", "020500"),
        ("84.7", "8470"),
        ("ANIMALS;  LIVE", "01"),
        ("01 - Animals; live", "01"),
        *[(label, None) for label in (None, "", " ", "0", "170499", "17049920", "0199", "pen", "1.70E+07", "-101")],
    ],
)
def test_hs_codes_as_spreadsheets_leave_them(label, code):
    assert resolved(Taxonomy.hs(), [label]) == [code]


def test_an_exact_code_wins_and_a_shared_number_is_refused():
    tree = tree_of({"1": None, "01": None, "002": None, "02": None, "A7": None})
    assert resolved(tree, ["1", "01", "1.0", "2", "a7"]) == ["1", "01", "1", None, "A7"]


def test_a_column_that_lost_its_zeros_is_read_as_a_whole():
    tree = tree_of({"6515": None} | {f"{number:05}": "6515" for number in range(1, 9000)})
    column = [*range(400, 700), 6515]
    assert resolved(tree, column)[-1] == "06515"
    assert resolved(tree, ["00441", "6515"]) == ["00441", "6515"]


def test_dots_in_the_taxonomy_must_agree():
    tree = tree_of({"11": None, "11.1": "11", "01.02": None})
    assert resolved(tree, ["1.1", "1.11", "111", "1.2", "102", "11.0"]) == [None, None, "11.1", "01.02", "01.02", "11"]


def test_names_count_only_where_they_settle_a_node():
    names = {"a": "Pães", "a1": "Pães", "a2": "Outros", "b": "Bolos", "b2": "Outros"}
    tree = tree_of({"a": None, "a1": "a", "a2": "a", "b": None, "b2": "b"}, names)
    assert resolved(tree, ["paes", "Outros", "Bolos > Outros", "a2 - Outros", "a2 - Bolos"]) == [
        "a",
        None,
        "b2",
        "a2",
        None,
    ]


@pytest.mark.parametrize(
    ("labels", "codes"),
    [
        (["6505", "6515", "6530"], ["M6505", "M6515", "M6530"]),
        ([6515, 3557, *range(440, 460)], ["MP06515", "MP03557", *(f"MP00{number}" for number in range(440, 460))]),
        (["3557", "11997", "4007", "5017"], ["SS3557", "SS11997", "SS4007", "SS5017"]),
        (["00441", "03557", "3557", "11997"], ["MP00441", "MP03557", "SS3557", "SS11997"]),
        (["441", "442", "11997", "11987", "3557"], ["MP00441", "MP00442", "SS11997", "SS11987", None]),
        (["6515 - INSTRUMENTOS MEDICOS", "m6505"], ["M6515", "M6505"]),
    ],
)
def test_the_column_settles_bare_catalogue_numbers(catalogue, labels, codes):
    assert resolved(catalogue, labels) == codes


def test_a_mistyped_class_does_not_become_a_material(catalogue):
    classes = [f"65{number:02}" for number in range(5, 100, 5)]
    assert resolved(catalogue, [*classes, "6516"]) == [*(f"M{code}" for code in classes), None]


def test_a_resolver_reads_every_batch_alike(catalogue):
    column = [*map(str, range(440, 460)), "3557", "6515"]
    resolve = catalogue.resolver(pa.array(column))
    assert [resolved(catalogue, [label], resolve)[0] for label in column] == resolved(catalogue, column)
    assert resolved(catalogue, ["3557", None, "3557"], resolve) == ["MP03557", None, "MP03557"]


def test_any_arrow_column_is_taken():
    tree = Taxonomy.flat(["a", "b"])
    for labels in (pa.chunked_array([["b"], [None, "a"]]), pa.array(["b", None, "a"]).dictionary_encode()):
        assert tree.resolve(labels).tolist() == [1, -1, 0]
    assert tree.resolve(pa.array([], pa.string())).tolist() == []


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"X1": 2, "X2": 1200}, "2 labels in 1,202 rows match no node of the taxonomy: 'X2' (1,200 rows), 'X1'"),
        ({"X1": 1}, "another taxonomy or edition"),
        ({"3557": 1}, "'3557' could mean MP03557 or SS3557"),
        ({"1,70E+07": 1}, "formatted as text"),
        ({"gloves": 1}, "look like names"),
    ],
)
def test_the_error_gives_count_examples_and_cause(catalogue, counts, message):
    text = str(catalogue.unmatched_error(counts, "items.csv"))
    assert text.startswith("items.csv: ")
    assert message in text
