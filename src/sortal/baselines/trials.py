"""What runs inside a method's own process: the search for its setting, and its run on the test."""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.baselines.methods import Method, Setting
from sortal.baselines.scoring import merit
from sortal.baselines.task import AUDIT, CLUSTER, Exam, Findings, Predictor, Task


def search(method: Method, exam: Exam) -> Iterator[Any]:
    """Each setting with its merit. Options are varied one at a time from the best so far, or over a whole grid."""
    adapter = _loaded(method, exam.task)
    yield None
    best, highest = method.usual, -np.inf
    for change in _changes(method):
        setting = best | change
        try:
            score = merit(exam, _run(adapter, exam, setting)[0])
        except (ValueError, RuntimeError):  # It diverged, or left no words: the other settings may still do.
            score = None
        if score is not None and score > highest:
            best, highest = setting, score
        yield {"setting": setting, "score": score}


def final(method: Method, exam: Exam, setting: Setting) -> Iterator[Any]:
    """The answers to an exam, and the seconds that they took."""
    adapter = _loaded(method, exam.task)
    yield None
    yield _run(adapter, exam, setting)


def _changes(method: Method) -> list[Setting]:
    if method.grid:
        return [dict(zip(method.options, row, strict=True)) for row in itertools.product(*method.options.values())]
    return [{}, *({option: value} for option, values in method.options.items() for value in values[1:])]


def _loaded(method: Method, task: Task) -> Callable[..., Any]:
    """The adapter, once everything that is paid for only once has been loaded."""
    from threadpoolctl import threadpool_limits

    name, _, function = method.adapter.partition(".")
    module = import_module(f"sortal.baselines.{name}")
    for library in method.needs:
        import_module(library)
    if method.encodes and task.encoder:
        from sortal.scorers.dense import Encoder

        Encoder.open(task.encoder)
    if hasattr(module, "rehearse"):
        module.rehearse(task)
    task.entries()
    task.forced(task.rows["text"].chunk(0)[:1])
    pa.set_cpu_count(task.threads)
    threadpool_limits(task.threads)
    return partial(getattr(module, function), **method.fixed)


def _run(adapter: Callable[..., Any], exam: Exam, setting: Setting) -> tuple[Any, dict[str, float]]:
    began = time.perf_counter()
    made = adapter(exam.task, **setting)
    training = time.perf_counter() - began
    if exam.task.job in (AUDIT, CLUSTER):
        places = exam.column("place")
        answers = Findings(*(column[places] for column in made)) if exam.task.job == AUDIT else made[places]
        return answers, {"seconds": training}
    answers = _by_level(made, exam)
    seconds = time.perf_counter() - began
    return answers, {"seconds": seconds, "train_seconds": training, "predict_seconds": seconds - training}


def _by_level(predict: Predictor, exam: Exam) -> Any:
    """A node for each row and level. A method that gives one node answers above it with that node's ancestors."""
    task, nodes = exam.task, predict(exam.texts)
    if nodes.ndim == 2:
        return nodes
    forced = task.forced(exam.texts)
    nodes = np.where(forced >= 0, forced, nodes)
    ancestors = np.column_stack([task.tree.ancestors_at(level + 1) for level in range(task.level)])
    return np.where(nodes[:, None] >= 0, ancestors[nodes], -1)
