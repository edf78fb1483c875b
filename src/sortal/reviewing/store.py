"""The SQLite file that keeps a review. Decisions name texts, never row numbers, so they outlive the table."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from sortal.errors import InputError
from sortal.model.decisions import NO_LABEL
from sortal.reviewing.records import BulkAction, BulkSummary, Choice, Decision, KeywordRule, now
from sortal.reviewing.refusals import Refusal

FORMAT_VERSION = 2
_APPLICATION = 0x536F7274  # "Sort"
_KEPT_ROUNDS = 5  # Rounds of learning.
_CHOICE = "code TEXT, name TEXT, level INTEGER, status TEXT NOT NULL"
_SIGNED = "reviewer TEXT NOT NULL, time TEXT NOT NULL, undone_by TEXT, undone_time TEXT"
# For each format, the statements that make it from the one before. A new store runs them all.
_FORMATS = {
    1: (
        f"PRAGMA application_id = {_APPLICATION}",
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "CREATE TABLE decisions (id INTEGER PRIMARY KEY, texts TEXT NOT NULL, given TEXT, whole INTEGER NOT NULL, "
        f"{_CHOICE}, {_SIGNED})",
        f"CREATE TABLE rules (id INTEGER PRIMARY KEY, keyword TEXT NOT NULL, {_CHOICE}, {_SIGNED})",
        "CREATE TABLE learnt (last_decision INTEGER NOT NULL, arrow BLOB NOT NULL)",
    ),
    2: (
        "ALTER TABLE decisions DROP COLUMN whole",
        "ALTER TABLE decisions ADD COLUMN decided TEXT NOT NULL DEFAULT 'person'",
        "ALTER TABLE decisions ADD COLUMN confidence REAL NOT NULL DEFAULT 1",
        "ALTER TABLE decisions ADD COLUMN note TEXT",
        "ALTER TABLE decisions ADD COLUMN words TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE decisions ADD COLUMN bulk INTEGER",
        f"UPDATE decisions SET given = '{NO_LABEL}' WHERE given IS NULL "
        "AND EXISTS (SELECT 1 FROM settings WHERE name = 'kind' AND value = '\"audit\"')",
        f"CREATE TABLE bulk_actions (id INTEGER PRIMARY KEY, details TEXT NOT NULL, {_SIGNED})",
        "CREATE TABLE withdrawn (id INTEGER PRIMARY KEY, undone_by TEXT NOT NULL, undone_time TEXT NOT NULL)",
        "CREATE TABLE llm_replies (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
}


class DecisionStore:
    """One review's record. What is undone is marked, never deleted. Write only inside `transaction`.

    With `snapshot`, it is a copy in memory, and the file is never written.
    """

    def __init__(self, path: Path, snapshot: bool = False) -> None:
        self.path, self._last_seen = path, None
        with self._explained():
            self._db = sqlite3.connect(":memory:" if snapshot else path, isolation_level=None, check_same_thread=False)
            if snapshot:
                with closing(sqlite3.connect(path)) as file:
                    file.backup(self._db)
            self._db.row_factory = sqlite3.Row
            # To survive a power cut, a commit also syncs the folder, and on macOS flushes the drive's own cache.
            self._db.execute("PRAGMA synchronous = EXTRA")
            self._db.execute("PRAGMA fullfsync = ON")
            if self._one("SELECT count(*) FROM sqlite_master") and self._one("PRAGMA application_id") != _APPLICATION:
                raise InputError(f"{path} is not the store of a review. Give `store=` another name.")
            if self.version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format {self.version}, and this Sortal reads up to {FORMAT_VERSION}. Upgrade Sortal."
                )

    @property
    def version(self) -> int:
        """The format of the file, or 0 while it is empty."""
        return int(self._one("PRAGMA user_version"))

    def upgrade(self) -> None:
        """Bring an empty or older store to the current format."""
        for version in range(self.version + 1, FORMAT_VERSION + 1):
            for statement in (*_FORMATS[version], f"PRAGMA user_version = {version}"):
                self._db.execute(statement)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """Keep other writers out. What was written is on the disk when the block ends."""
        with self._explained():
            self._db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            before = self._db.total_changes
            try:
                yield
                self._db.commit()
            except BaseException:
                if self._db.total_changes != before:
                    self._last_seen = None
                self._db.rollback()
                raise

    def changed(self) -> bool:
        """Whether the file may differ from what was last read: another process wrote, or a write failed."""
        before, self._last_seen = self._last_seen, self._one("PRAGMA data_version")
        return bool(before != self._last_seen)

    def settings(self) -> dict[str, Any]:
        with self._explained():
            rows = self._db.execute("SELECT name, value FROM settings") if self.version else ()
            return {name: json.loads(value) for name, value in rows}

    def keep_settings(self, settings: Mapping[str, Any]) -> None:
        self._keep_json("settings", settings)

    def llm_replies(self, keys: Iterable[str]) -> dict[str, Any]:
        """Those of a language model's replies that were kept under these keys."""
        query = "SELECT key, value FROM llm_replies WHERE key IN (SELECT value FROM json_each(?))"
        return {key: json.loads(value) for key, value in self._db.execute(query, (json.dumps(list(keys)),))}

    def keep_llm_replies(self, replies: Mapping[str, Any]) -> None:
        self._keep_json("llm_replies", replies)

    def decisions(self, undone: bool = False) -> list[Decision]:
        """Those in force, or else those that were undone, oldest first."""
        return [
            Decision(
                **{name: row[name] for name in ("id", "given", "decided", "reviewer", "time")},
                **{name: row[name] for name in ("confidence", "note", "bulk")},
                texts=json.loads(row["texts"]),
                words=json.loads(row["words"]),
                choice=_choice(row),
            )
            for row in self._rows("decisions", undone)
        ]

    def add_decision(self, decision: Decision) -> Decision:
        """Store a decision, and give it back with its id."""
        values = asdict(decision) | decision.choice._asdict()
        values |= {name: json.dumps(values[name], ensure_ascii=False) for name in ("texts", "words")}
        del values["id"], values["choice"]
        return replace(decision, id=self._insert("decisions", values))

    def set_texts(self, decision: int, texts: list[str]) -> None:
        self._db.execute("UPDATE decisions SET texts = ? WHERE id = ?", (json.dumps(texts), decision))

    def withdrawn(self) -> set[int]:
        """The ids of a finished table's own decisions that have since been undone."""
        return {row["id"] for row in self._db.execute("SELECT id FROM withdrawn")}

    def withdraw(self, decision: int, reviewer: str) -> None:
        """Undo a decision, whether it is the store's or a finished table's."""
        if decision > 0:
            self.undo("decisions", decision, reviewer)
        else:
            self._insert("withdrawn", {"id": decision, "undone_by": reviewer, "undone_time": now()})

    def bulk_actions(self) -> list[BulkAction]:
        return [
            BulkAction(row["id"], BulkSummary(**json.loads(row["details"])), row["reviewer"], row["time"])
            for row in self._rows("bulk_actions")
        ]

    def add_bulk_action(self, summary: BulkSummary, reviewer: str) -> BulkAction:
        signature = {"reviewer": reviewer, "time": now()}
        number = self._insert("bulk_actions", {"details": json.dumps(summary._asdict())} | signature)
        return BulkAction(number, summary, **signature)

    def rules(self) -> list[KeywordRule]:
        """Those in force, newest first: of two rules for one keyword, the newer wins."""
        rows = self._rows("rules")[::-1]
        return [KeywordRule(row["id"], row["keyword"], _choice(row), row["reviewer"], row["time"]) for row in rows]

    def add_rule(self, keyword: str, choice: Choice, reviewer: str) -> int:
        return self._insert("rules", {"keyword": keyword, **choice._asdict(), "reviewer": reviewer, "time": now()})

    def restore_rule(self, rule: int) -> None:
        self._db.execute("UPDATE rules SET undone_by = NULL, undone_time = NULL WHERE id = ?", (rule,))

    def undo(self, table: Literal["decisions", "rules", "bulk_actions"], number: int, reviewer: str) -> None:
        marking = f"UPDATE {table} SET undone_by = ?, undone_time = ? WHERE id = ? AND undone_time IS NULL"
        self._db.execute(marking, (reviewer, now(), number))

    def learnt(self) -> tuple[int, pa.Table | None]:
        """The id of the latest round of learning, or 0, and the answers that the model became sure of in it."""
        row = self._db.execute("SELECT rowid, arrow FROM learnt ORDER BY rowid DESC LIMIT 1").fetchone()
        return (row["rowid"], pa.ipc.open_stream(row["arrow"]).read_all()) if row else (0, None)

    def add_learnt(self, answers: pa.Table, last_decision: int) -> int:
        """Store a round of learning. A few earlier rounds are kept, to return to if this one is undone."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, answers.schema) as writer:
            writer.write_table(answers)
        number = self._insert("learnt", {"last_decision": last_decision, "arrow": sink.getvalue().to_pybytes()})
        self._db.execute("DELETE FROM learnt WHERE rowid <= ?", (number - _KEPT_ROUNDS,))
        return number

    def remove_learnt(self, number: int) -> None:
        self._db.execute("DELETE FROM learnt WHERE rowid = ?", (number,))

    def remove_learnt_from(self, decision: int) -> bool:
        """Remove the rounds of learning that used a decision, and say whether there were any."""
        return self._db.execute("DELETE FROM learnt WHERE last_decision >= ?", (decision,)).rowcount > 0

    def _rows(self, table: str, undone: bool = False) -> list[sqlite3.Row]:
        query = f"SELECT * FROM {table} WHERE (undone_time IS NOT NULL) = ? ORDER BY id"
        return self._db.execute(query, (undone,)).fetchall()

    def _insert(self, table: str, values: dict[str, Any]) -> int:
        marks = ", ".join(f":{name}" for name in values)
        return self._db.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", values).lastrowid or 0

    def _keep_json(self, table: str, values: Mapping[str, Any]) -> None:
        pairs = [(name, json.dumps(value)) for name, value in values.items()]
        self._db.executemany(f"REPLACE INTO {table} VALUES (?, ?)", pairs)

    def _one(self, query: str) -> Any:
        return self._db.execute(query).fetchall()[0][0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise Refusal("store_failed", "Or name another with `store=`.", path=self.path, cause=error) from error


def _choice(row: sqlite3.Row) -> Choice:
    return Choice(*(row[name] for name in Choice._fields))
