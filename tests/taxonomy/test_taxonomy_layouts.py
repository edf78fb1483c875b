import gzip
import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sortal.errors import InputError
from sortal.tables import ReadOptions
from sortal.taxonomy import Taxonomy
from sortal.taxonomy.schemes import index

OFFICE = [("01", None, "Papelaria"), ("0101", "01", "Lápis"), ("0102", "01", "Papéis"), ("02", None, "Móveis")]
PLAIN = "code,parent,name\n01,,Papelaria\n0101,01,Lápis\n0102,01,Papéis\n02,,Móveis\n"


@pytest.fixture
def write(tmp_path):
    def write(text, name="tree.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


def rows(source, **options):
    return [tuple(row.values()) for row in Taxonomy.read(source, ReadOptions(**options)).to_table().to_pylist()]


def parents(source):
    return {code: parent for code, parent, _ in rows(source)}


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "Plano\n\nNome;Código;Código do pai\nMóveis;02;\n Lápis ; 0101 ;01\n;;\nPapéis;0102;01\nPapelaria;01;\n",
        "id,parent_name,parent_id,title\n01,,0,Papelaria\n0101,x,01,Lápis\n0102,x,01,Papéis\n02,,NULL,Móveis\n",
        "category_id,parentId,category_name\n01,,Papelaria\n0101,01,Lápis\n0102,01,Papéis\n02,,Móveis\n",
        "id,code,parent_id,name\n7,01,,Papelaria\n8,0101,7,Lápis\n9,0102,7,Papéis\n5,02,,Móveis\n",
        "code,description,name,parent\n01,x,Papelaria,\n0101,x,Lápis,Papelaria\n0102,x,Papéis,Papelaria\n02,x,Móveis,\n",
        "code,name\n01,Papelaria\n0101,Lápis\n0102,Papéis\n02,Móveis\n",
        "code,label,level\n01,Papelaria,1\n0101,Lápis,2\n0102,Papéis,2\n02,Móveis,1\n",
        "Conta,Descrição\n01,Papelaria\n0101,Lápis\n0102,Papéis\n02,Móveis\n",
        "level1_code,level1_name,level2_code,level2_name\n01,Papelaria,0101,Lápis\n01,Papelaria,0102,Papéis\n02,Móveis,,\n",
        "Family,Family Name,Class,Class Name\n01,Papelaria,0101,Lápis\n,,0102,Papéis\n02,Móveis,02,Móveis\n",
        "Lista\nGrupo;;Classe;\n01;Papelaria;0101;Lápis\n01;Papelaria;0102;Papéis\n02;Móveis;;\n",
        "group_code,group_name,code,name\n01,Papelaria,0101,Lápis\n01,Papelaria,0102,Papéis\n02,Móveis,,\n",
        "area_code,area_name,line_code,line_name\n01,Papelaria,0101,Lápis\n01,Papelaria,0102,Papéis\n02,Móveis,,\n",
    ],
)
def test_every_layout_gives_the_same_tree(write, text):
    assert rows(write(text)) == OFFICE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write, encoding):
    assert rows(write(PLAIN, encoding=encoding)) == OFFICE


