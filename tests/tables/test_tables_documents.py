"""NF-e invoices and OCDS releases give one row for each item, and count no purchase twice."""

import datetime
import gzip
import json
import logging
import zipfile

import pytest
from typer.testing import CliRunner

from sortal.cli import app
from sortal.errors import InputError
from sortal.tables import open_table

NAMESPACE = ' xmlns="http://www.portalfiscal.inf.br/nfe"'


@pytest.fixture
def said(caplog):
    log = logging.getLogger("sortal")
    log.addHandler(caplog.handler)
    with caplog.at_level(logging.INFO, "sortal"):
        yield caplog
    log.removeHandler(caplog.handler)


def cells(path, *columns):
    return [tuple(row.values()) for row in open_table(path).read(columns).to_pylist()]


def report(path, tmp_path):
    return CliRunner().invoke(app, ["report", str(path), "-o", str(tmp_path / "r.html")], catch_exceptions=False).stderr


def invoice(key, value="15.00", reply="100", header="", extra=""):
    signed = f"""<NFe{NAMESPACE}><infNFe Id="NFe{key:044}" versao="4.00">
        <ide><nNF>{key}</nNF><dhEmi>2025-01-31T23:30:00-03:00</dhEmi>{header}</ide>
        <emit><CNPJ>01000000000100</CNPJ><xNome>Papelaria</xNome></emit>
        <dest><CNPJ>02000000000100</CNPJ><xNome>Município</xNome></dest>
        <det nItem="1"><prod><cEAN>SEM GTIN</cEAN><xProd>PÃO &amp; LEITE</xProd><NCM>04011010</NCM><uCom>CX</uCom>
        <qCom>1.125</qCom><vUnCom>13.333</vUnCom><vProd>{value}</vProd>{extra}</prod></det>
        <total><ICMSTot><vProd>{value}</vProd></ICMSTot></total></infNFe></NFe>"""
    protocol = f"<protNFe><infProt><chNFe>{key:044}</chNFe><cStat>{reply}</cStat></infProt></protNFe>"
    return f"<nfeProc{NAMESPACE}>{signed}{protocol}</nfeProc>" if reply else signed


def event(key, kind, reply="135"):
    fields = f"<chNFe>{key:044}</chNFe><tpEvento>{kind}</tpEvento>"
    answer = f"<retEvento><infEvento><cStat>{reply}</cStat>{fields}</infEvento></retEvento>"
    return f"<procEventoNFe{NAMESPACE}><evento><infEvento>{fields}</infEvento></evento>{answer}</procEventoNFe>"


DECLARED = '<?xml version="1.0" encoding="UTF-8"?>' + invoice(1)


