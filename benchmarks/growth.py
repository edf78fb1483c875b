"""Whole commands at a usual size and at ten times that: `python -m benchmarks.growth [NAME...]`.

The rows are towns' items, each made distinct, and the model is `hs`. The invoices and the OCDS package are made up.
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa

import sortal
from benchmarks.common import DATA, command, markdown
from benchmarks.paths import towns
from sortal.tables import write_table

SIZES = 30_000, 300_000
ITEMS = 5  # Of each invoice or process.


def write_invoices(path, count):
    items = "".join(
        f'<det nItem="{n}"><prod><cProd>{n}</cProd><xProd>CANETA ESFEROGRÁFICA AZUL {n}</xProd><NCM>96081000</NCM>'
        "<uCom>UN</uCom><qCom>10</qCom><vUnCom>1.50</vUnCom><vProd>15.00</vProd></prod>"
        "<imposto><ICMS><ICMS00><vBC>15.00</vBC><vICMS>2.70</vICMS></ICMS00></ICMS></imposto></det>"
        for n in range(1, ITEMS + 1)
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for key in range(count):
            invoice = f'<infNFe Id="NFe{key:044}"><ide><dhEmi>2025-01-31T10:00:00-03:00</dhEmi></ide>{items}</infNFe>'
            archive.writestr(f"{key}.xml", f'<NFe xmlns="http://www.portalfiscal.inf.br/nfe">{invoice}</NFe>')


def write_package(path, count):
    unit = {"name": "box", "value": {"amount": 1.5, "currency": "BRL"}}
    items = [{"id": n, "description": f"Blue ballpoint pens {n}", "quantity": 10, "unit": unit} for n in range(ITEMS)]
    sections = json.dumps({"tender": {"items": items}, "awards": [{"id": 1, "items": items}]})[1:]
    with path.open("w") as file:
        file.write('{"releases": [')
        file.writelines(f'{"," * bool(n)}{{"ocid": "ocds-x-{n}", {sections}' for n in range(count))
        file.write("]}")


def write_inputs(folder, rows):
    table = towns(rows)
    table = table.append_column("buyer", pa.array(np.arange(rows) % 200).cast(pa.string()))
    write_table(table, folder / "items.parquet")
    write_table(table, folder / "items.xlsx")
    write_table(table, sortal.Into(f"sqlite:///{folder}/items.db", "items"))
    sortal.classify(folder / "items.parquet", output=folder / "old.parquet")
    sortal.classify(folder / "items.parquet", output=folder / "new.parquet", min_confidence=0.5)
    write_invoices(folder / "invoices.zip", rows // ITEMS)
    write_package(folder / "package.json", rows // ITEMS)


def jobs(folder):
    items, old, out = folder / "items.parquet", folder / "old.parquet", ("-o", folder / "out.parquet")
    requests = "--llm", "any", "--requests", folder / "requests.jsonl"
    return {
        "match": ("match", items, *out),
        "match --catalogue": ("match", items, *out, "--catalogue", DATA / "purchases/catalogue.parquet"),
        "prices --report": ("prices", items, *out, "--report", folder / "prices.html"),
        "diff --report": ("diff", old, folder / "new.parquet", "--report", folder / "diff.html"),
        "report": ("report", old, "-o", folder / "report.html"),
        "consult --requests": ("consult", old, *out, *requests),
        "classify, from NF-e": ("classify", folder / "invoices.zip", *out),
        "classify, from OCDS": ("classify", folder / "package.json", *out),
        "classify, from XLSX": ("classify", folder / "items.xlsx", *out),
        "classify, from SQLite": ("classify", f"sqlite:///{folder}/items.db", "--query", "SELECT * FROM items", *out),
    }


def measured(rows, names):
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch), rows)
        chosen = {name: line for name, line in jobs(Path(scratch)).items() if not names or line[0] in names}
        return {name: command(*line) for name, line in chosen.items()}


if __name__ == "__main__":
    measured(1_000, sys.argv[1:])  # So that nothing is left to compile.
    usual, large = (measured(rows, sys.argv[1:]) for rows in SIZES)
    lines = [[name, *(f"{run[name][0]:.1f} s, {run[name][1]:.2f} GB" for run in (usual, large))] for name in usual]
    markdown(["Command", *(f"{rows:,} rows" for rows in SIZES)], lines)
