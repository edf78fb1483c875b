"""`sortal review` at size: opening a million rows, a key press in Chromium, and search among 200,000 nodes."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
from playwright.sync_api import sync_playwright

import sortal
from benchmarks.common import DATA, markdown, timed
from sortal.tables import open_table, write_table

ROWS, TRAINING_ROWS, NODES, PRESSES, WORDS = 1_000_000, 50_000, 200_000, 60, 60
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# From the key going down to the frame after the server's confirmation has been drawn.
STOPWATCH = """() => {
  window.waits = [];
  let began;
  addEventListener("keydown", (event) => (began = event.timeStamp), true);
  const stop = () => requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - began)));
  new MutationObserver(stop).observe(document.getElementById("card"), { childList: true });
}"""


@contextmanager
def serving(*arguments):
    """A client of the running command, and the seconds from its start to its first card."""
    line = [sys.executable, "-m", "sortal", "review", "--port", "0", *map(str, arguments)]
    began = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            with httpx.Client(base_url=process.stdout.readline().strip(), trust_env=False, timeout=120) as client:
                client.headers["sortal-run"] = client.get("api/about").json()["run"]
                client.post("api/state", json={"reviewer": "benchmark"}).raise_for_status()
                yield client, time.perf_counter() - began
        finally:
            process.terminate()


def key_presses(address):
    """Milliseconds for each accept, skip and undo."""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
        page.goto(address)
        page.wait_for_selector("#text")
        page.evaluate(STOPWATCH)
        for count in range(PRESSES):
            accept = "Enter" if page.locator(".suggestion").count() else "n"
            page.keyboard.press({3: "s", 5: "u"}.get(count % 6, accept))
            while page.evaluate("waits.length") <= count:
                time.sleep(0.05)
        return page.evaluate("waits")


def large_taxonomy(names):
    """Three levels, named with real product descriptions."""
    numbers = np.arange(NODES)
    parents = np.where(numbers < 100, -1, np.where(numbers < 5000, numbers % 100, 100 + numbers % 4900))
    codes = np.char.add("N", numbers.astype(str))
    return pa.table({"code": codes, "parent": np.where(parents < 0, "", codes[parents]), "name": names[:NODES]})


def searches(client, names):
    """Milliseconds for each keystroke of some names and codes, over HTTP."""
    typed = [name[:12] for name in names[:WORDS].to_pylist()] + ["N123456"]
    queries = [text[:length] for text in typed for length in range(1, len(text) + 1)]
    return [timed(lambda q=q: client.get("api/search", params={"q": q}).raise_for_status())[1] * 1000 for q in queries]


def spread(waits):
    return "median {:.0f} ms, 95th percentile {:.0f} ms, slowest {:.0f} ms".format(*np.percentile(waits, [50, 95, 100]))


def main(folder):
    items = open_table(sorted((DATA / "barcodes").glob("train-*.parquet"))).read(["text", "label"])
    items = items.take(np.random.default_rng(0).permutation(len(items))[: ROWS + TRAINING_ROWS])
    model = sortal.train(items.slice(ROWS), taxonomy=DATA / "barcodes" / "taxonomy.csv")
    model.save(folder / "model.sortal")
    coded, results = model.classify(items.slice(0, ROWS)), []
    for suffix in ("parquet", "csv"):
        write_table(coded, folder / f"coded.{suffix}")
        with serving(folder / f"coded.{suffix}", "-m", folder / "model.sortal") as (client, seconds):
            results.append((f"Open {len(coded):,} rows of {suffix}, to the first card", f"{seconds:.1f} s", "10 s"))
            if suffix == "csv":
                results.append(("Key press, stored and drawn", spread(key_presses(str(client.base_url))), "100 ms"))
                _, seconds = timed(lambda: client.post("api/learn", json={"reviewer": "benchmark"}).raise_for_status())
                results.append(("Learn and score the open cards again", f"{seconds:.1f} s", ""))
    names = items["text"].combine_chunks()
    write_table(large_taxonomy(names), folder / "taxonomy.parquet")
    write_table(pa.table({"text": names[:100], "sortal_checked": [""] * 100}), folder / "sample.csv")
    with serving(folder / "sample.csv", "--taxonomy", folder / "taxonomy.parquet") as (client, seconds):
        results.append((f"Open with {NODES:,} nodes", f"{seconds:.1f} s", ""))
        results.append((f"Search {NODES:,} nodes, each keystroke", spread(searches(client, names)), "50 ms"))
    markdown(["Review", "Measured", "Aim"], results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
