"""Files and data frames to Arrow batches and back: the one reader and the one writer behind every command."""

from sortal.tables.cells import codes_of, texts_of, with_columns
from sortal.tables.files import raw_rows
from sortal.tables.names import fold
from sortal.tables.numbers import number_batches, numbers_of
from sortal.tables.opening import open_table, open_texts
from sortal.tables.output import atomic_path, open_output, write_table
from sortal.tables.part import ReadOptions
from sortal.tables.source import Columns, Source, column_names
from sortal.tables.writer import Writer
from sortal.tables.xlsx_reader import sheet_names

__all__ = [
    "Columns",
    "ReadOptions",
    "Source",
    "Writer",
    "atomic_path",
    "codes_of",
    "column_names",
    "fold",
    "number_batches",
    "numbers_of",
    "open_output",
    "open_table",
    "open_texts",
    "raw_rows",
    "sheet_names",
    "texts_of",
    "with_columns",
    "write_table",
]
