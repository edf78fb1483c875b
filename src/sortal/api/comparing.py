"""`compare`: the classic methods, run beside Sortal on the user's data."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.api.output import Output, input_files, table_output
from sortal.baselines.comparing import TimeLimits, run_methods
from sortal.baselines.reading import CompareOptions, read_splits
from sortal.core import memory_size
from sortal.errors import InputError
from sortal.reporting.compare.page import comparison_page, comparison_text
from sortal.reporting.page import open_page
from sortal.tables import Columns, ReadOptions, column_names

_log = logging.getLogger("sortal")


class Comparison(dict[str, Any]):
    """The figures of `compare --json`, by key. `print` gives the table that the command shows."""

    predictions: pa.Table  # The scored rows, with each method's answer.

    def __str__(self) -> str:
        return comparison_text(self)


def compare(
    train: Any,
    test: Any = None,
    *,
    job: str | None = None,
    methods: str | Sequence[str] | None = None,
    time_limit: float = TimeLimits.run,
    search_limit: float = TimeLimits.search,
    predictions: Output = None,
    report: str | Path | None = None,
    taxonomy: Any = None,
    catalogue: Any = None,
    rules: Any = None,
    vectors: str | Path | None = None,
    encoder: str | None = None,
    level: int | None = None,
    group: str | None = None,
    truth: str | None = None,
    plant: float = CompareOptions.plant,
    k: int | None = None,
    text: Columns = None,
    label: str | None = None,
    language: str | None = None,
    threads: int = 1,
    seed: int = 0,
    memory: int | str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
) -> Comparison:
    """Each method's quality, time and memory. `train` alone is split; `predictions` and `report` name files to write.

    Each method runs in a new process, so a script must call this under `if __name__ == "__main__":`.
    """
    tables, limits = [train] if test is None else [train, test], TimeLimits(time_limit, search_limit)
    paths = [Path(table) for table in tables if isinstance(table, str | os.PathLike)]
    _check_paths(paths, predictions)
    names = [name.lower() for given in column_names(methods) for name in given.replace(",", " ").split()]
    options = CompareOptions(
        job=job,
        taxonomy=taxonomy,
        catalogue=catalogue,
        rules=rules,
        vectors=None if vectors is None else Path(vectors),
        encoder=encoder,
        text=column_names(text),
        label=label,
        truth=truth,
        group=group,
        level=level,
        k=k,
        plant=plant,
        threads=threads,
        seed=seed,
        memory=memory_size(memory),
        reading=ReadOptions(sheet, encoding),
    )
    inputs = input_files(*tables, taxonomy, catalogue, rules, vectors)
    with open_page(report, inputs) as write_page, table_output(predictions, exact=exact, inputs=inputs) as out:
        summary, answers = run_methods(read_splits(tables, options), names, limits)
        out.write(answers)
        if report:
            write_page(comparison_page(summary, [path.name for path in paths], language or "en"))
    if report:
        _log.info(f"Wrote the page {report}.")
    found = Comparison(summary)
    found.predictions = answers
    return found


def _check_paths(paths: list[Path], predictions: Output) -> None:
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(
            "The training and test rows are the same file, which would flatter every method. Give it once to split it."
        )
    if str(predictions) == "-":
        raise InputError("Standard output is for the comparison. Give `predictions=` the name of a file.")
