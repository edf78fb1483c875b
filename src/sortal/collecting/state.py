"""What an unfinished collection has fetched so far, kept so that it survives a kill."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from sortal.errors import InputError

FORMAT_VERSION = 2  # Format 1 differs only in that its purchases have fewer columns: see `Run.upgraded`.


class State:
    """Small tables by name in SQLite, and a folder for large files. One process holds it at a time."""

    def __init__(self, folder: Path, job: Mapping[str, object], restart: bool) -> None:
        self.folder = folder
        self.files = folder / "files"
        database = folder / "state.sqlite"
        if folder.exists() and not database.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder} is in the way of the saved progress. Move it, or choose another output name.")
        folder.mkdir(mode=0o700, exist_ok=True)
        with self._explained():
            self._database = sqlite3.connect(database, timeout=0, isolation_level=None)
        try:
            self._begin(json.dumps(job, default=str, sort_keys=True), restart)
        except BaseException:
            self.close()
            raise
        self.resumed = bool(self._run("SELECT 1 FROM steps LIMIT 1"))
        self.files.mkdir(exist_ok=True)

    def get(self, name: str) -> pa.Table | None:
        """The table that was saved under a name."""
        rows = self._run("SELECT arrow FROM steps WHERE name = ?", name)
        return pa.ipc.open_stream(rows[0][0]).read_all() if rows else None

    def put(self, name: str, table: pa.Table) -> None:
        """Save a table, whole or not at all."""
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_table(table)
        self._run("INSERT OR REPLACE INTO steps VALUES (?, ?)", name, sink.getvalue().to_pybytes())

    def once(self, name: str, fetch: Callable[[], pa.Table]) -> pa.Table:
        """The saved table, or else the one that is fetched and saved now."""
        if (table := self.get(name)) is None:
            self.put(name, table := fetch())
        return table

    def count(self, prefix: str) -> int:
        """How many names start this way."""
        return len(self._run("SELECT name FROM steps WHERE name >= ? AND name < ?", prefix, prefix + "\uffff"))

    def forget(self, prefix: str) -> None:
        """Drop the tables whose names start this way."""
        self._run("DELETE FROM steps WHERE name >= ? AND name < ?", prefix, prefix + "\uffff")

    def close(self) -> None:
        """Let another run take over."""
        self._database.close()

    def remove(self) -> None:
        """Delete everything. The database goes last, since it marks the folder as Sortal's."""
        shutil.rmtree(self.files)
        self.close()
        shutil.rmtree(self.folder)

    def _begin(self, job: str, restart: bool) -> None:
        self._run("PRAGMA locking_mode = EXCLUSIVE")
        self._run("BEGIN EXCLUSIVE")
        if (version := self._run("PRAGMA user_version")[0][0]) > FORMAT_VERSION:
            raise InputError(
                f"{self.folder} was saved by a newer Sortal (format {version}; this one reads {FORMAT_VERSION}). "
                "Upgrade Sortal, or delete that folder to start again."
            )
        self._run("CREATE TABLE IF NOT EXISTS job (settings TEXT)")
        self._run("CREATE TABLE IF NOT EXISTS steps (name TEXT PRIMARY KEY, arrow BLOB)")
        self._run(f"PRAGMA user_version = {FORMAT_VERSION}")
        earlier = self._run("SELECT settings FROM job")
        if restart or not self._run("SELECT 1 FROM steps LIMIT 1"):
            self.forget("")
            shutil.rmtree(self.files, ignore_errors=True)
        elif earlier != [(job,)]:
            raise InputError(
                f"{self.folder} holds the progress of another collection: {earlier[0][0]}. "
                "Repeat that command to finish it, choose another output name, or add `restart=True` to discard it."
            )
        self._run("DELETE FROM job")
        self._run("INSERT INTO job VALUES (?)", job)
        self._run("COMMIT")

    def _run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._explained():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise InputError(f"Another run is using {self.folder}. Wait for it, or stop it first.") from error
            raise InputError(
                f"Cannot use the progress in {self.folder}: {error}. "
                "Check that the disk has room; if the folder is damaged, delete it to start again."
            ) from error
