"""How a page was made: its inputs with their SHA-256, the options, the version and the time."""

import hashlib
import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from sortal import __version__
from sortal.errors import with_flags
from sortal.model.builtin import BUILT_IN
from sortal.tables import Source
from sortal.tables.databases import Query
from sortal.tables.files import files_in
from sortal.taxonomy import Taxonomy


def provenance(command: str, inputs: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """A record in JSON values, which `parts.provenance` shows. Files are named without their folders.

    `inputs` maps a role (`data`, `model`, `taxonomy`, `checked`, ...) to what the user gave. Unset options are omitted.
    """
    chosen = {name: value for name, value in options.items() if value not in (None, False, [], ())}
    return {
        "command": command,
        "version": __version__,
        "time": datetime.now().astimezone().isoformat(" ", "seconds"),
        "inputs": [{"role": role} | file for role, given in inputs.items() for file in _described(given)],
        "options": {name: list(value) if isinstance(value, tuple) else value for name, value in chosen.items()},
    }


def origins(source: Source, data: Any) -> list[Path | Query]:
    """The files and the queries that a table was read from, given the argument that opened it."""
    items = data if isinstance(data, list | tuple) else [data]
    return [*source.paths, *(item for item in items if isinstance(item, Query))]


def command_line(record: Mapping[str, Any]) -> str:
    """A record's command and options as they are typed."""
    words = ["sortal", record["command"]]
    for name, given in record["options"].items():
        for value in given if isinstance(given, list) else [given]:
            words.append(with_flags(f"`{name}=`"))
            words += [] if value is True else [f'"{value}"' if " " in str(value) else str(value)]
    return " ".join(words)


def _described(given: Any) -> list[dict[str, Any]]:
    """The files that an argument names. A table or model in memory has no name and no digest."""
    if given is None:
        return []
    if isinstance(given, str) and given == BUILT_IN:
        return [{"name": BUILT_IN, "bytes": None, "sha256": Taxonomy.data_digest()}]
    items = given if isinstance(given, list | tuple) else [given]
    if not items or not all(isinstance(item, Query) or _is_path(item) for item in items):
        return [{"name": None, "bytes": None, "sha256": None}]
    queries = [
        {"name": str(one), "bytes": None, "sha256": None, "sql": one.sql} for one in items if isinstance(one, Query)
    ]
    return [*(_file(path) for item in filter(_is_path, items) for path in files_in(Path(item).expanduser())), *queries]


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and Path(item).expanduser().exists()


def _file(path: Path) -> dict[str, Any]:
    if not path.is_file():  # A pipe cannot be read a second time.
        return {"name": path.name, "bytes": None, "sha256": None}
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return {"name": path.name, "bytes": path.stat().st_size, "sha256": digest}
