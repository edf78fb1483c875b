"""Invented taxonomies in the layouts of published ones, and labels as users of each write them."""

import json

import openpyxl
import pyarrow as pa
import pytest

from sortal.errors import InputError
from sortal.tables import ReadOptions
from sortal.taxonomy import Taxonomy, files_of

CPV = """CODE,BG,EN,PT
03000000-4,Играчки,Toys,Brinquedos
03100000-5,Навън,Outdoor toys,De rua
03110000-8,Хвърчила,Kites,Pipas
03111100-8,Кутии,Box kites,Pipas de caixa
30000000-2,Шапки,Hats,Chapéus
31000000-3,Лодки,Boats,Barcos
"""
NAICS = [
    ["2022 Trades Structure"],
    ["T = agreed by all. * = title change"],
    ["Change Indicator", "2022 NAICS Code", "2022 NAICS Title"],
    [None, 15, "GrowingT"],
    ["*", 151, "OrchardsT "],
    [None, 1511, "Plum Orchards (except Wild)T"],
    [],
    [None, "63-65", "MakingT"],
    [None, 631, "Making ToysT"],
    [None, 651, "Making IT"],
    [None, "Note: these trades are invented."],
]
CNAE_HEAD = ["Seção", "Divisão", "Grupo", "Classe", "Subclasse"]
CNAE_ROWS = [
    [*[None] * level, code, *[None] * (4 - level), name]
    for level, code, name in [
        (0, "A", "OFICINAS"),
        (1, "01", "DE MADEIRA"),
        (2, "01.1", "Brinquedos"),
        (3, "01.11-3", "Piões e bonecos"),
        (4, "0111-3/01", "Piões"),
        (4, "0111-3/02", "Bonecos"),
        (0, "B", "LOJAS"),
        (1, "11", "DE RUA"),
        (2, "11.1", "Bancas"),
        (3, "11.13-5", "Bancas de flores"),
        (3, "11.14-7", "Bancas de frutas"),
    ]
]
CNAE_PARENTS = {"A": None, "01": "A", "01.1": "01", "01.11-3": "01.1", "0111-3/01": "01.11-3", "0111-3/02": "01.11-3"}
CNAE_PARENTS |= {"B": None, "11": "B", "11.1": "11", "11.13-5": "11.1", "11.14-7": "11.1"}
TARIFF = [
    ("9901", 0, "Kites:"),
    ("", 1, "Of paper:"),
    ("9901.11.00", 2, "With a tail"),
    ("", 3, "Red:"),
    ("", 4, "Small:"),
    ("9901.11.00.10", 5, "Boxed"),
    ("9901.19.00", 2, "Other"),
    ("9901.20.00.00", 1, "Of <i>silk</i>"),
]
GOOGLE = "# Version: 2020\n1 - Toys\n27 - Toys > Kites\n12 - Toys > Kites > Tails\n5 - Toys > Cards, Dice\n2 - Hats\n"
SHOP = [
    ("1", None, "Toys"),
    ("27", "1", "Kites"),
    ("12", "27", "Tails"),
    ("5", "1", "Cards, Dice"),
    ("2", None, "Hats"),
]
SHOPIFY = "# Shop\n# Format: {GID} : {Name} > ...\n\n"
SHOPIFY += "gid://shop/Category/tg   : Toys\ngid://shop/Category/tg-1 : Toys > Kites\n"
ISIC = "Code,Description\nA,Growing\n01,Crops\n011,Beans\n0111,Red beans\n02,Woods\nB,Digging\n05,Sand\n"


@pytest.fixture
def read(tmp_path):
    """Reads a text, the rows of one sheet, or several sheets by name."""

    def read(content, name="tree.csv", after="", beside=(), **options):
        path = tmp_path / (name if isinstance(content, str) else "tree.xlsx")
        if isinstance(content, str):
            path.write_text(content, "utf-8")
        else:
            book = openpyxl.Workbook(write_only=True)
            for title, lines in (content if isinstance(content, dict) else {"Sheet": content}).items():
                sheet = book.create_sheet(title)
                for line in lines:
                    sheet.append(line)
            book.save(path)
        return Taxonomy.read(f"{path}{after}", ReadOptions(**options), beside)

    return read


def rows(tree):
    return [tuple(row.values()) for row in tree.to_table().to_pylist()]


def parents(tree):
    return {code: parent for code, parent, _ in rows(tree)}


def resolved(tree, *labels):
    return [tree.codes[node].as_py() if node >= 0 else None for node in tree.resolve(pa.array(labels))]


