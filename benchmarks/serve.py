"""`sortal serve` on loopback: the latency of one text, and rows a second in batches.

    python -m benchmarks.serve [MODEL]

MODEL defaults to the built-in hs. The texts are the municipal items. The clients run on the same machine, each on one
kept-alive connection, and wait for a whole reply before they send again. Bodies are encoded beforehand.
"""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle
from urllib.parse import urlsplit

import numpy as np
import pyarrow.parquet as pq

from benchmarks.common import DATA, markdown

SECONDS = 3


@contextmanager
def server(model):
    line = [sys.executable, "-m", "sortal", "serve", "-m", model, "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield urlsplit(process.stdout.readline().strip()).port
        finally:
            process.terminate()


def client(port, bodies, seconds):
    """The latency of each request that one client sends in the time, which is at least one."""
    latencies, end = [], time.perf_counter() + seconds
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for body in cycle(bodies):
            began = time.perf_counter()
            connection.request("POST", "/classify", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            reply = response.read()
            latencies.append(time.perf_counter() - began)
            if response.status != 200:
                raise RuntimeError(reply)
            if time.perf_counter() > end:
                return latencies


def load(port, texts, sizes):
    """Run a client for each batch size at once. The figures are those of the clients with the first size."""
    bodies = {
        size: [json.dumps({"texts": texts[at : at + size]}).encode() for at in range(0, len(texts) - size, size)]
        for size in set(sizes)
    }
    began = time.perf_counter()
    with ThreadPoolExecutor(len(sizes)) as pool:
        runs = list(pool.map(lambda at: client(port, bodies[sizes[at]][at :: len(sizes)], SECONDS), range(len(sizes))))
    seconds = time.perf_counter() - began
    latencies = np.concatenate([run for run, size in zip(runs, sizes, strict=True) if size == sizes[0]])
    median, slow = 1000 * np.percentile(latencies, [50, 99])
    return [f"{median:.2f}", f"{slow:.2f}", f"{len(latencies) * sizes[0] / seconds:,.0f}"]


def main(model="hs"):
    texts = pq.read_table(DATA / "unlabelled" / "municipal_items.parquet")["text"].to_pylist()
    loads = {
        "1 text, 1 client": [1],
        "1 text, 4 clients": [1] * 4,
        "1 text, beside a client that sends 10,000": [1, 10_000],
        "100 texts, 2 clients": [100] * 2,
        "1,000 texts, 2 clients": [1000] * 2,
        "10,000 texts, 1 client": [10_000],
        "10,000 texts, 2 clients": [10_000] * 2,
    }
    with server(model) as port:
        (first,) = client(port, [json.dumps({"texts": texts[:1]}).encode()], 0)
        rows = [["The first request", f"{1000 * first:.2f}", "", ""]]
        rows += [[name, *load(port, texts, sizes)] for name, sizes in loads.items()]
    markdown(["Load", "Median, ms", "99th percentile, ms", "Rows/s"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
