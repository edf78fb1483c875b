"""Delimited files as people save them give the same rows as a clean one, or a message with the line."""

import gzip
import io
import unicodedata
import zipfile

import pytest

from sortal.errors import InputError
from sortal.tables import ReadOptions, codes_of, decoding, open_table, raw_rows, texts_of, unpacking

CLEAN = "descrição,label\nAçúcar cristal,1701\nCafé,0901\n"
ROWS = [("Açúcar cristal", "1701"), ("Café", "0901")]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="items.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def pairs(data, **options):
    source = open_table(data, ["text", "label"], ReadOptions(**options))
    table = source.read()
    assert source.rows == len(table)
    texts = texts_of(table, source.text_columns()).to_pylist()
    return list(zip(texts, codes_of(table[source.column("label")]).to_pylist(), strict=True))


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return data.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed header": CLEAN.replace("descrição", unicodedata.normalize("NFD", "descrição")),
    "header case and spaces": CLEAN.replace("descrição,label", " DESCRICAO DO ITEM , Label "),
    "titles": "Compras, 2024\nFonte: almoxarifado\n\n" + CLEAN,
    "padded titles": "Compras;\n;\n" + CLEAN.replace(",", ";"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "lines of spaces": CLEAN.replace("\n", "\n  \n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in rows": CLEAN.replace("1\n", "1,,\n"),
    "repeated header": CLEAN.replace("Café", "\nDESCRIÇÃO,LABEL\nCafé"),
    "padded with NULs": (CLEAN.replace("1701", "1701" + "\0" * 30) + "\0" * 50).encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "zip": zipped(items_csv=CLEAN, readme_txt="notes"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_like_the_clean_file(saved, form):
    assert pairs(saved(FORMS[form])) == ROWS


def test_first_accent_after_50_mb(saved):
    filler = (b"x" * 997 + b",1\n") * 51_000
    source = open_table(saved(b"text,label\n" + filler + "pão,2\n".encode("cp1252")))
    *_, last = source.batches(["text"])
    assert (source.rows, last["text"][-1].as_py()) == (51_001, "pão")


def test_other_code_pages_take_an_option(saved):
    assert pairs(saved(CLEAN.encode("cp850")), encoding="cp850") == ROWS
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        pairs(saved(CLEAN), encoding="klingon")


def test_mixed_encodings_name_the_line(saved):
    with pytest.raises(InputError, match="line 4: the text is not valid utf-8"):
        pairs(saved(CLEAN.encode() + "pão,2\n".encode("cp1252")))


@pytest.mark.parametrize("later", [1, 30])
def test_a_stray_first_accent_does_not_garble_a_utf8_file(saved, later):
    with pytest.raises(InputError, match="line 2: the text is not valid utf-8"):
        pairs(saved("text,label\npão,2\n".encode("cp1252") + "café,1\n".encode() * later))


def test_a_windows_line_that_happens_to_be_valid_utf8_does_not_decide(saved):
    rows = pairs(saved("text,label\nCAFÉ”,1\npão,2\naçúcar,3\n".encode("cp1252")))
    assert [text for text, _ in rows] == ["CAFÉ”", "pão", "açúcar"]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('TUBO 3/4" PVC', 'TUBO 3/4" PVC'),
        ('"TUBO 3/4"" PVC"', 'TUBO 3/4" PVC'),
        ('"Bic" azul', '"Bic" azul'),
        ('"two\r\nlines, one row"', "two\r\nlines, one row"),
        ("a\0b", "a\0b"),
        *((word, word) for word in ("NA", "null", "None")),
    ],
)
def test_awkward_cells_stay_as_they_are(saved, cell, text):
    assert pairs(saved(f"text,label\n{cell},NA\n{cell},null\nend,None\n")) == [
        (text, "NA"),
        (text, "null"),
        ("end", "None"),
    ]


@pytest.mark.parametrize("later", ["pen,3\n", 'TUBO 1/2" PVC,3\n', '"pen",3\n', ""])
@pytest.mark.parametrize("block", [5, 1 << 20])
def test_a_quote_that_is_never_closed_names_its_line(saved, monkeypatch, later, block):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    with pytest.raises(InputError, match="line 5: a cell opens with a quote that is never closed"):
        pairs(saved(f'Title\r\ntext,label\r\n"a\r\nb",1\r\n"open,2\r\n{later}'))


@pytest.mark.parametrize(
    "content",
    [
        'text;amount\n"Bic azul;10,00\nmilk;20,00\nTUBO PVC 3/4";40,00\ngloves;5,00\n',
        'text,label\n"Bic azul,pens\nmonitor 24",screens\n',
        'n,text,amount\n1,"Bic azul,10.00\n\nLOT 2\n2,TUBO 1/2",5.00\n',
        'amount;text\n10,00;"Bic azul\n40,00;TUBO 3/4"\n',
        'text;unit;amount\nmilk;";10\ntea;";20\n',
        'text\n"Bic azul\nmilk\nTUBO 3/4"\n',
    ],
)
def test_two_stray_quotes_do_not_join_rows(saved, content):
    with pytest.raises(InputError, match="line 2: a quote opens a cell that runs to line"):
        open_table(saved(content), ["text"]).read()


@pytest.mark.parametrize(
    "text", ["LUVA 7,5\nCAIXA COM 100", "caneta, azul\ncaixa com 12", "CANETA,AZUL\nPONTA FINA", "a;\nb;\nc 2"]
)
@pytest.mark.parametrize("delimiter", ",;")
def test_real_cells_of_several_lines_are_read(saved, text, delimiter):
    assert pairs(saved(f'text{delimiter}label\n"{text}"{delimiter}4015\n')) == [(text, "4015")]


def test_a_cell_of_many_lines_is_held_to_the_limit(saved):
    with pytest.raises(InputError, match="line 2: the row is longer than the limit"):
        pairs(saved(b'text,label\n"' + (b"x" * 9999 + b"\n") * 1750 + b'",1\n'))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Descrição;Valor\nleite;10,00\n\nDescrição;Qtd;Valor\nluva;1;5,00\n", "line 2 looks like an item"),
        ("leite;10,00\nDescrição;Valor\nluva;5,00\n", "line 1 looks like an item"),
        ("Descrição;Valor\nleite;10,00\n\nDescrição;Valor;Obs\nluva;5,00;x\n", "line 4 starts a table with other"),
        ("Descrição;Qtd;Valor\nleite;1;10,00\nDescrição;Valor;Qtd\nluva;5,00;1\n", "line 3 starts a table with other"),
    ],
)
def test_sections_with_other_columns_are_refused(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        open_table(saved(content), ["text"]).read()


def test_a_run_says_once_what_it_took_and_passed_over(saved, caplog):
    caplog.set_level("INFO", "sortal")
    path = saved("Compras\n\n" + CLEAN + "\n" + CLEAN)
    source = open_table(path, ["text"])
    for _ in range(2):
        source.text_columns(label="label"), source.read()
    assert caplog.messages == [
        f"{path}: took 'descrição' as the text, 'label' as the label.",
        f"{path}: passed over 4 lines (1 above the header, 2 blank, 1 repeating the header).",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "Nº 5", "£5", "AÇÃO", "pó\0\0\0\0\0\0"])
