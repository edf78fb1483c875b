"""Work in a process of its own, so that it can be stopped at a limit and its peak memory can be measured."""

import logging
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

DONE, TIME_LIMIT, MEMORY_LIMIT, FAILED = "done", "time limit", "memory limit", "failed"

Work = Callable[..., Iterator[Any]]

_READY, _ITEM = "ready", "item"
_POLL_SECONDS = 0.05


@dataclass
class ProcessResult:
    status: str = FAILED
    items: list[Any] = field(default_factory=list)
    memory: int | None = None  # The peak, in bytes.
    message: str = ""


def isolated(work: Work, arguments: tuple[Any, ...], seconds: float, memory: int) -> ProcessResult:
    """Collect what a generator yields. Its first `yield` says that its libraries are loaded, and starts the clock."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with tempfile.TemporaryDirectory() as folder, ours:
        process = context.Process(target=_child_main, args=(theirs, folder))
        process.start()
        try:
            theirs.close()
            ours.send((work, arguments))
            return _watch(process, ours, seconds, memory)
        except (EOFError, ConnectionError):
            process.join()
            return ProcessResult(message=f"Its process ended with status {process.exitcode}.")
        finally:
            process.kill()
            process.join()


def _watch(process: Any, pipe: Any, seconds: float, memory: int) -> ProcessResult:
    outcome, deadline = ProcessResult(), float("inf")
    while True:
        outcome.memory = _peak_of(process.pid) or outcome.memory
        if (outcome.memory or 0) > memory or time.monotonic() > deadline:
            outcome.status = MEMORY_LIMIT if (outcome.memory or 0) > memory else TIME_LIMIT
            return outcome
        if not pipe.poll(_POLL_SECONDS):
            continue
        kind, value = pipe.recv()
        if kind == _READY:
            deadline = time.monotonic() + seconds
        elif kind == _ITEM:
            outcome.items.append(value)
        else:
            outcome.status, (outcome.message, outcome.memory) = kind, value
            return outcome


def _child_main(pipe: Any, folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops it.
    os.dup2(2, 1)  # Standard output is for the results.
    tempfile.tempdir = folder  # The parent removes it, however this process ends.
    logging.disable(logging.WARNING)
    status, message = DONE, ""
    try:
        work, arguments = pipe.recv()
        steps = work(*arguments)
        pipe.send((_READY, next(steps)))
        warnings.simplefilter("ignore")
        for item in steps:
            pipe.send((_ITEM, item))
    except MemoryError:
        status = MEMORY_LIMIT
    except Exception as error:
        status, message = FAILED, str(error) or type(error).__name__
    with suppress(ConnectionError):
        pipe.send((status, (message, _own_peak())))


def _peak_of(pid: int) -> int | None:
    """Known only on Linux."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) << 10
    return None


def _own_peak() -> int | None:
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return _peak_of(os.getpid())
