"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(os.environ.get("SORTAL_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
OWN_DATA = Path(__file__).parent / "data"


def markdown(header, rows):
    """Print a table."""
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n", flush=True)


def timed(work, *arguments, **options):
    """The result of a call, and its wall-clock seconds."""
    began = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - began


# A child inherits its parent's peak memory, so the command is started by a small process in between.
_MEASURE = (
    "import resource, subprocess, sys, time; began = time.perf_counter(); "
    "done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); "
    "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); "
    "sys.exit(done.returncode)"
)


def command(*arguments, **variables):
    """Run `sortal` as a process, with more environment variables: its wall-clock seconds, and its peak memory in GB."""
    line = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "sortal", *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 2**20