def test_the_shortest_files_have_their_encoding_found(saved, text, encoding):
    assert pairs(saved(f"text,label\n{text},1".encode(encoding))) == [(text, "1")]


def test_short_rows_are_filled_and_long_ones_refused(saved):
    assert pairs(saved("text,label\npen\nink,2\n")) == [("pen", None), ("ink", "2")]
    with pytest.raises(InputError, match="line 3: the row has 3 cells, but the header has 2"):
        pairs(saved("text,label\npen,1\nluva 7,5,2\n"))


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\nluva 7,5\n"a, b"\n""\nproduto, novo\nx\n', ["luva 7,5", "a, b", "", "produto, novo", "x"]),
        ("compras\npen\nproduto\nink\n", ["pen", "produto", "ink"]),
        ("Objeto:;Limpeza\nÓrgão:;Escola\nn;descrição\n1;sabão\n", ["sabão"]),
        ("Produto\nn,descrição\n1,sabão\n", ["sabão"]),
        ("text;tipo\nsabão;Produto\npintura;Serviço\n", ["sabão", "pintura"]),
        ("Pregão;12\nn;descrição;valor\n1;sabão;2\n", ["sabão"]),
        ("text\npen\n  \nink\n", ["pen", "ink"]),
        ("text\n", []),
    ],
)
def test_titles_and_cells_are_not_taken_for_the_header(saved, content, texts):
    source = open_table(saved(content), ["text"])
    assert source.read()[source.column("text")].to_pylist() == texts