def listing(codes):
    return "code,name\n" + "".join(f"{code},Item\n" for code in codes.split())


def test_cpv(read):
    tree = read(CPV)
    assert rows(tree) == [
        ("03000000-4", None, "Toys"),
        ("03100000-5", "03000000-4", "Outdoor toys"),
        ("03110000-8", "03100000-5", "Kites"),
        ("03111100-8", "03110000-8", "Box kites"),
        ("30000000-2", None, "Hats"),
        ("31000000-3", None, "Boats"),
    ]
    forms = ["03110000", "3110000", "3110000.0", "031100008", "3110000-8", "0311", "Pipas", "03110000 - Kites"]
    assert resolved(tree, *forms) == ["03110000-8"] * len(forms)
    assert resolved(tree, "3000000", "30", "03110000-1", "03120000") == ["03000000-4", "30000000-2", None, None]


@pytest.mark.parametrize("zero", ["0", ""])
def test_cpv_without_check_digits(read, zero):
    tree = read(listing(f"{zero}3000000 {zero}3100000 {zero}3110000 30000000 31000000 31100000"))
    assert sorted(tree.levels) == [1, 1, 1, 2, 2, 3]
    assert resolved(tree, "03110000-8", "311") == [f"{zero}3110000", "31100000"]


def test_naics(read):
    tree = read(NAICS)
    assert rows(tree) == [
        ("15", None, "Growing"),
        ("151", "15", "Orchards"),
        ("1511", "151", "Plum Orchards (except Wild)"),
        ("63-65", None, "Making"),
        ("631", "63-65", "Making Toys"),
        ("651", "63-65", "Making IT"),
    ]
    assert resolved(tree, "63", "64", "63–65", "63-65 Making", "66") == [*["63-65"] * 4, None]


@pytest.mark.parametrize(
    "head",
    [
        [["Estrutura"], [], ["Códigos", None, None, None, None, "Denominação"], CNAE_HEAD],
        [["Estrutura"], [*CNAE_HEAD, "Denominação"]],
    ],
)
@pytest.mark.parametrize("paged", [False, True])
def test_cnae(read, head, paged):
    page_break = [[*[None] * 5, "(continua)"], ["2.2 - Estrutura"], ["(continuação)"], *head[1:]] if paged else []
    tree = read([*head, *CNAE_ROWS[:5], *page_break, *CNAE_ROWS[5:], ["Fonte: inventada em 2020."]])
    assert parents(tree) == CNAE_PARENTS
    assert tree.names.to_pylist() == [row[-1] for row in CNAE_ROWS]


def test_cnae_as_a_list_and_as_nested_records(read):
    names = {next(filter(None, row)): row[-1] for row in CNAE_ROWS}
    assert parents(read([["Código", "Descrição"], *names.items()])) == CNAE_PARENTS

    def record(code):
        above = CNAE_PARENTS[code]
        return {"id": code, "descricao": names[code], "notas": []} | ({"grupo": record(above)} if above else {})

    leaves = [record(code) for code in names if code not in CNAE_PARENTS.values()]
    assert parents(read(json.dumps(leaves), "tree.json")) == CNAE_PARENTS


def test_cnae_labels(read):
    tree = read([[*CNAE_HEAD, "Denominação"], *CNAE_ROWS])
    assert resolved(tree, "0111301", "111301", "01.11-3-01", "0111-3/01 - Piões") == ["0111-3/01"] * 4
    assert resolved(tree, "01113", "0111-3", "01.11", "0111") == ["01.11-3"] * 4
    assert resolved(tree, "1113", "1114") == ["11.13-5", "11.14-7"]
    assert resolved(tree, "1113", "11135", "11147") == ["01.11-3", "11.13-5", "11.14-7"]


@pytest.mark.parametrize("form", ["csv", "json", "dashes"])
def test_a_tariff_with_captions(read, form):
    if form == "json":
        records = [
            {"htsno": c, "indent": str(i), "description": d, "superior": None if c else "true"} for c, i, d in TARIFF
        ]
        tree = read(json.dumps([record | {"units": ["No."], "general": "Free"} for record in records]), "tree.json")
    elif form == "csv":
        lines = "".join(f'"{code}","{indent}","{name}","","Free"\n' for code, indent, name in TARIFF)
        tree = read(f"HTS Number,Indent,Description,Unit of Quantity,Column 2 Rate of Duty\n{lines}")
    else:
        tree = read([["Code", "Description"], *([code, "– " * indent + name] for code, indent, name in TARIFF)])
    assert rows(tree) == [
        ("9901", None, "Kites"),
        ("9901.11.00", "9901", "Of paper: With a tail"),
        ("9901.11.00.10", "9901.11.00", "Red: Small: Boxed"),
        ("9901.19.00", "9901", "Of paper: Other"),
        ("9901.20.00.00", "9901", "Of silk"),
    ]
    assert resolved(tree, "9901110010", "9901.11.0010", "99011900") == [*["9901.11.00.10"] * 2, "9901.19.00"]