def test_frames_json_and_workbooks(tmp_path, write):
    records = [dict(zip(("code", "parent", "name"), row, strict=True)) for row in OFFICE]
    with pd.ExcelWriter(tmp_path / "tree.xlsx") as book:
        pd.DataFrame({"note": ["Read me"]}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame(records).to_excel(book, sheet_name="Tree", index=False, startrow=2)
    (tmp_path / "tree.json.gz").write_bytes(gzip.compress(json.dumps({"date": 1, "nodes": records}).encode()))
    for source in (
        pa.Table.from_pylist(records),
        pd.DataFrame(records),
        pl.DataFrame(records),
        write(json.dumps(records, indent=1), "tree.json"),
        write("\n".join(map(json.dumps, records)), "tree.jsonl"),
        tmp_path / "tree.json.gz",
    ):
        assert rows(source) == OFFICE
    assert rows(tmp_path / "tree.xlsx", sheet="Tree") == OFFICE


def test_parents_that_pandas_made_floats(write):
    frame = pd.DataFrame({"code": [1, 2], "parent": [None, 1], "name": ["Top", "Below"]})
    assert parents(frame) == parents(write(frame.to_csv(index=False))) == {"1": None, "2": "1"}


def test_codes_that_really_end_in_a_zero_decimal(write):
    assert parents(write("code,parent,name\n1.0,,Food\n1.1,1.0,Fruit\n")) == {"1.0": None, "1.1": "1.0"}


def test_parents_given_by_name(write):
    assert parents(write("name,parent\nFood,\nFruit,Food\n")) == {"Food": None, "Fruit": "Food"}


@pytest.mark.parametrize(
    "text",
    [
        "Level 1,Level 2\nFood,Fruit\nFood,Other\nTools,Other\nToys,\n",
        "nivel 2,nivel 1\nFruit,Food\nOther,Food\nOther,Tools\n,Toys\n",
        "category,subcategory,notes\nFood,,x\n,Fruit,y\n,Other,\nTools,,\n,Other,\nToys,,\n",
        "category,name\nFood,Fruit\nFood,Other\nTools,Other\nToys,\n",
        "subcategory,category\nFruit,Food\nOther,Food\nOther,Tools\n,Toys\n",
        "category,subcategory,\nFood,Fruit,\nFOOD.,Other,\nTools,Other,\nToys,,\n",
        "aisle,shelf\nFood,Fruit\nFood,Other\nTools,Other\nToys,\n",
        "category\nFood > Fruit\nFood > Other\nTools > Other\nToys\n",
    ],
)
def test_a_column_of_names_for_each_level(write, text):
    assert rows(write(text)) == [
        ("Food", None, "Food"),
        ("Food > Other", "Food", "Other"),
        ("Fruit", "Food", "Fruit"),
        ("Tools", None, "Tools"),
        ("Tools > Other", "Tools", "Other"),
        ("Toys", None, "Toys"),
    ]


@pytest.mark.parametrize(
    ("text", "deepest"),
    [
        ("department,aisle,category\nA,B,C\nA,B,D\nA,E,F\n", ["A", "B", "C"]),
        ("grupo,classe,pdm\n65,6515,441\n", ["M65", "M6515", "MP00441"]),
        ("chapter,heading,description\n01,0101,Horses\n01,0102,Cattle\n", ["01", "Horses"]),
        ("category,subcategory,name\nFood,Fruit,Figs\nFood,Fruit,Limes\n", ["Food", "Fruit", "Figs"]),
        ("category,subcategory,description\nFood,Fruit,Sweet\nFood,Nuts,Hard\n", ["Food", "Fruit"]),
        ("node,parent,depth,text\nA,,1,Food\nB,A,2,Fruit\n", ["Food", "Fruit"]),
        ("code,parent,name_en,name_pt\nA,,Food,Comida\n", ["Food"]),
    ],
)
def test_no_level_or_name_is_lost_to_an_unusual_heading(write, text, deepest):
    tree = Taxonomy.read(write(text))
    assert tree.names.take(tree.path(tree.levels.argmax())).to_pylist() == deepest


def test_codes_that_restart_under_each_parent_are_joined(write):
    text = "group code,group name,class code,class name\n1,Food,1,Fruit\n1,Food,2,Nuts\n2,Tools,1,Saws\n"
    assert parents(write(text)) == {"1": None, "1.1": "1", "1.2": "1", "2": None, "2.1": "2"}


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("1 1.1 1.8 1.9 1.10 1.10.1 1.11", {"1.10": "1", "1.11": "1", "1.10.1": "1.10"}),
        ("01 01.1 01.11 01.12", {"01.11": "01.1", "01.1": "01"}),
        ("44000000 44120000 44121700 44121701 45000000", {"44121701": "44121700", "44120000": "44000000"}),
        (" ".join(map(str, range(1, 120))), {"10": None, "119": None}),
        ("car card carpet pen", {"card": None}),
        ("A AB ABC B", {"ABC": "AB"}),
        ("12 125 3400 77 561 980", {"125": None}),
    ],
)
def test_a_prefix_is_a_parent_only_where_the_codes_nest(write, codes, expected):
    found = parents(write("code,name\n" + "".join(f"{code},Item\n" for code in codes.split())))
    assert {code: found[code] for code in expected} == expected


def test_a_tariff_whose_own_codes_lost_their_zeros():
    hs = Taxonomy.hs()
    numbers = pa.table({"code": hs.codes.cast(pa.int64()), "name": hs.names})
    assert parents(numbers) == parents("hs")
    assert parents(numbers.append_column("parent", hs.parent_codes().cast(pa.int64()))) == parents("hs")