@pytest.mark.parametrize(
    "content",
    [
        invoice(1, reply="").encode(),
        invoice(1).replace(NAMESPACE, "").encode(),
        invoice(1).replace("</", "\0").replace("<", "<n:").replace("\0", "</n:").replace("xmlns", "xmlns:n").encode(),
        *(DECLARED.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        f"\r\n{DECLARED}".encode(),
        gzip.compress(DECLARED.encode()),
    ],
    ids=range(8),
)
def test_an_invoice_however_it_was_saved(tmp_path, content):
    (tmp_path / "a.xml").write_bytes(content)
    source = open_table(tmp_path / "a.xml")
    roles = ("text", "label", "quantity", "unit", "unit_price", "amount", "buyer", "date")
    assert cells(source, *map(source.column, roles)) == [
        ("PÃO & LEITE", "04011010", 1.125, "CX", 13.333, 15.0, "Município", datetime.date(2025, 1, 31))
    ]


@pytest.mark.parametrize("packed", [False, True])
def test_copies_events_and_strangers_among_invoices(tmp_path, packed, said):
    files = [
        *(invoice(1), invoice(1, reply=""), invoice(1, "99.00", reply=""), event(1, 110110)),
        *(event(2, 110111), invoice(2, "200.00")),
        *(invoice(3, "1000.00"), event(3, 110111, reply="501")),
        *(invoice(4, reply="101"), invoice(5, reply="302"), invoice(6), event(6, 210240)),
        invoice(7, "5.00", header="<tpNF>0</tpNF><finNFe>4</finNFe>"),
        f"<resNFe{NAMESPACE}><chNFe>{8:044}</chNFe><vNF>9.00</vNF></resNFe>",
        "<CompNfse><ValorServicos>7</ValorServicos></CompNfse>",
    ]
    (path := tmp_path / "d").mkdir()
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        for number, content in enumerate(files):
            (path / f"{number:02}.XML").write_text(content, encoding="utf-8")
            archive.writestr(f"2025/{number:02}.xml", content)
    path = tmp_path / "d.zip" if packed else path
    assert cells(path, "number", "status", "amount") == [
        *(("1", "authorised", 15), ("2", "cancelled", 200), ("3", "authorised", 1000), ("4", "cancelled", 15)),
        *(("5", "void", 15), ("6", "void", 15), ("7", "return", -5)),
    ]
    for words in ("invoices, passed over: 2", "add no rows: 5", "not NF-e or OCDS: '14."):
        assert words in said.text
    assert "1,010.00" in report(path, tmp_path)


def test_discounts_and_a_buyer_that_issues_the_invoice(tmp_path):
    content = invoice(1, header="<tpNF>0</tpNF>", extra="<vFrete>0.10</vFrete><vDesc>2.00</vDesc>")
    (tmp_path / "a.xml").write_text(content, encoding="utf-8")
    assert cells(tmp_path / "a.xml", "amount", "charged_amount", "buyer", "gtin") == [(15, 13.1, "Papelaria", None)]


def test_a_consumers_invoice_may_name_no_buyer(tmp_path):
    (tmp_path / "a.xml").write_text("<NFe><infNFe><det><prod><xProd>CANETA</xProd></prod></det></infNFe></NFe>")
    assert cells(tmp_path / "a.xml", "description", "buyer", "amount") == [("CANETA", None, None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (invoice(1)[:400], "cannot be read as XML"),
        ('<!DOCTYPE NFe [<!ENTITY e "15.00">]>' + invoice(1, "&e;"), "DOCTYPE"),
        (invoice(1, "15,00"), "vProd is '15,00'"),
        (event(1, 110111), "no items"),
        ("<order/>", "not a table"),
    ],
    ids=range(5),
)
def test_xml_that_is_refused(tmp_path, content, cause):
    (tmp_path / "a.xml").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"a.xml.*{cause}"):
        open_table(tmp_path / "a.xml")


def item(number, text, price=None, quantity=2):
    unit = {"name": "box"} | ({"value": {"amount": price, "currency": "BRL"}} if price else {})
    return {"id": number, "description": text, "quantity": quantity, "unit": unit, "classification": {"id": "03"}}


def release(day, **sections):
    return sections | {"date": f"2025-01-{day:02}T00:00:00Z", "buyer": {"name": "Town"}, "ocid": "ocds-x-1"}


TENDER = {"items": [item("1", "Pens", 10), item("2", "Chairs", 100), item("3", "Desks", 500)]}
AWARDS = [{"id": "a", "items": [item("1", "Pens", 9)]}, {"id": "b", "items": [item("1", "Chairs", 90)]}]
CONTRACTS = [{"id": "c", "awardID": "a", "dateSigned": "2025-02-01", "items": [{"id": "1", "quantity": 3}]}]
RELEASES = [release(3, contracts=CONTRACTS), release(1, tender=TENDER), release(2, tender=TENDER, awards=AWARDS)]
COMPILED = release(3, tender=TENDER, awards=AWARDS, contracts=CONTRACTS)
RECORD = {"releases": RELEASES, "compiledRelease": COMPILED, "ocid": "ocds-x-1"}
LINKED = {"ocid": "ocds-x-1", "releases": [{"url": "1.json"}], "compiledRelease": COMPILED}