def test_a_tariff_with_real_numbers_gets_the_index(read):
    lines = [("6401", 0), ("6401.10.00.00", 1), ("", 1), ("6401.92", 2), ("6401.92.30.00", 3), ("6401.99", 2)]
    lines += [("6402", 0), ("", 1), ("6402.12.00.00", 2), ("6402.19", 2), ("6402.20.00.00", 1)]
    tree = read("HTS Number,Indent,Description\n" + "".join(f"{code},{indent},Boots\n" for code, indent in lines))
    assert parents(tree)["6401923000"] == "640192"
    assert resolved(tree, "6401.10", "6401.92.3000") == ["6401100000", "6401923000"]
    assert "galocha" in tree.everyday_names()["text"].to_pylist()


def test_depths_place_codes_that_do_not_nest(read):
    assert rows(
        read([["id", "level", "name"], *([c, d, n] for (c, _, n), d in zip(SHOP, (1, 2, 3, 2, 1), strict=True))])
    ) == rows(read(GOOGLE, "tree.txt"))


def test_google(read):
    paths = [line.split(" - ") for line in GOOGLE.splitlines()[1:]]
    workbook = [[int(code), *path.split(" > ")] for code, path in paths]
    trees = [
        read(GOOGLE, "tree.txt"),
        read(GOOGLE.replace("\n", "\r\n").replace(" >", "\xa0>"), "tree.txt"),
        read(workbook),
    ]
    trees += [read([["category_id", "category"], *paths]), read([["id", "level 1", "level 2", "level 3"], *workbook])]
    for tree in trees:
        assert sorted(rows(tree)) == sorted(SHOP)
    assert resolved(trees[0], "27", "toys>kites", "27 - Toys > Kites", "5 - Toys > Kites") == ["27", "27", "27", None]
    without_codes = read("# Version\n" + "\n".join(path for _, path in paths), "tree.txt")
    assert parents(without_codes) == {
        "Toys": None,
        "Kites": "Toys",
        "Tails": "Kites",
        "Cards, Dice": "Toys",
        "Hats": None,
    }


def test_shopify(read):
    expected = [
        ("gid://shop/Category/tg", None, "Toys"),
        ("gid://shop/Category/tg-1", "gid://shop/Category/tg", "Kites"),
    ]
    categories = [
        {"id": c, "level": 0, "name": n, "full_name": n, "parent_id": p, "children": []} for c, p, n in expected
    ]
    document = {"version": "1", "verticals": [{"name": "Toys", "prefix": "tg", "categories": categories}]}
    assert rows(read(json.dumps(document), "tree.json")) == expected
    tree = read(SHOPIFY, "tree.txt")
    assert rows(tree) == expected
    assert resolved(tree, "tg-1", "Toys > Kites", "tg-2") == [*["gid://shop/Category/tg-1"] * 2, None]


def test_records_with_children(read):
    document = [{"code": "x", "name": "Toys", "children": [{"code": "k", "name": "Kites"}]}]
    assert rows(read(json.dumps(document), "tree.json")) == [("x", None, "Toys"), ("k", "x", "Kites")]


def test_isic_and_nace_sections(read):
    tree = read(ISIC)
    assert parents(tree) == {"A": None, "01": "A", "011": "01", "0111": "011", "02": "A", "B": None, "05": "B"}
    assert resolved(tree, "A0111", "A 01.11", "B0111") == ["0111", "0111", None]