def test_unknown_names_are_listed_with_the_option(saved):
    source = open_table(saved("Report\nfoo;bar\npen;Produto\nink;Produto\n"), ["text"])
    with pytest.raises(InputError, match=r"no text column. Its columns are 'foo', 'bar'.*`text=`"):
        source.column("text")
    assert (source.column("text", " FOO"), source.find("label")) == ("foo", None)
    with pytest.raises(InputError, match=r"no column 'buyer'.*`group=`"):
        source.find("group", "buyer")


def test_two_text_columns_are_ambiguous(saved):
    with pytest.raises(InputError, match="2 columns called 'text'"):
        open_table(saved("text,text\na,b\n")).column("text")


def test_where_counts_titles_empty_rows_and_line_breaks(saved, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 9)
    path = saved('Title\n\ntext,label\n"a\nb",1\n\n,\nc,2\n')
    source = open_table(path, ["text"])
    assert [source.where(0), source.where(1)] == [f"{path}, line 4", f"{path}, line 8"]


def test_files_and_folders_are_united_by_name(saved, tmp_path):
    first, second = saved(CLEAN, "a.csv"), saved("LABEL;Descrição;extra\n4802;Papel;x\n", "b.csv")
    saved("notes", "readme.txt")
    saved("junk", "~$a.xlsx")
    assert pairs([first, second]) == pairs(tmp_path) == [*ROWS, ("Papel", "4802")]
    source = open_table(tmp_path)
    assert source.read()["extra"].to_pylist() == [None, None, "x"]
    assert (source.paths, source.where(2)) == ([first, second], f"{second}, line 2")
    with pytest.raises(InputError, match=r"c\.csv has no column 'descrição'"):
        pairs([first, saved("item,label\npen,1\n", "c.csv")])


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("cp1252"))))
    source = open_table("-")
    assert pairs(source) == pairs(source) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"\xef\xbb\xbf", "is empty"),
        (b"%PDF-1.7", "not a table"),
        ("text\npen\n".encode("utf-16-le"), "utf-16-le"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (zipped(items_csv=CLEAN)[:-30], "cut short"),
        (zipped(a_pdf="", b_pdf=""), "holds no CSV"),
        (b"text\n" + b"x" * (17 << 20) + b"\n", "line 2: the row is longer than the limit"),
        (b"text" + b",a" * 20_000, "20,001 columns"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_names_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        open_table(saved(content), ["text"]).read()


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(items_csv=data)])
def test_unpacked_size_is_limited(saved, monkeypatch, pack):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        open_table(saved(pack(b"a" * 2_000_000)))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file .*absent\.csv"):
        open_table(tmp_path / "absent.csv")


def test_raw_rows_keep_titles_and_blank_headings(saved):
    rows = raw_rows(saved("List\n\nGroup;;Class\n1;Food;11\n2;Ink;21\n"))
    assert rows == [["List", "", ""], ["Group", "", "Class"], ["1", "Food", "11"], ["2", "Ink", "21"]]


def test_official_list_reads_alike_as_csv_and_xlsx(shared):
    text, sheet = (raw_rows(shared / "official" / name) for name in ("catser.csv", "catser.xlsx"))
    assert len(text) == len(sheet) > 2000
    assert text[:8] == sheet[:8]