@pytest.mark.parametrize(
    "documents",
    [
        [{"version": "1.1", "releases": RELEASES}],
        [{"records": [RECORD]}],
        [{"records": [LINKED]}],
        [{"records": [{"ocid": "ocds-x-1", "releases": RELEASES}]}],
        [{"releases": [one]} for one in RELEASES],
        [RELEASES],
        RELEASES * 2,
        [LINKED],
        [COMPILED],
    ],
)
@pytest.mark.parametrize(("name", "indent", "encoding"), [("a.json", 2, "utf-8-sig"), ("a.jsonl", None, "utf-8")])
def test_each_item_counts_once_at_its_latest_stage(tmp_path, documents, name, indent, encoding):
    (tmp_path / name).write_text("\n".join(json.dumps(one, indent=indent) for one in documents), encoding=encoding)
    assert cells(tmp_path / name, "description", "code", "stage", "quantity", "amount", "buyer", "status") == [
        ("Pens", "03", "contract", 3, 27, "Town", None),
        ("Chairs", "03", "award", 2, 180, "Town", None),
        ("Desks", "03", "tender", 2, None, "Town", "not awarded"),
    ]


def test_releases_in_several_files_are_merged(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/about.json").write_text('{"publisher": "Town"}')
    for number, one in enumerate(RELEASES):
        (tmp_path / f"d/{number}.json").write_text(json.dumps({"releases": [one]}))
    assert "207.00" in report(tmp_path / "d", tmp_path)


ONE = {"items": [item("1", "Pens", 10)]}
WON = {"id": "a", "items": [item("9", "Blue pens", 9)]}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({"awards": [WON]}, [("Blue pens", 18, None)]),
        (
            {"awards": [WON | {"id": "z", "status": "cancelled"}, WON]},
            [("Blue pens", 18, "cancelled"), ("Blue pens", 18, None)],
        ),
        (
            {"awards": [WON], "contracts": [{"id": "c", "items": [item("5", "Pens, blue", 8)]}]},
            [("Pens, blue", 16, None)],
        ),
        ({"awards": [WON], "contracts": [{"id": "c", "awardID": "a"}]}, [("Blue pens", 18, None)]),
        ({"awards": [{"id": "a", "value": {"amount": 17}}]}, [("Pens", 17, None)]),
        ({"awards": [{"id": "a", "value": {"amount": 17}, "items": [{"id": 1}]}]}, [("Pens", 17, None)]),
        ({"tender": {"items": [{"id": "2", "description": ""}]}}, [("Pens", 20, None), (None, None, None)]),
        ({"tender": {"status": "unsuccessful"}}, [("Pens", 20, "failed")]),
        (
            {"tender": {"items": [dict.fromkeys(item("", "")) | {"id": "1"}, item("2", "Ink", 0.1, 3)]}},
            [("Ink", 0.3, None)],
        ),
    ],
)
def test_what_a_later_release_does_to_a_tender(tmp_path, later, expected):
    (tmp_path / "a.json").write_text(json.dumps({"releases": [release(2, **later), release(1, tender=ONE)]}))
    assert cells(tmp_path / "a.json", "description", "amount", "status") == expected


def test_an_award_that_numbers_its_own_items_takes_nothing_from_another_item(tmp_path):
    award = {"id": "a", "items": [{"id": "1", "description": "Office desk"}]}
    (tmp_path / "a.json").write_text(json.dumps(release(1, tender=TENDER, awards=[award])))
    assert cells(tmp_path / "a.json", "description", "code", "quantity") == [("Office desk", None, None)]


def test_a_flat_table_with_an_ocid_is_a_table(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"ocid": "x", "tender": "7", "text": "pen"}\n' * 2)
    assert cells(tmp_path / "a.jsonl", "ocid", "text") == [("x", "pen")] * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"releases": RELEASES})[:-40], "cut short"),
        (json.dumps({"records": [{"ocid": "x", "releases": [{"url": "1.json"}]}]}), "lists no items"),
        (json.dumps(release(1, tender={"items": [item("1", "Pens", "1,5")]})), "ocds-x-1.*'1,5'"),
    ],
    ids=range(3),
)
def test_ocds_that_is_refused(tmp_path, content, cause):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        open_table(tmp_path / "a.json")
