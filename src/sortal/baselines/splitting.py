"""Which rows train, which choose the settings, and which are scored."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sortal.baselines.task import AUDIT, LABELS, NO_LABELS, ScoredTask, Task
from sortal.core import Array, assign_folds, duplicate_keys, folding_table, held_keys, split_words
from sortal.errors import InputError
from sortal.taxonomy import Taxonomy

_SHARE = 0.15
_FOLDS = 100
_MOST_SEARCH_ROWS, _MOST_VALIDATION_ROWS = 20_000, 5_000


def split_task(task: Task, tables: list[pa.Table]) -> tuple[ScoredTask | None, ScoredTask]:
    """The validation task and the test. No row is scored in both. Both stop at the level of the deepest test label."""
    validation, test = (_for_learning if task.job == LABELS else _without_learning)(task, tables)
    truth = test.column("truth")
    level = min(task.level, int(task.tree.levels[truth[truth >= 0]].max(initial=1)))
    return validation and _down_to(level, validation), _down_to(level, test)


def planted(tables: list[pa.Table], share: float, tree: Taxonomy, level: int, seed: int) -> tuple[list[pa.Table], int]:
    """Take the labels as true, and move a share of them: to a sibling class if there is one, or else to any other."""
    if not 0 < share <= 0.5:
        raise InputError(f"`plant=` is a share of the rows, above 0 and up to 0.5, not {share:g}.")
    random, changed, errors = np.random.default_rng(seed), [], 0
    truths = [tree.ancestors_at(level)[np.asarray(table["node"])] for table in tables]
    classes = np.unique(np.concatenate(truths))
    for table, truth in zip(tables, truths, strict=True):
        given = truth.copy()
        moved = random.choice(len(truth), round(share * len(truth)), replace=False)
        for node in np.unique(truth[moved]):
            others = classes[~tree.contains(classes, node) & ~tree.contains(node, classes)]
            siblings = others[tree.parents[others] == tree.parents[node]]
            rows = moved[truth[moved] == node]
            given[rows] = random.choice(siblings if len(siblings) else others if len(others) else [node], len(rows))
        changed.append(_replaced(_replaced(table, "truth", truth), "node", given))
        errors += int((given != truth).sum())
    return changed, errors


def _down_to(level: int, scored: ScoredTask) -> ScoredTask:
    return replace(scored, task=replace(scored.task, level=level))


def _without_learning(task: Task, tables: list[pa.Table]) -> tuple[ScoredTask | None, ScoredTask]:
    """Settings are chosen on 15% of the first file that has true labels. The last file's other rows are scored."""
    rows = pa.concat_tables(tables)
    known, last = _known(rows), np.arange(len(rows)) >= len(rows) - len(tables[-1])
    pool = known & ~last if (known & ~last).any() else known
    choosing = np.zeros(len(rows), bool)
    if pool.any():
        choosing[pool] = _held_out(rows.filter(pool), task.seed)
    is_scored = last & ~choosing & (known | ~known.any())
    if not is_scored.any():
        raise InputError("The last file has no row with a true label to score. Fill its column, or leave the file out.")
    if task.job == NO_LABELS:
        task = task.with_rows(_visible(tables[0], task.job))
        validation = ScoredTask(task.with_rows(_sample(task.rows, task.seed)), _few(rows.filter(choosing), task.seed))
        return validation, ScoredTask(task, rows.filter(is_scored))
    test = _transductive(task, rows, is_scored)
    # The search for settings gets the validation rows, and a bounded sample of the others.
    seen = _drawn(choosing, _MOST_VALIDATION_ROWS, task.seed)
    seen |= _drawn(~choosing, _MOST_SEARCH_ROWS, task.seed)
    return _transductive(task, rows.filter(seen), choosing[seen]) if choosing.any() else None, test


def _for_learning(task: Task, tables: list[pa.Table]) -> tuple[ScoredTask, ScoredTask]:
    """70/15/15 of one file. The test's models learn from the validation rows too."""
    if len(tables) == 1:
        held = _held_out(tables[0], task.seed)
        train, test, share = tables[0].filter(~held), tables[0].filter(held), _SHARE / (1 - _SHARE)
    else:
        (train, test), share = tables, _SHARE
    held = _held_out(train, task.seed + 1, share)
    search = task.with_rows(_visible(_sample(train.filter(~held), task.seed), LABELS))
    return ScoredTask(search, _few(train.filter(held), task.seed)), ScoredTask(
        task.with_rows(_visible(train, LABELS)), test
    )


def _transductive(task: Task, rows: pa.Table, is_scored: Array) -> ScoredTask:
    """A task in which a method works on all the rows, and some of them are scored."""
    scored_rows = rows.append_column("place", pa.array(np.arange(len(rows)))).filter(is_scored)
    return ScoredTask(task.with_rows(_visible(rows, task.job)), scored_rows)


def _held_out(rows: pa.Table, seed: int, share: float = _SHARE) -> Array:
    """About this share of the rows. A group stays on one side, and so do texts that differ only in their numbers."""
    keys = duplicate_keys(split_words(rows["text"].combine_chunks(), folding_table()))
    groups = np.asarray(rows["key"]) if "key" in rows.column_names else None
    # Groups differ in size, so one fold could be far from the share. Small folds are taken for as long as they fit.
    _, inverse, sizes = np.unique(
        assign_folds(held_keys(keys, groups), _FOLDS, seed), return_inverse=True, return_counts=True
    )
    if len(sizes) < 2:
        raise InputError("The rows cannot be split: they are all copies of one text, or of one group. Add others.")
    taken, room = np.zeros(len(sizes), bool), share * len(rows)
    for number, size in enumerate(sizes.tolist()):
        if size <= room + 0.5:
            taken[number], room = True, room - size
    taken[sizes.argmin()] |= not taken.any()
    held: Array = taken[inverse]
    return held


def _visible(rows: pa.Table, job: str) -> pa.Table:
    """The columns that a method may see."""
    shown = rows.select([name for name in ("text", "node", "group") if name in rows.column_names])
    return shown if job in (LABELS, AUDIT) else _replaced(shown, "node", np.full(len(rows), -1, np.int32))


def _known(rows: pa.Table) -> Array:
    return np.asarray(rows["truth"]) >= 0


def _drawn(among: Array, most: int, seed: int) -> Array:
    """A mask of up to `most` random rows, of those that are true in `among`."""
    drawn = np.zeros(len(among), bool)
    drawn[np.random.default_rng(seed).permutation(np.flatnonzero(among))[:most]] = True
    return drawn


def _sample(rows: pa.Table, seed: int, most: int = _MOST_SEARCH_ROWS) -> pa.Table:
    return rows.filter(_drawn(np.ones(len(rows), bool), most, seed))


def _few(rows: pa.Table, seed: int) -> pa.Table:
    return _sample(rows, seed, _MOST_VALIDATION_ROWS)


def _replaced(rows: pa.Table, name: str, values: Array) -> pa.Table:
    return rows.set_column(rows.schema.get_field_index(name), name, pa.array(values))
