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
from sortal.baselines.scoring import selection_score
from sortal.baselines.task import AUDIT, CLUSTER, LabelIssues, Predictor, ScoredTask, Task


def search(method: Method, scored: ScoredTask) -> Iterator[Any]:
    """Each setting with its score. Options are varied one at a time from the best so far, or over a whole grid."""
    adapter = _loaded(method, scored.task)
    yield None
    best, highest = method.defaults, -np.inf
    for change in _changes(method):
        setting = best | change
        try:
            score = selection_score(scored, _run(adapter, scored, setting)[0])
        except (ValueError, RuntimeError):  # It diverged, or left no words: the other settings may still do.
            score = None
        if score is not None and score > highest:
            best, highest = setting, score
        yield {"setting": setting, "score": score}


def final(method: Method, scored: ScoredTask, setting: Setting) -> Iterator[Any]:
    """The answers for the scored rows, and the seconds that they took."""
    adapter = _loaded(method, scored.task)
    yield None
    yield _run(adapter, scored, setting)


def _changes(method: Method) -> list[Setting]:
    if method.grid:
        return [dict(zip(method.options, row, strict=True)) for row in itertools.product(*method.options.values())]
    return [{}, *({option: value} for option, values in method.options.items() for value in values[1:])]


def _loaded(method: Method, task: Task) -> Callable[..., Any]:
    """The adapter, with its libraries, encoder and compiled code loaded, so that loading is not timed."""
    from threadpoolctl import threadpool_limits

    name, _, function = method.adapter.partition(".")
    module = import_module(f"sortal.baselines.{name}")
    for library in method.needs:
        import_module(library)
    if method.uses_encoder and task.encoder:
        from sortal.scorers.dense import Encoder

        Encoder.open(task.encoder)
    if hasattr(module, "warm_up"):
        module.warm_up(task)
    task.entries()
    task.forced(task.rows["text"].chunk(0)[:1])
    pa.set_cpu_count(task.threads)
    threadpool_limits(task.threads)
    return partial(getattr(module, function), **method.fixed)


def _run(adapter: Callable[..., Any], scored: ScoredTask, setting: Setting) -> tuple[Any, dict[str, float]]:
    began = time.perf_counter()
    made = adapter(scored.task, **setting)
    training = time.perf_counter() - began
    if scored.task.job in (AUDIT, CLUSTER):
        places = scored.column("place")
        answers = LabelIssues(*(column[places] for column in made)) if scored.task.job == AUDIT else made[places]
        return answers, {"seconds": training}
    answers = _by_level(made, scored)
    seconds = time.perf_counter() - began
    return answers, {"seconds": seconds, "train_seconds": training, "predict_seconds": seconds - training}


def _by_level(predict: Predictor, scored: ScoredTask) -> Any:
    """A node for each row and level. A method that gives one node answers above it with that node's ancestors."""
    task, nodes = scored.task, predict(scored.texts)
    if nodes.ndim == 2:
        return nodes
    forced = task.forced(scored.texts)
    nodes = np.where(forced >= 0, forced, nodes)
    ancestors = np.column_stack([task.tree.ancestors_at(level + 1) for level in range(task.level)])
    return np.where(nodes[:, None] >= 0, ancestors[nodes], -1)
