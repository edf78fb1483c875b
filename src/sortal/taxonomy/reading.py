"""From whatever a user gives as a taxonomy to its rows."""

import os
from pathlib import Path
from typing import Any

from sortal.tables import ReadOptions, open_table
from sortal.tables.files import files_in
from sortal.taxonomy import catalogues, hs
from sortal.taxonomy.columns import HEADER_NAMES
from sortal.taxonomy.documents import document_rows
from sortal.taxonomy.layouts import rows_of
from sortal.taxonomy.rows import Rows, merge


def read_rows(source: Any, options: ReadOptions) -> Rows:
    """The rows of "hs", a file, a folder, a list of these, or a data frame."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return rows_of(open_table(source, HEADER_NAMES, options))
    paths = [path for item in items for path in ([Path(item)] if _is_built_in(item) else files_in(Path(item)))]
    parts = [hs.hs_rows() if _is_built_in(path) else _file_rows(path, options) for path in paths]
    return parts[0] if len(parts) == 1 else hs.under_sections(merge(_kept_apart(parts, paths)))


def _is_built_in(item: str | os.PathLike[str]) -> bool:
    return str(item).lower() == "hs"


def _file_rows(path: Path, options: ReadOptions) -> Rows:
    return document_rows(path, options) or rows_of(open_table(path, HEADER_NAMES, options))


def _kept_apart(parts: list[Rows], paths: list[Path]) -> list[Rows]:
    """CATMAT or CATSER with bare numbers gets its prefixes when it is to share a tree with the other."""
    bare = [_bare_catalogue(part, path) for part, path in zip(parts, paths, strict=True)]
    if len(set(bare) - {None}) < 2 and not any(catalogues.is_prefixed(part.codes) for part in parts):
        return parts
    return [catalogues.with_prefixes(part, kind) if kind else part for part, kind in zip(parts, bare, strict=True)]


def _bare_catalogue(part: Rows, path: Path) -> catalogues.Catalogue | None:
    if catalogues.is_prefixed(part.codes) or hs.is_tariff(part.codes):
        return None
    named = [catalogue for catalogue in catalogues.CATALOGUES if catalogue in path.name.lower()]
    return catalogues.bare_catalogue(part) or (named[0] if len(named) == 1 else None)
