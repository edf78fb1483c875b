"""A thread pool whose results come in the order of its inputs, so that the number of threads changes no result."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from sortal.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The threads asked for, or else one per usable core, up to eight."""
    if threads is None:
        return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    if threads < 1:
        raise InputError(f"`threads=` must be at least 1, not {threads}.")
    return threads


def in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int | None) -> Iterator[Result]:
    """`map`, on several threads that stay only a few items ahead of the reader."""
    threads = thread_count(threads)
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def thread_map(threads: int | None) -> Iterator[Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]]:
    """A `map` for many short rounds of a few items each. The caller's thread takes the first item itself."""
    others = thread_count(threads) - 1

    def mapped(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        first, *rest = items
        waiting = (pool.map if others else map)(work, rest)
        return [work(first), *waiting]

    with ThreadPoolExecutor(max(others, 1)) as pool:
        yield mapped
