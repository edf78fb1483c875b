"""Adds up what changed between two runs, as the JSON values that `diff --json` prints."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sortal.core import Array
from sortal.evaluation.summary import aligned
from sortal.messages import Messages, number
from sortal.reporting.codes import CODERS
from sortal.reporting.columns import short_texts
from sortal.reporting.diff.pairing import CodedRun, Pairs, pair_rows
from sortal.reporting.spending.rows import Spending
from sortal.reporting.spending.set_aside import SET_ASIDE, TOTAL, UNCODED

Json = dict[str, Any]
KINDS = ("unchanged", "moved", "added", "gone", "repriced")
_EXAMPLES, _CANDIDATES, _MOVES_WITH_EXAMPLES, _MOVES_PRINTED, _LONGEST_NAME = 3, 20, 200, 15, 36


class Diff(dict[str, Any]):
    """The figures of `diff --json`, by key. `print` gives the summary that the command shows."""

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        say, money = Messages("diff"), [self["measure"]] if self["measure"] else []

        def figures(part: Json) -> list[str]:
            return [number(part["rows"]), *(number(part["amount"], 2) for _ in money)]

        yield from aligned(
            [["", say("rows"), *money], *([say(kind), *figures(self[kind])] for kind in KINDS[: 4 + len(money)])], 1
        )
        if moves := self["moves"][:_MOVES_PRINTED]:
            rows = [
                [
                    _short(title_of(move["from"], say)),
                    _short(title_of(move["to"], say)),
                    _short(_example(move)),
                    *figures(move),
                ]
                for move in moves
            ]
            yield ""
            yield from aligned([[say("from"), say("to"), say("example"), say("rows"), *money], *rows], 3)
        if len(self["moves"]) > len(moves):
            yield say("more_moves", n=len(self["moves"]) - len(moves))


def title_of(category: Json, say: Messages) -> str:
    """A node's code and name, or the title of a category that is no node, such as "not coded"."""
    if category["code"] is None:
        return say(category["line"])
    return str(category["code"] if category["name"] == category["code"] else f"{category['code']} {category['name']}")


