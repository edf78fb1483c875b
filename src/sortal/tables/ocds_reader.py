"""Files of the Open Contracting Data Standard (OCDS): finding their releases, and merging those of one process.

A contracting process has one `ocid`, and is published as releases, each of which repeats or amends the earlier ones.
`ocds_items` turns a merged process into rows. See docs/invoices.md.
"""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import reduce
from typing import Any

from sortal.errors import InputError
from sortal.tables.decoding import encoding_of
from sortal.tables.documents import ItemsPart, table_of
from sortal.tables.ocds_items import FIELDS, SCHEMA, Json, item_rows
from sortal.tables.part import Part, ReadOptions
from sortal.tables.unpacking import File

_SECTIONS = {"tag", "planning", "tender", "awards", "contracts", "releases", "compiledRelease"}
_WITHIN_RECORD = re.compile(r"(?<=records\.item)\..*|\.?compiledRelease$")
_BLOCK_CHARACTERS = 1 << 16
_log = logging.getLogger("sortal")


def releases_path(file: File, options: ReadOptions) -> str | None:
    """Where a JSON file keeps its releases or records, as a path of ijson such as `releases.item`. None if not OCDS.

    It is the path of the first object that has an `ocid` and a section, so a flat table with that column is no match.
    """
    import ijson

    seen: dict[str, set[str]] = {}  # For each object that is open, whether its ocid and a section have been met.
    try:
        for path, event, _ in ijson.parse(_stream(file, options), multiple_values=True):
            parent, _, name = path.rpartition(".")
            if event == "start_map":
                seen[path] = set()
            if name == "ocid" or (name in _SECTIONS and event in ("start_map", "start_array")):
                seen.setdefault(parent, set()).add("ocid" if name == "ocid" else "section")
                if len(seen[parent]) == 2:
                    return _WITHIN_RECORD.sub("", parent)
            elif not path and event in ("end_map", "end_array") and not seen.get(""):
                break
    except (ijson.JSONError, UnicodeError):
        pass  # The reader of JSON Lines names the line.
    return None


class OcdsReader:
    """Gathers the releases of each process from any number of files."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._first_file = ""
        self._counts = Counter[str]()
        self._releases: dict[str, list[tuple[datetime, str]]] = {}  # By ocid. JSON takes less memory than objects.

    def add(self, file: File) -> None:
        import ijson

        self._first_file = self._first_file or file.name
        self._counts["files"] += 1
        path = releases_path(file, self._options)
        try:
            for entry in ijson.items(_stream(file, self._options), path, multiple_values=True, use_float=True):
                for release in _releases_in(entry):
                    self._add_release(release, file.name)
        except (ijson.JSONError, UnicodeError, RecursionError) as error:
            raise InputError(
                f"{file.name} is damaged or cut short ({str(error).splitlines()[0]}). Download it again."
            ) from error

    def part(self) -> Part:
        table = table_of(self._rows(), SCHEMA)
        if not len(table):
            raise InputError(
                f"{self._first_file} is OCDS, but lists no items of a tender, award or contract. "
                "If its records only link to their releases, download the releases or the compiled releases."
            )
        stages = ", ".join(f"{one['counts']:,} {one['values']}" for one in table["stage"].value_counts().to_pylist())
        _log.info(f"OCDS processes read: {len(self._releases):,}. Items, each at its latest stage: {stages}.")
        if self._counts["no items"]:
            _log.warning(f"OCDS processes that list no items, passed over: {self._counts['no items']:,}.")
        if len(currencies := table["currency"].drop_null().unique()) > 1:
            _log.warning(
                f"The amounts are in several currencies: {', '.join(currencies.to_pylist())}. Split by currency."
            )
        return ItemsPart(self._first_file, self._counts["files"], table, "ocid")

    def _add_release(self, release: Any, file_name: str) -> None:
        if not isinstance(release, dict) or not release.get("ocid"):
            raise InputError(f"{file_name} has a release with no ocid: {str(release)[:80]}. Correct or remove it.")
        kept = json.dumps(_needed(release, FIELDS))
        self._releases.setdefault(str(release["ocid"]), []).append((_moment(release.get("date")), kept))

    def _rows(self) -> Iterator[Json]:
        for ocid, releases in self._releases.items():
            in_order = (json.loads(release) for _, release in sorted(releases, key=lambda release: release[0]))
            rows = item_rows(ocid, reduce(_merged, in_order))
            self._counts["no items"] += not rows
            yield from rows


def _stream(file: File, options: ReadOptions) -> Any:
    """The file in UTF-8, for ijson. A package may be one line of any length."""
    import ijson

    def blocks() -> Iterator[bytes]:
        with file.path.open(encoding=encoding_of(file, options.encoding)) as text:
            while block := text.read(_BLOCK_CHARACTERS):
                yield block.removeprefix("\ufeff").encode()

    return ijson.from_iter(blocks())


def _releases_in(entry: Any) -> list[Any]:
    """A release itself; or a record's compiled release, or else the releases that it embeds or links to."""
    if not isinstance(entry, dict) or not {"compiledRelease", "releases"} & entry.keys():
        return [entry]
    releases = [entry["compiledRelease"]] if entry.get("compiledRelease") else entry.get("releases") or [{}]
    return [{"ocid": entry.get("ocid")} | release if isinstance(release, dict) else release for release in releases]


def _moment(text: Any) -> datetime:
    """A release's date, for sorting. Releases with none keep the order of the files."""
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        moment = datetime(1900, 1, 1)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _needed(value: Any, shape: Any) -> Any:
    """The parts of a value that `shape` names, with each list of objects as a dictionary by id, ready to merge.

    Objects of one list that share an id, or have none, are told apart by their order.
    """
    if value is None or shape is None:
        return value
    if isinstance(shape, dict):
        return {k: _needed(v, shape[k]) for k, v in value.items() if k in shape} if isinstance(value, dict) else None
    by_id, repeats = {}, Counter[str]()
    for entry in value if isinstance(value, list) else [value]:
        if isinstance(entry, dict):
            repeats[name := str(entry.get("id"))] += 1
            by_id[f"{name} {repeats[name]}"] = _needed(entry, shape[0])
    return by_id


def _merged(earlier: Any, later: Any) -> Any:
    """The standard's merge: objects are joined field by field, and any other later value wins, even a null."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    for name, value in later.items():
        earlier[name] = _merged(earlier.get(name), value)
    return earlier