def test_unspsc(read):
    head = [f"{level}{part}" for level in ("Segment", "Family", "Class") for part in ("", " Title", " Definition")]
    path = [44000000, "Desks", "Things", 44100000, "Trays", "Flat things", 44101500, "Wire trays", "Of wire"]
    lines = [["Codeset"], [], ["Version", "Key", *head], *(["v1", width, *path[:width]] for width in (3, 6, 9))]
    tree = read(lines)
    assert rows(tree) == [
        ("44000000", None, "Desks"),
        ("44100000", "44000000", "Trays"),
        ("44101500", "44100000", "Wire trays"),
    ]
    assert resolved(tree, "44", "4410", "44.10.15.00") == tree.codes.to_pylist()


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("44000000 44100000 44101500 44101510 44101511 44110000", {"44110000": "44000000", "44101511": "44101500"}),
        ("1000 1100 1110 1111 2000 2100", {"1100": "1000", "1111": "1110", "2100": "2000"}),
        ("01 01-02 01-03 02 02-01", {"01-02": "01", "02": None}),
        (" ".join(map(str, range(1000, 1200))), {"1001": None}),
        ("4244 42441 42448 42449 424410 424480", {"42441": "4244", "424410": "42441"}),
        ("111110 111120 111191 111199 111211", {"111191": None}),
    ],
)
def test_padded_codes_and_their_look_alikes(read, codes, expected):
    assert parents(read(listing(codes))).items() >= expected.items()


@pytest.mark.parametrize("text", [CPV, ISIC])
def test_a_stray_row_does_not_change_the_tree(read, text):
    expected = parents(read(text))
    assert parents(read(f"{text}-----\nTotal\n")) == expected
    assert parents(read(f"{text}NA,Unknown\n")) == expected | {"NA": None}


@pytest.mark.parametrize("heading", ["Denominação", None])
def test_a_staircase_from_right_to_left(read, heading):
    tree = read([row[::-1] for row in [[*CNAE_HEAD, heading], *CNAE_ROWS]])
    assert (parents(tree), tree.names[0].as_py()) == (CNAE_PARENTS, "OFICINAS")


def test_lists_with_no_heading_row(read):
    expected = [("01", None, "Toys"), ("011", "01", "Kites")]
    assert rows(read('"01";"Toys"\n"011";"Kites"\n')) == rows(read("01 - Toys\n011 - Kites\n", "tree.txt")) == expected


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (listing("15 151 152 1511 631 641 651"), "tree.csv", r"line 6: the codes seem to nest.*'631'"),
        (listing("17000000-4 17100000-5 17110000-8 17120000-1 1720000O-6 17300000-1"), "tree.csv", "seem to nest"),
        (listing("1 8 9 10 101 102 801 901 1001"), "tree.csv", "seem to nest"),
        (listing("1700/A 1710/K 1711/B 1720/C"), "tree.csv", "seem to nest"),
        (listing("01 011 05 10 35 36 A B C D E"), "tree.csv", "line 8: .*look like sections"),
        ("id,level,name\n7,1,Toys\n3,1,Hats\n9,2,Kites\n", "tree.csv", "sorted by level"),
        ("1 - Toys\n2 - Hats > Caps\n", "tree.txt", "line 2: the parent 'Hats' has no row"),
        ("1 - Toys\n2 - Toys > Kites\nToys > Tops\n", "tree.txt", "line 3: this line has no code"),
        ("Seção,Divisão,Nome\nA,,Toys\n,01,Kites\n,,Tops\n", "tree.csv", "line 4: 'Tops' has no code"),
        ("Code 2003,Name 2003,Code 2007,Name 2007\n1,a,2,b\n", "tree.csv", "'Code 2003', 'Code 2007'. Which edition"),
    ],
)
def test_a_tree_that_cannot_be_told_stops_the_run(read, text, name, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_sheets(read, tmp_path):
    old = [["Code 2003", "Beschreibung 2003", "Code 2007", "Beschreibung 2007"], ["1", "Alt", "7", "Neu"]]
    new = [["Code 2007", "Beschreibung 2007"], ["7", "Neu"]]
    book, expected = {"old->new": old, "new": new}, [("7", None, "Neu")]
    with pytest.raises(InputError, match=r"'old->new', 'new'. Which list or edition.*tree.xlsx#new"):
        read(book)
    assert rows(read(book, sheet="new")) == rows(read(book, after="#new")) == expected
    assert rows(read({"Cover": [["Read me"], ["Invented"]], "new": new})) == expected
    assert files_of(["hs", f"{tmp_path}/tree.xlsx#new"]) == [tmp_path / "tree.xlsx"]
    (tmp_path / "items.csv").write_text("text,label\nkite,7\n")
    assert rows(read(book, sheet="new", beside=[tmp_path / "items.csv", None])) == expected
    assert rows(read(book, after="#new", sheet="old->new", beside=[tmp_path / "tree.xlsx"])) == expected
    assert rows(read(new, sheet="Items", beside=[[tmp_path / "tree.xlsx"]])) == expected