class Changes:
    """Two runs side by side. A category is a node at `level`, "not coded", or a reason to set a row aside."""

    def __init__(self, old: Spending, new: Spending, level: int | None) -> None:
        self._has_money, self._scale = bool(new.money), min(old.scan.scale, new.scan.scale)
        self._categories: dict[tuple[str, str | None], Json] = {}
        self._new, self._old = self._run(new, level), self._run(old, level)  # The new run's names come first.
        self._pairs: Pairs = pair_rows(self._old, self._new)

    def to_json(self) -> Diff:
        old, new, pairs = self._old, self._new, self._pairs
        moved = old.categories[pairs.old] != new.categories[pairs.new]
        gone, added = np.delete(np.arange(len(old.units)), pairs.old), np.delete(np.arange(len(new.units)), pairs.new)
        # A row moves with its old money. Any change in that money then belongs to its new category.
        sources, targets, units = (
            old.categories[pairs.old[moved]],
            new.categories[pairs.new[moved]],
            old.units[pairs.old[moved]],
        )
        difference = new.units[pairs.new] - old.units[pairs.old]
        flows = {
            "old": (old.categories, old.units),
            "gone": (old.categories[gone], old.units[gone]),
            "moved_out": (sources, units),
            "moved_in": (targets, units),
            "added": (new.categories[added], new.units[added]),
            "repriced": (new.categories[pairs.new[difference != 0]], difference[difference != 0]),
            "new": (new.categories, new.units),
        }
        coders = new.coders[pairs.new[moved]]
        return Diff(
            old={"name": old.spending.source.name} | self._sum(old.units),
            new={"name": new.spending.source.name} | self._sum(new.units),
            measure=new.spending.money.name if new.spending.money else None,
            matched_by=pairs.columns,
            unchanged=self._sum(old.units[pairs.old[~moved]]),
            moved=self._sum(units),
            added=self._sum(new.units[added]) | {"examples": self._examples(new, [added])[0]},
            gone=self._sum(old.units[gone]) | {"examples": self._examples(old, [gone])[0]},
            repriced=self._sum(difference[difference != 0]),
            moved_by={CODERS[coder]: self._sum(units[coders == coder]) for coder in np.unique(coders)},
            moves=self._moves(sources, targets, units, pairs.new[moved]),
            categories=self._by_category(flows),
        )

    def _run(self, spending: Spending, level: int | None) -> CodedRun:
        outline, pieces = spending.outline, []
        lines: list[tuple[str, str | None, str | None]] = [
            ("node", code, name) for code, name in zip(outline.codes, outline.names, strict=True)
        ]
        others = {UNCODED: "uncoded", **SET_ASIDE}
        lines += [(others[line], None, None) for line in sorted(others)]
        for line, code, name in lines:
            self._categories.setdefault((line, code), {"line": line, "code": code, "name": name})
        numbers = {key: at for at, key in enumerate(self._categories)}
        category_of = np.array([numbers[line, code] for line, code, _ in lines], np.int32)  # Negative lines wrap round.
        for rows in spending.rows():
            own = outline.ancestors_at(rows["line"], level) if level else rows["line"]
            units = rows["units"] // (spending.scan.scale // self._scale)
            pieces.append([values[own != TOTAL] for values in (rows["number"], category_of[own], units, rows["coder"])])
        return CodedRun(spending, *map(np.concatenate, zip(*pieces, strict=True)))

    def _sum(self, units: Array) -> Json:
        return self._part(len(units), int(units.sum()))

    def _part(self, rows: int, units: int) -> Json:
        return {"rows": rows, "amount": units / self._scale if self._has_money else None}

    def _moves(self, sources: Array, targets: Array, units: Array, positions: Array) -> list[Json]:
        """Each pair of categories with the rows that went from one to the other, most money first."""
        categories, keys = list(self._categories.values()), sources.astype(np.int64) << 32 | targets
        order = np.argsort(keys, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else []
        groups.sort(key=lambda rows: (-np.abs(units[rows]).sum(), -len(rows)))
        examples = self._examples(self._new, [positions[rows] for rows in groups[:_MOVES_WITH_EXAMPLES]])
        return [
            {"from": categories[sources[rows[0]]], "to": categories[targets[rows[0]]]}
            | self._sum(units[rows])
            | {"examples": examples[at] if at < len(examples) else []}
            for at, rows in enumerate(groups)
        ]

    def _examples(self, run: CodedRun, groups: list[Array]) -> list[list[Json]]:
        """For each group of positions, its largest rows that have different texts."""
        largest = [group[np.lexsort((group, -np.abs(run.units[group])))[:_CANDIDATES]] for group in groups]
        wanted = run.numbers[np.concatenate([np.empty(0, np.int64), *largest])]
        texts, examples = short_texts(run.spending.source, wanted, run.spending.request.text), []
        for positions in largest:
            by_text: dict[str, Json] = {}
            for row, units in zip(run.numbers[positions].tolist(), run.units[positions].tolist(), strict=True):
                text = texts.get(row, "")
                by_text.setdefault(text, {"row": row + 1, "text": text, "amount": self._part(1, units)["amount"]})
            examples.append(list(by_text.values())[:_EXAMPLES])
        return examples

    def _by_category(self, flows: dict[str, tuple[Array, Array]]) -> list[Json]:
        """The categories in which anything changed, the largest change first."""
        size, rows, units = len(self._categories), {}, {}
        for name, (categories, own) in flows.items():
            rows[name], units[name] = np.bincount(categories, minlength=size), np.zeros(size, np.int64)
            np.add.at(units[name], categories, own)
        changed = np.flatnonzero(sum(counts for name, counts in rows.items() if name not in ("old", "new")))
        order = np.lexsort([-np.abs(sums["new"] - sums["old"])[changed] for sums in (rows, units)])
        listed = list(self._categories.values())
        return [
            listed[at] | {name: self._part(int(rows[name][at]), int(units[name][at])) for name in flows}
            for at in changed[order]
        ]


def _example(move: Json) -> str:
    return str(move["examples"][0]["text"]) if move["examples"] else ""


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"
