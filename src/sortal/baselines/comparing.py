"""The comparison itself: each method's search and test in turn, gathered as plain data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.baselines import scoring, trials
from sortal.baselines.isolation import DONE, isolated
from sortal.baselines.methods import SORTAL, Method, methods_for
from sortal.baselines.reading import Splits
from sortal.baselines.task import AUDIT, CLUSTER, ScoredTask, Task
from sortal.errors import InputError, need


@dataclass(frozen=True)
class TimeLimits:
    """The seconds that a method gets to run on the test, and before that to choose its setting."""

    run: float = 300
    search: float = 120

    def __post_init__(self) -> None:
        if not (0 < self.run < np.inf and 0 <= self.search < np.inf):
            raise InputError("`time_limit=` is a number of seconds above 0, and `search_limit=` one from 0 up.")


def run_methods(splits: Splits, names: Sequence[str], limits: TimeLimits) -> tuple[dict[str, Any], pa.Table]:
    """Run Sortal and the other methods, one at a time. Gives the figures, and the scored rows with every answer."""
    test, task = splits.test, splits.test.task
    methods = methods_for(task, names)
    _check_word_sources(task)
    results, answers = [], {}
    for method in methods:
        logging.getLogger("sortal").info(f"Running {method.name}.")
        result = _searched(method, splits.validation, limits.search)
        outcome = isolated(trials.final, (method, test, result["setting"]), limits.run, task.memory)
        result |= {"status": outcome.status, "message": outcome.message, "peak_memory": outcome.memory}
        if outcome.status == DONE:
            answers[method.name], times = outcome.items[0]
            result |= scoring.figures(test, answers[method.name]) | times
            if "accuracy" in result and method.name != SORTAL and SORTAL in answers:
                result |= scoring.gap(test, answers[method.name], answers[SORTAL])
        results.append(result)
    return _conditions(splits, limits) | {"methods": results}, _predictions(test, answers)


def _check_word_sources(task: Task) -> None:
    """A wrong name or file stops the run before any method has started."""
    if task.encoder:
        from sortal.scorers.dense import Encoder

        Encoder.open(task.encoder)
    if task.vectors:
        need("gensim", "compare")
        from sortal.baselines.vectors import read_vectors

        read_vectors(task.vectors, most=10)


def _searched(method: Method, scored: ScoredTask | None, seconds: float) -> dict[str, Any]:
    """The best setting tried within the limit, or else the default."""
    result: dict[str, Any] = {"method": method.name, "setting": method.defaults, "search": None, "trials": []}
    if scored and seconds and method.options:
        outcome = isolated(trials.search, (method, scored), seconds, scored.task.memory)
        result |= {"search": outcome.status, "trials": outcome.items}
        if finished := [trial for trial in outcome.items if trial["score"] is not None]:
            result["setting"] = max(finished, key=lambda trial: trial["score"])["setting"]
    return result


def _conditions(splits: Splits, limits: TimeLimits) -> dict[str, Any]:
    task = splits.test.task
    return {
        "job": task.job,
        "rows": len(splits.test.scored_rows),
        "input_rows": len(task.rows),
        "validation_rows": len(splits.validation.scored_rows) if splits.validation else 0,
        "depth": task.level,
        "k": task.k or None,
        "planted": splits.planted,
        "word_vectors": task.vectors.name if task.vectors else task.encoder,
        "time_limit": limits.run,
        "search_limit": limits.search,
        "memory_limit": task.memory,
        "threads": task.threads,
        "seed": task.seed,
    }


def _predictions(scored: ScoredTask, answers: dict[str, Any]) -> pa.Table:
    """The scored rows, with what each method that finished made of them."""
    job = scored.task.job

    def codes(nodes: Any) -> pa.Array:
        return scored.task.tree.codes.take(pa.array(nodes, mask=nodes < 0))

    columns = {"sortal_row": scored.scored_rows["row"], "text": scored.texts, "label": codes(scored.column("node"))}
    if job == AUDIT or (scored.column("truth") != scored.column("node")).any():
        columns["true_label"] = codes(scored.column("truth"))
    for name, made in answers.items():
        if job == AUDIT:
            columns |= {f"{name}_flagged": made.flagged, f"{name}_score": made.scores}
            columns[f"{name}_label"] = codes(made.repaired)
        else:
            columns[name] = pa.array(made, mask=made < 0) if job == CLUSTER else codes(made[:, -1])
    return pa.table(columns)
