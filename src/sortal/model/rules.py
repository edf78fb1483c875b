"""Keyword rules: a phrase forces a node, or limits the choice to some subtrees."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, KeyTable, Words, folding_table, split_words
from sortal.core.ragged import starts_of
from sortal.core.tokeniser import BASE, with_signs
from sortal.errors import InputError
from sortal.tables import ReadOptions, Source, codes_of, fold, open_table, texts_of
from sortal.taxonomy import Taxonomy

ALL_WORDS = 1 << 30
_KEYWORD_COLUMNS = ("keyword", "keywords", "phrase", "palavra-chave", "palavra", "termo", "expressão", "pattern")
_CODE_COLUMNS = ("code", "codes", "código", "códigos")
_ACTIONS = {"force": True, "forcar": True, "definir": True, "limit": False, "limitar": False}


class Rule(NamedTuple):
    keyword: str
    codes: tuple[str, ...]
    forces: bool
    name: str


class Rules:
    """Rules in the order in which they win: more words first, then forcing before limiting, then the earlier line."""

    def __init__(self, rules: Sequence[Rule], taxonomy: Taxonomy) -> None:
        self.rules = [Rule(keyword, tuple(codes), bool(forces), name) for keyword, codes, forces, name in rules]
        lengths = np.diff(_words([rule.keyword for rule in self.rules]).row_starts)
        order = sorted(range(len(rules)), key=lambda number: (-lengths[number], not self.rules[number].forces))
        self.rules = [self.rules[number] for number in order]
        self.names = pa.array([rule.name for rule in self.rules], pa.string())
        self.node_starts = starts_of(np.array([len(rule.codes) for rule in self.rules], np.int64))
        nodes = taxonomy.resolve(pa.array([code for rule in self.rules for code in rule.codes], pa.string()))
        if (nodes < 0).any():
            lost = self.rules[int(np.searchsorted(self.node_starts, nodes.argmin(), "right")) - 1]
            raise InputError(
                f"The rule {lost.name!r} names a code that the taxonomy lacks. Give revised rules with `rules=`."
            )
        self.nodes = nodes[np.lexsort((nodes, np.repeat(np.arange(len(rules)), np.diff(self.node_starts))))]
        # For each rule, and last for no rule: the node that it forces, or -1.
        forces = [rule.forces for rule in self.rules]
        self.forced = np.append(np.where(forces, self.nodes[self.node_starts[:-1]], -1), -1).astype(np.int32)
        self._index_phrases()

    def __len__(self) -> int:
        return len(self.rules)

    @classmethod
    def read(cls, data: Any, taxonomy: Taxonomy, options: ReadOptions = ReadOptions()) -> "Rules":  # noqa: B008
        """Read a table with the columns `keyword` and `code`, and optionally `action` and `name`."""
        if isinstance(data, Rules):
            return cls(data.rules, taxonomy)
        source = open_table(data, _KEYWORD_COLUMNS, ReadOptions(encoding=options.encoding))
        return cls(_read_rules(source, taxonomy), taxonomy)

    def match(self, texts: pa.Array | str) -> Array:
        """For each text, the number of the rule that wins, or -1."""
        words = split_words(texts, _folding(), ALL_WORDS)
        winners = np.full(len(words.row_starts) - 1, len(self), np.int32)
        found = self._beginnings.find(words.hashes)
        at = np.flatnonzero(found >= 0)
        keys, found, rows = words.hashes[at], found[at], np.searchsorted(words.row_starts, at, "right") - 1
        while len(at):
            np.minimum.at(winners, rows, self._ending[found])
            going = np.flatnonzero((found >= 0) & (at + 1 < words.row_starts[rows + 1]))
            at, rows = at[going] + 1, rows[going]
            keys = _longer(keys[going], words.hashes[at])
            found = self._beginnings.find(keys)
        winners[winners == len(self)] = -1
        return winners

    def _index_phrases(self) -> None:
        """Number every beginning of a phrase, and note the best rule that ends there."""
        words = _words([rule.keyword for rule in self.rules])
        self._beginnings, self._ending = KeyTable(), np.full(len(words.hashes) + 1, len(self), np.int32)
        numbers = np.flatnonzero(np.diff(words.row_starts))
        at = words.row_starts[numbers]
        keys = words.hashes[at]
        while len(numbers):
            ended = at + 1 == words.row_starts[numbers + 1]
            np.minimum.at(self._ending, self._beginnings.add(keys)[0][ended], numbers[ended])
            numbers, at = numbers[~ended], at[~ended] + 1
            keys = _longer(keys[~ended], words.hashes[at])


@cache
def _folding() -> Array:
    return with_signs(folding_table(), "+#")  # So that C++ is not C.


def _longer(keys: Array, hashes: Array) -> Array:
    longer: Array = (keys ^ keys >> np.uint64(29)) * BASE * BASE + hashes
    return longer


def _words(phrases: list[str]) -> Words:
    return split_words(pa.array(phrases, pa.large_string()), _folding(), ALL_WORDS)


def _read_rules(source: Source, taxonomy: Taxonomy) -> list[Rule]:
    keyword, code = source.first((*_KEYWORD_COLUMNS, "text")), source.first((*_CODE_COLUMNS, "label"))
    if not keyword or not code:
        raise InputError(
            f"{source.name} needs the columns 'keyword' and 'code', and may have 'action' and 'name'. "
            f"Its columns are {', '.join(map(repr, source.schema.names))}."
        )
    table = source.read()
    columns = keyword, source.first(("action", "ação")), source.first(("rule", "regra", "name"))
    keywords, actions, names = (texts_of(table, [c]).to_pylist() if c else [""] * len(table) for c in columns)
    cells = [cell or "" for cell in codes_of(table[code]).to_pylist()]
    listed = _codes_in(cells, taxonomy)
    lengths = np.diff(_words(keywords).row_starts)
    rules = []
    for row, (phrase, action, name) in enumerate(zip(keywords, map(fold, actions), names, strict=True)):
        if not phrase.strip() and not cells[row]:
            continue
        if problem := _problem(lengths[row], listed[row], action, taxonomy):
            raise InputError(f"{source.where(row)}: {problem}")
        codes = tuple(str(code) for code in listed[row].values())
        rules.append(Rule(phrase.strip(), codes, _ACTIONS.get(action, len(codes) == 1), name.strip() or phrase.strip()))
    return rules


def _codes_in(cells: list[str], taxonomy: Taxonomy) -> list[dict[str, str | None]]:
    """For each cell, the codes as typed and as the taxonomy has them. A cell that is not one code is a list."""
    splits = [
        [[cell]] + [re.split(mark, cell) for mark in (r"\s*[|;]\s*", r"\s*[|;,]\s*", r"[|;,\s]+")] for cell in cells
    ]
    typed = sorted({part for ways in splits for parts in ways for part in parts} - {""})
    nodes = taxonomy.resolve(pa.array(typed, pa.string()))
    known = dict(zip(typed, taxonomy.codes.take(pa.array(nodes, mask=nodes < 0)).to_pylist(), strict=True))
    best = (
        min(ways, key=lambda parts: (any(known[p] is None for p in parts if p), not any(map(known.get, parts))))
        for ways in splits
    )
    return [{part: known[part] for part in parts if part} for parts in best]


def _problem(words: int, codes: dict[str, str | None], action: str, taxonomy: Taxonomy) -> str | None:
    unknown = [typed for typed, code in codes.items() if code is None]
    if not words:
        return "the rule has no keyword. Type a word or a phrase."
    if not codes:
        return "the rule has no code. Type one, or several separated by |."
    if unknown:
        return f"the taxonomy has no code {unknown[0]!r}. Its codes look like {taxonomy.sample_codes()}."
    if action and action not in _ACTIONS:
        return f"the action {action!r} is neither 'force' nor 'limit'."
    if _ACTIONS.get(action) and len(codes) > 1:
        return "a rule can force only one code. Use the action 'limit' for several."
    return None
