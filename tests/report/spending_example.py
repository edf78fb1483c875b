"""A small invented town, with the columns that `collect` and `classify` write, and a way to report on a table."""

import re
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
from typer.testing import CliRunner

from sortal.cli import app
from sortal.tables import write_table

NODES = {
    "M65": (None, "Health"),
    "M6505": ("M65", "Medicines"),
    "MP00001": ("M6505", "Analgésico"),
    "M6515": ("M65", "Gloves"),
    "M89": (None, "Food"),
    "M8920": ("M89", "Bread"),
}
_COLUMNS = "item_id buyer text sortal_code awarded_value status purchase_status modality price_registration date label"
_OPEN = "Homologado", "Divulgada no PNCP", "Pregão"
_ROWS = [
    ("1", "A", "painkiller", "MP00001", 1.0, "Em andamento", *_OPEN[1:], False, date(2025, 1, 5), None),
    ("1", "A", "painkiller", "MP00001", 100.10, *_OPEN, False, date(2025, 1, 5), None),
    ("1", "B", "painkiller drops", "MP00001", 0.20, *_OPEN, False, date(2025, 2, 1), None),
    ("2", "A", "some medicine", "M6505", 30.0, *_OPEN, True, date(2025, 2, 9), None),
    ("3", "B", "gloves", "M6515", 5000.0, *_OPEN, False, date(2025, 4, 2), None),
    ("4", "B", "health kit", "M65", 7.0, *_OPEN, False, date(2025, 4, 3), "M6515"),
    ("5", "A", "bread", "M8920", None, *_OPEN, False, date(2025, 4, 3), None),
    ("6", "A", "lot 7", None, 60.0, *_OPEN, False, None, "M8920"),
    ("7", "A", "rolls", "M8920", 200.0, "Anulado/Revogado/Cancelado", *_OPEN[1:], False, date(2025, 5, 1), None),
    ("8", "B", "buns", "M8920", 300.0, "Homologado", "Revogada", "Pregão", False, date(2025, 5, 1), None),
    ("9", "B", "old oven", None, 900.0, *_OPEN[:2], "Leilão - Eletrônico", False, date(2025, 5, 1), "X1"),
]


def town():
    rows = [dict(zip(_COLUMNS.split(), row, strict=True)) for row in _ROWS]
    for row in rows:
        code = row["sortal_code"]
        row |= {"purchase_id": "p", "estimated_value": 10.0, "buyer_name": f"Office {row['buyer']}"}
        row |= {"sortal_name": code and NODES[code][1], "sortal_status": "coarse" if code == "M65" else "coded"}
    return pa.Table.from_pylist(rows)


def tree_file(folder, nodes=NODES):
    rows = [{"code": code, "parent": parent, "name": name} for code, (parent, name) in nodes.items()]
    write_table(pa.Table.from_pylist(rows), folder / "tree.csv")
    return folder / "tree.csv"


class Report:
    """Runs the command on a table, a dict of columns or a path."""

    def __init__(self, folder, data, *options, suffix=".parquet"):
        if isinstance(data, dict | pa.Table):
            table, data = pa.table(data), folder / f"items{suffix}"
            data.unlink(missing_ok=True)
            write_table(table, data)
        self.page = folder / "page.html"
        line = ["report", data, "-o", self.page, "--totals", folder / "totals.parquet", "--language", "en", *options]
        self.said = CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False).output
        self.totals = pq.read_table(folder / "totals.parquet").to_pylist()
        self.text = re.sub(r"<script.*?</script>", "", self.page.read_text("utf-8"), flags=re.S)

    def column(self, name):
        """A column of the totals, by code or else by the kind of line."""
        return {row["code"] or row["line"]: row[name] for row in self.totals}
