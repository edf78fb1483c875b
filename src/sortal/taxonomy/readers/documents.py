"""Taxonomies published as one JSON document, such as NCM, the US tariff, CNAE, Shopify's and CATMAT."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sortal.errors import InputError
from sortal.tables import Source
from sortal.tables.frames import from_records
from sortal.tables.part import MemoryPart
from sortal.taxonomy.readers.columns import TaxonomyColumns
from sortal.taxonomy.readers.layouts import rows_of
from sortal.taxonomy.readers.paths import Step, from_paths
from sortal.taxonomy.rows import NodeRows
from sortal.taxonomy.schemes import catmat

Record = dict[str, Any]
_CODE_KEYS = ("code", "codigo", "id")
_PARENT_KEYS = {"parent", "parent_id", "parent_code", "parentId"}
_ANCESTOR_KEYS = ("classe", "grupo", "divisao", "secao", "parent")


def document_rows(path: Path, text: str) -> NodeRows | None:
    """The nodes in a JSON document, or None if the text is not one: JSON Lines is read as a table."""
    found = _records(_parsed(path, text))
    if found is None:
        return None
    key, records = found
    if key in ("grupos", "classes", "pdms", "materiais") and all("codigo" in record for record in records):
        paths = (catmat.prefixed_path("catmat", _catmat_path(key, record)) for record in records)
        return from_paths(paths, lambda row: f"{path}, row {row + 1}")[0]
    if key == "verticals":  # Shopify has a list of categories for each of its top-level nodes.
        records = [record for vertical in records for record in _list_in(vertical, "categories")]
    elif any(_ancestor_in(record) for record in records):
        records = list({_code_in(one): one for record in records for one in _with_ancestors(record)}.values())
    elif not any(_PARENT_KEYS & record.keys() for record in records) and any(_list_in(r, "children") for r in records):
        records = list(_with_descendants(records, ""))
    return rows_of(TaxonomyColumns(Source([MemoryPart(str(path), from_records(records))])))


def _parsed(path: Path, text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a taxonomy. It should hold a list of records.") from None
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" or ".jsonl" in path.name.lower():
            return None
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Download it again.") from None


def _with_ancestors(record: Record) -> Iterator[Record]:
    """A record that holds its parent's record, as IBGE's CNAE does, as flat records with a `parent`."""
    while record:
        above = _ancestor_in(record)
        yield _scalars(record) | {"parent": _code_in(above)}
        record = above


def _with_descendants(records: list[Record], parent: str) -> Iterator[Record]:
    """Records that hold their `children`, as flat records with a `parent`."""
    for record in records:
        yield _scalars(record) | {"parent": parent}
        yield from _with_descendants(_list_in(record, "children"), _code_in(record))


def _ancestor_in(record: Record) -> Record:
    return next((record[key] for key in _ANCESTOR_KEYS if isinstance(record.get(key), dict)), {})


def _list_in(record: Record, key: str) -> list[Record]:
    value = record.get(key)
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _code_in(record: Record) -> str:
    return next((str(record[key]) for key in (*_CODE_KEYS, "name") if key in record), "")


def _scalars(record: Record) -> Record:
    return {key: value for key, value in record.items() if not isinstance(value, dict | list)}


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
