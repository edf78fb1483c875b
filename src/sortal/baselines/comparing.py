"""The comparison itself: each method's search and test in turn, gathered as plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.baselines import scoring, trials
from sortal.baselines.isolation import DONE, isolated
from sortal.baselines.methods import SORTAL, Method, methods_for
from sortal.baselines.reading import Problem
from sortal.baselines.task import AUDIT, CLUSTER, Exam, Task
from sortal.errors import InputError, need


@dataclass(frozen=True)
class Limits:
    """The seconds that a method gets to run on the test, and before that to choose its setting."""

    run: float = 300
    search: float = 120

    def __post_init__(self) -> None:
        if not (0 < self.run < np.inf and 0 <= self.search < np.inf):
            raise InputError("--time-limit is a number of seconds above 0, and --search-limit one from 0 up.")


class Comparison(NamedTuple):
    summary: dict[str, Any]  # What `--json` prints.
    predictions: pa.Table


def compare(
    problem: Problem,
    names: Sequence[str] = (),
    limits: Limits = Limits(),
    tell: Callable[[str], object] = lambda _name: None,
) -> Comparison:
    """Run Sortal and the other methods, one at a time. `tell` hears of each as it begins."""
    test, task = problem.test, problem.test.task
    methods = methods_for(task, names)
    _check_word_sources(task)
    results, answers = [], {}
    for method in methods:
        tell(method.name)
        result = _searched(method, problem.validation, limits.search)
        outcome = isolated(trials.final, (method, test, result["setting"]), limits.run, task.memory)
        result |= {"status": outcome.status, "message": outcome.message, "peak_memory": outcome.memory}
        if outcome.status == DONE:
            answers[method.name], times = outcome.items[0]
            result |= scoring.figures(test, answers[method.name]) | times
            if "accuracy" in result and method.name != SORTAL and SORTAL in answers:
                result |= scoring.gap(test, answers[method.name], answers[SORTAL])
        results.append(result)
    return Comparison(_conditions(problem, limits) | {"methods": results}, _predictions(test, answers))


def _check_word_sources(task: Task) -> None:
    """A wrong name or file stops the run before any method has started."""
    if task.encoder:
        from sortal.scorers.dense import Encoder

        Encoder.open(task.encoder)
    if task.vectors:
        need("gensim", "compare")
        from sortal.baselines.vectors import read_vectors

        read_vectors(task.vectors, most=10)


def _searched(method: Method, exam: Exam | None, seconds: float) -> dict[str, Any]:
    """The best setting tried within the limit, or else the usual one."""
    result: dict[str, Any] = {"method": method.name, "setting": method.usual, "search": None, "trials": []}
    if exam and seconds and method.options:
        outcome = isolated(trials.search, (method, exam), seconds, exam.task.memory)
        result |= {"search": outcome.status, "trials": outcome.items}
        if scored := [trial for trial in outcome.items if trial["score"] is not None]:
            result["setting"] = max(scored, key=lambda trial: trial["score"])["setting"]
    return result


def _conditions(problem: Problem, limits: Limits) -> dict[str, Any]:
    task = problem.test.task
    return {
        "job": task.job,
        "rows": len(problem.test.asked),
        "input_rows": len(task.rows),
        "validation_rows": len(problem.validation.asked) if problem.validation else 0,
        "depth": task.level,
        "k": task.k or None,
        "planted": problem.planted,
        "word_vectors": task.vectors.name if task.vectors else task.encoder,
        "time_limit": limits.run,
        "search_limit": limits.search,
        "memory_limit": task.memory,
        "threads": task.threads,
        "seed": task.seed,
    }


def _predictions(exam: Exam, answers: dict[str, Any]) -> pa.Table:
    """The scored rows, with what each method that finished made of them."""
    job = exam.task.job

    def codes(nodes: Any) -> pa.Array:
        return exam.task.tree.codes.take(pa.array(nodes, mask=nodes < 0))

    columns = {"sortal_row": exam.asked["row"], "text": exam.texts, "label": codes(exam.column("node"))}
    if job == AUDIT or (exam.column("truth") != exam.column("node")).any():
        columns["true_label"] = codes(exam.column("truth"))
    for name, made in answers.items():
        if job == AUDIT:
            columns |= {f"{name}_flagged": made.flagged, f"{name}_score": made.scores}
            columns[f"{name}_label"] = codes(made.repaired)
        else:
            columns[name] = pa.array(made, mask=made < 0) if job == CLUSTER else codes(made[:, -1])
    return pa.table(columns)
