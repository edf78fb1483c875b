"""The SQLite file that keeps a review. Decisions name texts, never row numbers, so they outlive the table."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from sortal.errors import InputError

FORMAT_VERSION = 1
_APPLICATION = 0x536F7274  # "Sort"
_SIGNED = "reviewer TEXT NOT NULL, time TEXT NOT NULL, undone_by TEXT, undone_time TEXT"
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE decisions (id INTEGER PRIMARY KEY, texts TEXT NOT NULL, given TEXT, whole INTEGER NOT NULL, "
    f"code TEXT, name TEXT, level INTEGER, status TEXT NOT NULL, {_SIGNED})",
    "CREATE TABLE rules (id INTEGER PRIMARY KEY, keyword TEXT NOT NULL, "
    f"code TEXT NOT NULL, name TEXT, level INTEGER, status TEXT NOT NULL, {_SIGNED})",
    "CREATE TABLE learnt (last_decision INTEGER NOT NULL, arrow BLOB NOT NULL)",
)
_VERDICT = "code, name, level, status, reviewer, time"


class Verdict(NamedTuple):
    """A code, or None where none fits, as the columns of `classify` describe it; and who chose it when."""

    code: str | None
    name: str | None
    level: int | None
    status: str
    reviewer: str
    time: str


class Decision(NamedTuple):
    id: int
    texts: list[str]
    given: str | None  # In an audit, it holds only for rows with this label.
    whole: bool  # It took in all near-equal texts, so it holds for further ones too.
    verdict: Verdict


class KeywordRule(NamedTuple):
    id: int
    keyword: str
    verdict: Verdict


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Store:
    """One review's record. An undone decision or rule is marked, never deleted."""

    def __init__(self, path: Path) -> None:
        self.path, self._seen = path, None
        with self._explained():
            self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._db.execute("PRAGMA synchronous = FULL")
            if not self._one("SELECT count(*) FROM sqlite_master"):
                with self.transaction():
                    for statement in _SCHEMA:
                        self._db.execute(statement)
            application, version = self._one("PRAGMA application_id"), self._one("PRAGMA user_version")
        if application != _APPLICATION:
            raise InputError(f"{path} is not the store of a review. Give --store another name.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, and this Sortal reads up to {FORMAT_VERSION}. Upgrade Sortal."
            )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """Keeps other writers out. What was written is on the disk when the block ends."""
        with self._explained():
            self._db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            before = self._db.total_changes
            try:
                yield
                self._db.commit()
            except BaseException:
                if self._db.total_changes != before:
                    self._seen = None
                self._db.rollback()
                raise

    def changed(self) -> bool:
        """Whether the file may differ from what was last read: another process wrote, or a write failed."""
        seen, self._seen = self._seen, self._one("PRAGMA data_version")
        return bool(seen != self._seen)

    def settings(self) -> dict[str, Any]:
        with self._explained():
            return {name: json.loads(value) for name, value in self._db.execute("SELECT name, value FROM settings")}

    def remember(self, settings: dict[str, Any]) -> None:
        pairs = [(name, json.dumps(value)) for name, value in settings.items()]
        self._db.executemany("REPLACE INTO settings VALUES (?, ?)", pairs)

    def decisions(self) -> list[Decision]:
        """Those that stand, oldest first."""
        rows = self._standing("decisions", "texts, given, whole")
        return [Decision(row[0], json.loads(row[1]), row[2], bool(row[3]), Verdict(*row[4:])) for row in rows]

    def rules(self) -> list[KeywordRule]:
        """Those that stand, newest first: of two rules for one keyword, the newer wins."""
        return [KeywordRule(row[0], row[1], Verdict(*row[2:])) for row in self._standing("rules", "keyword")][::-1]

    def add_decision(self, texts: list[str], given: str | None, whole: bool, verdict: Verdict) -> Decision:
        values = json.dumps(texts, ensure_ascii=False), given, whole, *verdict
        return Decision(self._insert("decisions", "texts, given, whole", values), texts, given, whole, verdict)

    def add_rule(self, keyword: str, verdict: Verdict) -> int:
        return self._insert("rules", "keyword", (keyword, *verdict))

    def undo(self, table: str, number: int, reviewer: str) -> None:
        """Withdraw one of the `decisions` or `rules`."""
        marking = f"UPDATE {table} SET undone_by = ?, undone_time = ? WHERE id = ? AND undone_time IS NULL"
        self._db.execute(marking, (reviewer, now(), number))

    def learnt(self) -> pa.Table | None:
        """The answers that the model became sure of when it last learnt."""
        data = self._one("SELECT arrow FROM learnt")
        return None if data is None else pa.ipc.open_stream(data).read_all()

    def keep_learnt(self, answers: pa.Table, last_decision: int) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, answers.schema) as writer:
            writer.write_table(answers)
        self._db.execute("DELETE FROM learnt")
        self._db.execute("INSERT INTO learnt VALUES (?, ?)", (last_decision, sink.getvalue().to_pybytes()))

    def forget_learnt(self, decision: int) -> bool:
        """Drop what was learnt, if it rested on this decision."""
        return self._db.execute("DELETE FROM learnt WHERE last_decision >= ?", (decision,)).rowcount > 0

    def _standing(self, table: str, columns: str) -> sqlite3.Cursor:
        return self._db.execute(f"SELECT id, {columns}, {_VERDICT} FROM {table} WHERE undone_time IS NULL ORDER BY id")

    def _insert(self, table: str, columns: str, values: tuple[Any, ...]) -> int:
        marks = ", ".join("?" * len(values))
        return self._db.execute(f"INSERT INTO {table} ({columns}, {_VERDICT}) VALUES ({marks})", values).lastrowid or 0

    def _one(self, query: str) -> Any:
        rows = self._db.execute(query).fetchall()
        return rows[0][0] if rows else None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot use {self.path} for the decisions: {error}. "
                "Check that its folder is writable and the disk has room, or name another file with --store."
            ) from error