@pytest.mark.parametrize(
    "text",
    [
        "code,parent,name,clearer name,synonyms\nA,,Office,,\nB,A,Writing means,Pens,biro; ballpoint\n",
        "grupo,classe,Nome claro,Sinônimos\nOffice,Writing means,Pens,biro|ballpoint\n",
    ],
)
def test_clearer_names_and_synonyms(write, text):
    tree = Taxonomy.from_arrays(Taxonomy.read(write(text)).to_arrays())
    assert tree.names.to_pylist() == ["Office", "Pens"]
    assert [tuple(row.values()) for row in tree.examples().to_pylist()][1:] == [
        ("Pens", 1, "name"),
        ("Writing means", 1, "synonym"),
        ("biro", 1, "synonym"),
        ("ballpoint", 1, "synonym"),
    ]


def test_a_second_file_adds_synonyms_and_nodes_to_the_built_in_tree(write):
    extra = write("code,parent,name,synonyms\n1704,,,zorbles\n17049010,170490,White chocolate,\n")
    tree = Taxonomy.read(["hs", extra])
    assert tree.changes_from(Taxonomy.hs()) == (["17049010"], [], [])
    assert {"text": "zorbles", "node": tree.node("1704"), "kind": "synonym"} in tree.examples().to_pylist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\ncode,parent,name\nA,,x\nB,A,y\nA,,z\n", r"tree.csv, line 6: .*'A' is repeated from .*line 4"),
        ("code,parent,name\nA,,x\n\nB,Z,y\n", r"tree.csv, line 4: the parent 'Z'"),
        ("code,parent,name\nA,,x\nB,C,y\nC,B,z\n", r"tree.csv, line [34]: .*cycle"),
        ("code,name\n1,x\n11,y\n11,z\n", r"line 4: .*repeated"),
        ("group code,class code\n1,11\n2,11\n", r"line 3: .*'11' is repeated"),
        ("code,parent,name\n", "no codes"),
        ("Food\nTools\nToys\n", "not laid out as a taxonomy.*'Food'"),
        ("price,colour\n1,red\n2,red\n", "not laid out as a taxonomy.*'price', 'colour'"),
        ("name\n" + " > ".join(map(str, range(40))), "line 2: .*limit is 32"),
    ],
)
def test_a_fault_is_named_with_its_line(write, text, message):
    with pytest.raises(InputError, match=message):
        Taxonomy.read(write(text))


def test_unreadable_files(write, tmp_path):
    with pytest.raises(InputError, match="line 2: not valid JSON"):
        Taxonomy.read(write('{"Nomenclaturas": [\n{"Codigo": ', "ncm.json"))
    with pytest.raises(InputError, match="no file"):
        Taxonomy.read(tmp_path / "absent.json")
    with pytest.raises(InputError, match=r"b.csv, line 2: .*repeated from .*a.csv, line 2"):
        Taxonomy.read([write("code,name\n1,Pens\n", "a.csv"), write("code,name\n1,Saws\n", "b.csv")])


def test_catmat_and_catser_merge_though_their_numbers_overlap(write):
    expected = {"M65": None, "M6515": "M65", "MP00441": "M6515", "SG651": None, "SC6515": "SG651", "SS441": "SC6515"}
    materials = "codigoGrupo;nomeGrupo;codigoClasse;nomeClasse;codigoPdm;nomePdm;codigoItem\n65;a;6515;b;441;c;9\n"
    services = "codigoGrupo;nomeGrupo;codigoClasse;nomeClasse;codigoServico;nomeServico\n651;d;6515;e;441;f\n"
    assert parents([write(materials, "a.csv"), write(services, "b.csv")]) == expected


def test_lists_with_bare_numbers_are_told_by_their_codes_and_not_by_their_file_names(write):
    service = next(code for code in index.entries("catmat") if code.startswith("SS"))
    materials = write("code,parent,name\n65,,a\n6515,65,b\n441,6515,c\n", "catser.csv")
    services = write(f"code,parent,name\n651,,d\n6515,651,e\n{service[2:]},6515,f\n", "catmat.csv")
    expected = {"M65": None, "M6515": "M65", "MP00441": "M6515", "SG651": None, "SC6515": "SG651", service: "SC6515"}
    assert parents([materials, services]) == expected
