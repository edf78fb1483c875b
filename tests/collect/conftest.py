import threading
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from collect_server import Services

from sortal import collect
from sortal.collecting import client


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Services() as services:
        monkeypatch.setattr(client, "time", services.clock)
        threading.Thread(target=services.serve_forever, args=(0.01,), daemon=True).start()
        yield services
        services.shutdown()


class Collector:
    """Collects from the loopback server at the default pace, and reads the output back."""

    def __init__(self, server, folder):
        self.options = collect.Options(base_url=server.url, retries=2)
        self.output = folder / "out.parquet"
        self.state = folder / "out.parquet.collecting"

    def __call__(self, source, /, options=None, scope=None, **arguments):
        span = {"since": "2025-03-01", "until": "2025-03-10"} | (scope or {})
        given = [collect.Scope.of(**span)] if source in ("federal", "pncp") else []
        options = replace(self.options, **options or {})
        self.result = getattr(collect, source)(self.output, *given, options=options, **arguments)
        return pq.read_table(self.output).to_pylist()


@pytest.fixture
def fetch(server, tmp_path):
    return Collector(server, tmp_path)
