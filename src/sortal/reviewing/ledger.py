"""What has been settled in a table: by a person first, else by a rule, else by the model after learning."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.errors import InputError
from sortal.model import Rules
from sortal.model.classifier import slices
from sortal.model.rules import Rule
from sortal.reviewing.items import Items, Reading
from sortal.reviewing.store import Decision, KeywordRule, Store, Verdict
from sortal.taxonomy import Taxonomy


class Ledger:
    """A table and its store. For each wording, `decided` is its decision's id or 0; `ruled` and `taught` are its
    place in `rules` and in `learnt`, or -1. Whoever changes it holds a transaction of the store."""

    def __init__(self, path: Path, reading: Reading, store: Path | None = None, create: bool = True) -> None:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give one output of classify, audit or sample.")
        store = store or path.with_name(path.name + ".review.sqlite")
        if not create and not store.exists():
            raise InputError(f"There are no decisions at {store}. Run sortal review first, or give --store.")
        earlier = Store(store) if store.exists() else None
        remembered = earlier.settings() if earlier else {}
        settings = {name: value or remembered.get(name) for name, value in asdict(reading).items()}
        self.path, self.reading = path, Reading(**settings)
        self.items = Items(path, self.reading)
        self.store = earlier or Store(store)
        with self.store.transaction(writes=create):
            self._check_kind(remembered.get("kind", self.items.kind))
            if create:
                self.store.remember(settings | {"kind": self.items.kind})
            self.refresh()

    def refresh(self) -> bool:
        """Read the store if it has changed, and say whether it had."""
        if changed := self.store.changed():
            self.decisions = {decision.id: decision for decision in self.store.decisions()}
            self.covers = self._covers()
            self._replay()
            self._inherit()
            self.read_rules()
            self.read_learnt()
        return changed

    def decide(self, wordings: Array, verdict: Verdict) -> int:
        items, lead = self.items, wordings[0]
        given = items.labels[lead].as_py() if items.kind == "audit" else None
        whole = len(wordings) == np.count_nonzero(items.groups == items.groups[lead])
        decision = self.store.add_decision(items.texts.take(wordings).to_pylist(), given, bool(whole), verdict)
        self.decisions[decision.id], self.covers[decision.id] = decision, wordings
        self.decided[wordings] = decision.id
        return decision.id

    def undo(self, number: int, reviewer: str) -> None:
        self.store.undo("decisions", number, reviewer)
        del self.decisions[number], self.covers[number]
        self._replay()

    def standing(self) -> list[Decision]:
        """The decisions that no later one has wholly replaced in this table, oldest first."""
        current = set(np.unique(self.decided).tolist())
        return [d for d in self.decisions.values() if d.id in current or not len(self.covers[d.id])]

    def read_rules(self) -> None:
        self.rules = self.store.rules()
        self.ruled = self.match([rule.keyword for rule in self.rules])

    def match(self, keywords: Sequence[str]) -> Array:
        """For each wording, the place of the keyword that `classify --rules` would let win, or -1."""
        if not keywords:
            return np.full(len(self.items), -1)
        numbered = [Rule(keyword, ("any",), True, str(place)) for place, keyword in enumerate(keywords)]
        rules = Rules(numbered, Taxonomy.flat(["any"]))
        places = np.array([*(int(rule.name) for rule in rules.rules), -1])
        winners: Array = places[np.concatenate([rules.match(some) for some in slices(self.items.texts)])]
        return winners

    def rule_of(self, wording: int) -> KeywordRule | None:
        return self.rules[self.ruled[wording]] if self.ruled[wording] >= 0 else None

    def read_learnt(self) -> None:
        """A learnt answer counts only where it is surer than the file's, which a newer model may have written."""
        self.learnt, self.taught = self.store.learnt(), np.full(len(self.items), -1)
        if self.learnt is not None and len(self.learnt):
            found = self.items.find(self.learnt["text"].combine_chunks(), self.learnt["given"].combine_chunks())
            surer = (found >= 0) & (1 - self.learnt["confidence"].to_numpy() < self.items.doubts[found])
            self.taught[found[surer]] = np.flatnonzero(surer)

    def _covers(self) -> dict[int, Array]:
        decisions = self.decisions.values()
        texts = pa.array([text for d in decisions for text in d.texts], pa.large_string())
        found = self.items.find(texts, pa.array([d.given for d in decisions for _ in d.texts], pa.string()))
        parts = np.split(found, np.cumsum([len(d.texts) for d in decisions], dtype=np.int64))
        return {d.id: part[part >= 0] for d, part in zip(decisions, parts, strict=False)}

    def _replay(self) -> None:
        self.decided = np.zeros(len(self.items), np.int32)
        for number, wordings in self.covers.items():
            self.decided[wordings] = number

    def _inherit(self) -> None:
        """In a grown table, new wordings follow the rest of their card, if one decision settled all of that."""
        groups, settled = self.items.groups, np.flatnonzero(self.decided)
        newest, oldest = np.zeros(len(groups), np.int32), np.full(len(groups), 2**31 - 1, np.int32)
        np.maximum.at(newest, groups[settled], self.decided[settled])
        np.minimum.at(oldest, groups[settled], self.decided[settled])
        agreed = (newest == oldest) & np.isin(newest, [d.id for d in self.decisions.values() if d.whole])
        heirs = np.flatnonzero(agreed[groups] & (self.decided == 0))
        self.decided[heirs] = numbers = newest[groups[heirs]]
        for number in np.unique(numbers).tolist():
            self.covers[number] = np.append(self.covers[number], heirs[numbers == number])

    def _check_kind(self, kind: str) -> None:
        if kind != self.items.kind and self.store.decisions():
            raise InputError(
                f"{self.store.path} holds decisions on an output of {kind}, and {self.path} comes from "
                f"{self.items.kind}. Give --store another name."
            )
