"""The official files, as published."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from sortal.taxonomy import Taxonomy


@pytest.fixture(scope="module")
def purchases(shared):
    return Taxonomy.read(shared / "purchases/taxonomy.csv")


@pytest.fixture(scope="module")
def ncm(shared):
    return Taxonomy.read(shared / "official/ncm.json.gz")


def path_of(tree, code):
    return tree.codes.take(tree.path(tree.node(code))).to_pylist()


def resolved(tree, labels):
    return [tree.codes[node].as_py() if node >= 0 else None for node in tree.resolve(pa.array(labels))]


def index_of(tree):
    rows = tree.examples().filter(pc.field("kind") == "index")
    return set(zip(rows["text"].to_pylist(), tree.codes.take(rows["node"]).to_pylist(), strict=True))


def test_the_hs_csv_is_the_built_in_tree(shared):
    assert Taxonomy.read(shared / "official/harmonized-system.csv").to_table() == Taxonomy.hs().to_table()


def test_sections_alone_and_above_the_chapters(shared):
    sections = shared / "official/harmonized-system-sections.csv"
    assert (len(Taxonomy.read(sections)), Taxonomy.read(sections).depth) == (21, 1)
    tree = Taxonomy.read([shared / "official/harmonized-system.csv", sections])
    assert path_of(tree, "170490") == ["IV", "17", "1704", "170490"]


@pytest.mark.parametrize("name", ["catser.csv", "catser.xlsx"])
def test_catser(shared, purchases, name):
    catser = Taxonomy.read(shared / "official" / name)
    services = purchases.to_table().filter(pc.starts_with(purchases.codes, "S"))
    assert catser.to_table().drop_columns("name") == services.drop_columns("name")
    # Lost letters are mended from a tree's other names, so either tree may leave a word that the other mends.
    for own, other in zip(catser.names.to_pylist(), services["name"].to_pylist(), strict=True):
        assert own == other or "¿" in own + other


def test_catmat_replies_merge_with_catser(shared, purchases):
    names = ("catmat_items_page.json.gz", "catmat_groups.json", "catser.xlsx")
    tree = Taxonomy.read([shared / "official" / name for name in names])
    changes = tree.changes_from(purchases)
    assert changes.added == changes.moved == []
    assert path_of(tree, "MP00441") == ["M65", "M6530", "MP00441"]
    assert tree.names[tree.node("MP00441")].as_py() == "BALANÇA USO HOSPITALAR"
    assert (tree.levels == 1).sum() == 79 + 120 + 1


def test_ncm(ncm):
    assert len(ncm) == 15_144
    assert path_of(ncm, "01012900") == ["01", "0101", "01012", "01012900"]
    assert not pc.any(pc.match_substring_regex(ncm.names, r"^-|</?(i|sup|sub)>")).as_py()
    names = ncm.examples().filter(pc.field("kind") == "name")
    texts = dict(zip(names["node"].to_pylist(), names["text"].to_pylist(), strict=True))
    assert len(texts) == len(ncm)
    assert "Cavalos" in texts[ncm.node("01012900")]
    assert not {"Outros", "Outras"} & set(texts.values())


def test_ncm_gets_the_whole_index_under_the_right_headings(ncm):
    by_heading = [{(text, code[:4]) for text, code in index_of(tree)} for tree in (ncm, Taxonomy.hs())]
    assert by_heading[0] == {pair for pair in by_heading[1] if not pair[1].startswith("99")}


def test_every_ncm_and_hs_code_survives_a_spreadsheet(ncm):
    hs = Taxonomy.hs()
    leaves = ncm.codes.filter(ncm.is_leaf).to_pylist()
    assert resolved(ncm, [float(code) for code in leaves]) == leaves
    assert resolved(hs, [int(code) for code in leaves]) == [code[:6] for code in leaves]
    subheadings = hs.codes.filter(hs.is_leaf).to_pylist()[:-1]
    assert [code[:6] for code in resolved(ncm, [int(code) for code in subheadings])] == subheadings


@pytest.mark.parametrize("column", ["group", "class", "leaf"])
@pytest.mark.parametrize("catalogue", ["M", "S", ""])
def test_bare_numbers_are_never_misread(shared, purchases, column, catalogue):
    codes = pq.read_table(shared / "purchases/train.parquet", columns=[column])[column].unique().drop_null()
    codes = codes.filter(pc.starts_with(codes, catalogue))
    found = resolved(purchases, pc.replace_substring_regex(codes, "^(MP|M|S.)0*", ""))
    allowed = set() if catalogue else {None}  # Where materials and services mix, a number in both is refused.
    assert {node for node, code in zip(found, codes.to_pylist(), strict=True) if node != code} <= allowed


@pytest.mark.parametrize("prefix", ["M", "S"])
def test_a_catalogue_with_bare_codes_gets_its_index(purchases, prefix):
    table = purchases.to_table().filter(pc.starts_with(purchases.codes, prefix))
    if prefix == "S":  # Bare classes and services share numbers, so a bare list can hold only the services.
        table = table.filter(pc.starts_with(table["code"], "SS")).set_column(1, "parent", pa.nulls(2686, pa.string()))
    codes, parents = (pc.replace_substring_regex(table[name], "^(MP|M|S.)", "") for name in ("code", "parent"))
    bare = index_of(Taxonomy.from_rows(codes, parents, table["name"]))
    prefixed = index_of(Taxonomy.from_rows(*table.columns))
    assert bare == {(text, code.lstrip("MPS")) for text, code in prefixed}
    assert len(bare) > 500


@pytest.mark.parametrize("name", ["offers", "barcodes"])
def test_other_trees_get_no_index(shared, name):
    assert not index_of(Taxonomy.read(shared / name / "taxonomy.csv"))
