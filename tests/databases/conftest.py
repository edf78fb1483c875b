"""A real PostgreSQL on the loopback address, and files of SQLite and DuckDB."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import pytest

from sortal.tables.databases.connection import connected

PASSWORD = "s3cret:pass"
_numbers = count()


@pytest.fixture(scope="session")
def postgresql():
    """The URL of a server, without a database's name. Its programs refuse to run as root."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            line = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(line, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb", "-U", "sortal", "-A", "password", "--pwfile", "password", "-E", "UTF8", "--no-locale", "--no-sync"
        )
        run("pg_ctl", "-w", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F", "start")
        yield f"postgresql://sortal:{PASSWORD.replace(':', '%3A')}@127.0.0.1:{port}"
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def postgresql_url(postgresql):
    """The URL of an empty schema."""
    schema = f"test{next(_numbers)}"
    with connected(f"{postgresql}/postgres", writable=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        connection.commit()
    return f"{postgresql}/postgres?options=-csearch_path%3D{schema}"


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def url(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql_url")
    return f"{request.param}:///{tmp_path}/my shop.db"
