"""XLSX: the rows' XML goes to a temporary file, and then into a workbook of one sheet."""

import shutil
import tempfile
import zipfile
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.tables.cells import bytes_of, decoded, floats_of, is_text, strings_of, text_array, valid_utf8
from sortal.tables.part import MAX_COLUMNS
from sortal.tables.source import Source
from sortal.tables.writer import PROBABILITY_DECIMALS, Writer, is_probability
from sortal.tables.xlsx_markup import BOLD, FORMATS, cells_markup, column_letters, rows_markup

MAX_SHEET_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
_FIRST_OWN_FORMAT = 164
_SCHEMAS, _TYPES = "http://schemas.openxmlformats.org", "application/vnd.openxmlformats-"
_MAIN, _LINKS = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"', f"{_SCHEMAS}/officeDocument/2006/relationships"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'


def check_sheet_size(rows: int, columns: int = 0) -> None:
    """Refuse a table that a sheet cannot hold."""
    for count, limit, what in ((rows, MAX_SHEET_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"A sheet holds {limit:,} {what}, and this has {count:,}. Write .csv or .parquet instead.")


class XlsxWriter(Writer):
    """One sheet, with a bold header that stays in view."""

    def __init__(self, stream: BinaryIO, like: Source | None) -> None:
        super().__init__(stream, like)
        self._markup = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()

    def _start(self, schema: pa.Schema) -> None:
        check_sheet_size(0, len(schema))
        self._schema = schema
        if headings := cells_markup(text_array(self._headings(schema)), {}).to_pylist():
            self._markup.write(bytes_of(rows_markup([text_array([BOLD + cell]) for cell in headings], 1))[1].data)

    def _add(self, columns: list[pa.Array]) -> None:
        check_sheet_size(self.rows + len(columns[0]))
        cells = list(map(self._cells, self._schema, columns))
        self._markup.write(bytes_of(rows_markup(cells, self.rows + 2))[1].data)

    def finish(self) -> None:
        super().finish()
        is_huge = self._markup.tell() > 1 << 30
        self._markup.seek(0)
        with zipfile.ZipFile(self._stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
            for name, content in _other_parts().items():
                with book.open(name, "w") as part:
                    part.write((_DECLARATION + content).encode())
            with book.open("xl/worksheets/sheet1.xml", "w", force_zip64=is_huge) as sheet:
                sheet.write(_opening(self.rows + 1, max(len(self._schema), 1)).encode())
                shutil.copyfileobj(self._markup, sheet, 1 << 20)
                sheet.write(b"</sheetData></worksheet>")

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, closing a file fails as the write did.
            self._markup.close()

    def _cells(self, field: pa.Field, values: pa.Array) -> pa.Array:
        values = decoded(values)
        if is_probability(field):
            values = pc.round(values.cast(pa.float64()), PROBABILITY_DECIMALS)
        if is_text(values.type) or pa.types.is_nested(values.type) or "binary" in str(values.type):
            values = valid_utf8(strings_of(values))
            self._check_lengths(field.name, floats_of(pc.utf8_length(values)))
        # A sheet's column of mixed types was read as text. Its numbers, dates and booleans are put back.
        return cells_markup(values, self._like.stored_values.get(field.name, {}) if self._like else {})

    def _check_lengths(self, column: str, lengths: NDArray[np.float64]) -> None:
        for row in np.flatnonzero(lengths > MAX_CELL_CHARACTERS):
            raise InputError(
                f"Row {self.rows + row + 1:,} has {lengths[row]:,.0f} characters in the column {column!r}, and a "
                f"sheet's cell holds {MAX_CELL_CHARACTERS:,}. Write .csv or .parquet instead."
            )


def _opening(rows: int, columns: int) -> str:
    return (
        f'{_DECLARATION}<worksheet {_MAIN}><dimension ref="A1:{column_letters(columns)}{rows}"/>'
        '<sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        f'<cols><col min="1" max="{columns}" width="20.7" customWidth="1"/></cols><sheetData>'
    )


def _other_parts() -> dict[str, str]:
    """What a workbook holds besides its sheet."""
    kinds = {"workbook": "sheet.main", "worksheets/sheet1": "worksheet", "styles": "styles"}
    overrides = "".join(
        f'<Override PartName="/xl/{name}.xml" ContentType="{_TYPES}officedocument.spreadsheetml.{kind}+xml"/>'
        for name, kind in kinds.items()
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPES}package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
        "_rels/.rels": _relationships(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relationships(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}"><bookViews><workbookView/></bookViews>'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/styles.xml": _styles(),
    }


def _relationships(**targets: str) -> str:
    links = (
        f'<Relationship Id="rId{number}" Type="{_LINKS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(links)}</Relationships>'


def _styles() -> str:
    formats = dict(enumerate(FORMATS.values(), _FIRST_OWN_FORMAT))
    codes = "".join(f'<numFmt numFmtId="{number}" formatCode="{code}"/>' for number, code in formats.items())
    style = '<xf numFmtId="{}" fontId="{}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>'
    styles = [*(style.format(number, 0) for number in (0, *formats)), style.format(0, 1)]
    font = '<sz val="11"/><name val="Calibri"/>'
    return (
        f'<styleSheet {_MAIN}><numFmts count="{len(formats)}">{codes}</numFmts>'
        f'<fonts count="2"><font>{font}</font><font><b/>{font}</font></fonts><fills count="2">'
        '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf numFmtId="0" fontId="0"/></cellStyleXfs>'
        f'<cellXfs count="{len(styles)}">{"".join(styles)}</cellXfs>'
        '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )
