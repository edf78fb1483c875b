"""Taxonomies published as one JSON document: Siscomex's NCM, and replies of the CATMAT and CATSER services."""

import json
from pathlib import Path
from typing import Any

from sortal.errors import InputError
from sortal.tables import ReadOptions, Source
from sortal.tables.decoding import encoding_of, utf8_blocks
from sortal.tables.frames import from_records
from sortal.tables.part import MemoryPart
from sortal.tables.unpacking import plain_files
from sortal.taxonomy.layouts import catalogue_path, rows_of
from sortal.taxonomy.levels import Step, from_paths
from sortal.taxonomy.rows import Rows

Record = dict[str, Any]


def document_rows(path: Path, options: ReadOptions) -> Rows | None:
    """The nodes in a JSON document, or None if the file is not one: JSON Lines is read as a table."""
    if ".json" not in path.name.lower() or not path.is_file():
        return None
    found = _records(_load(path, options))
    if found is None:
        return None
    key, records = found
    if key in ("grupos", "classes", "pdms", "materiais") and all("codigo" in record for record in records):
        paths = (catalogue_path("catmat", _catmat_path(key, record)) for record in records)
        return from_paths(paths, lambda row: f"{path}, row {row + 1}")[0]
    return rows_of(Source([MemoryPart(str(path), from_records(records))]))


def _load(path: Path, options: ReadOptions) -> Any:
    try:
        file = next(plain_files(path))
        return json.loads(b"".join(utf8_blocks(file, encoding_of(file, options.encoding))))
    except OSError:
        return None  # The table reader says what is wrong.
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a taxonomy. It should hold a list of records.") from None
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" or ".jsonl" in path.name.lower():
            return None
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Download it again.") from None


def _records(document: Any) -> tuple[str, list[Record]] | None:
    """The document's list of records, and the key under which it stands."""
    lists = document.get("_embedded", document) if isinstance(document, dict) else {"": document}
    for key, value in lists.items() if isinstance(lists, dict) else ():
        if isinstance(value, list) and value and all(isinstance(record, dict) for record in value):
            return key, value
    return None


def _catmat_path(key: str, record: Record) -> list[Step]:
    """The older service names a record's group, class and PDM only in the titles of its links."""
    path = []
    for level, plural in (("grupo", "grupos"), ("classe", "classes"), ("pdm", "pdms")):
        if key == plural:
            path.append((str(record["codigo"]), str(record.get("descricao") or "").strip()))
        else:
            code = record.get(f"id_{level}") or record.get(f"codigo_{level}") or ""
            path.append((str(code), _link_title(record, level).partition(":")[2].strip()))
    return path


def _link_title(record: Record, level: str) -> str:
    try:
        return str(record["_links"][level]["title"])
    except (KeyError, TypeError):
        return ""
