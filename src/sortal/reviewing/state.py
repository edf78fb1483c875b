"""A table together with its store: the decision, the rule and the learnt answer that apply to each entry.

An entry is one distinct text of the table or, in an audit, one distinct pair of text and label. A learnt answer is one
that the model gave after it was trained on the decisions so far.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.errors import InputError
from sortal.model import Rules
from sortal.model.classifier import slices
from sortal.model.decisions import BY_LEARNING, BY_LLM, BY_PERSON, BY_RULE, Decisions, strongest, text_keys
from sortal.model.rules import Rule
from sortal.reviewing.earlier import decisions_in, sources_in, spell_out_signs
from sortal.reviewing.records import Decision, KeywordRule
from sortal.reviewing.store import DecisionStore
from sortal.reviewing.table import ReviewTable, TableOptions
from sortal.tables.databases import Query
from sortal.taxonomy import Taxonomy


class ReviewState:
    """Change it only inside a transaction of the store. With `snapshot`, the store's file is only read.

    For each entry of the table:
    - `decision_ids` is the key of its decision in `decisions`, or 0, and `by_llm` whether a language model made it;
    - `rule_places` is the index in `rules` of the rule that matches it, or -1;
    - `learnt_places` is the row of `learnt` that answers it, or -1;
    - `sources_in_file` is who had overruled the model when the file was written, such as `BY_RULE`, or -1.
    """

    def __init__(self, path: Path | Query, options: TableOptions, store: Path, snapshot: bool = False) -> None:
        if isinstance(path, Path) and not path.is_file():
            raise InputError(f"{path} is not a file. Give one output of classify, audit or sample.")
        if snapshot and not store.exists():
            raise InputError(f"There are no decisions at {store}. Review the file first, or give `store=`.")
        # A new store is made only once the table has been accepted.
        existing = DecisionStore(store, snapshot) if store.exists() else None
        remembered = existing.settings() if existing else {}
        settings = {name: value or remembered.get(name) for name, value in asdict(options).items()}
        self.path, self.name, self.options = path, Path(str(path)).name, TableOptions(**settings)
        self.table = ReviewTable(path, self.options)
        self.store, self._in_table = existing or DecisionStore(store), decisions_in(self.table)
        self.sources_in_file = sources_in(self.table)
        with self.store.transaction():
            version = self.store.version
            self.store.upgrade()
            self._check_kind(remembered.get("kind", self.table.kind))
            if version == 1:
                spell_out_signs(self.store, self.table)
            self.store.keep_settings(settings | {"kind": self.table.kind})
            self.refresh()

    def refresh(self) -> bool:
        """Read the store if it has changed, and say whether it had."""
        if changed := self.store.changed():
            withdrawn = self.store.withdrawn()
            decisions = [*(d for d in self._in_table if d.id not in withdrawn), *self.store.decisions()]
            self.decisions = {decision.id: decision for decision in decisions}
            self.bulk_actions = {action.id: action for action in self.store.bulk_actions()}
            keys = text_keys(pa.array([text for d in decisions for text in d.texts], pa.large_string()))
            parts = np.split(keys, np.cumsum([len(d.texts) for d in decisions], dtype=np.int64))
            self._text_keys = dict(zip(self.decisions, parts, strict=False))
            self.decision_ids, self.by_llm = np.zeros(len(self.table), np.int64), np.zeros(len(self.table), bool)
            self._apply(np.arange(len(self.table)), decisions)
            self.read_rules()
            self.read_learnt()
        return changed

    def sources(self, entries: Array | slice = slice(None)) -> Array:
        """Who has the last word on each entry: `BY_PERSON`, `BY_RULE`, `BY_LLM`, `BY_LEARNING`, or -1 for the file."""
        by_llm = self.by_llm[entries]
        by_person = (self.decision_ids[entries] != 0) & ~by_llm
        return strongest(by_person, self.rule_places[entries] >= 0, by_llm, self.learnt_places[entries] >= 0)

    def is_open(self, entries: Array | slice = slice(None)) -> Array:
        """Whether each entry has neither a decision nor a rule, and is not one of a sheet's totals or footers."""
        is_open: Array = (self.decision_ids[entries] == 0) & (self.rule_places[entries] < 0)
        return is_open & self.table.is_item[entries]

    def add(self, decision: Decision, entries: Array) -> Decision:
        """Store a decision that replaces any others on some entries, and give it back with its id."""
        decision = self.store.add_decision(decision)
        self.decisions[decision.id], self._text_keys[decision.id] = decision, self.table.text_keys[entries]
        self._apply(entries, [decision])
        return decision

    def withdraw(self, numbers: Sequence[int], reviewer: str) -> Array:
        """Undo some decisions, so that any which they replaced apply again. Gives the entries that they held."""
        entries = np.flatnonzero(np.isin(self.decision_ids, numbers))
        for number in numbers:
            self.store.withdraw(number, reviewer)
            del self.decisions[number], self._text_keys[number]
        self._apply(entries, list(self.decisions.values()))
        return entries

    def entries_named(self, decisions: Sequence[Decision]) -> Array:
        """The entry of each text of some decisions, in order, or -1 if the table no longer has it."""
        texts = pa.array([text for d in decisions for text in d.texts], pa.large_string())
        return self.table.find(texts, pa.array([d.given for d in decisions for _ in d.texts], pa.string()))

    def current_texts(self) -> list[tuple[Decision, str]]:
        """Each decided text with its decision, oldest first, without those that a stronger decision has replaced.

        Texts that have left the table are included.
        """
        lines = [(decision, text) for decision in self.decisions.values() for text in decision.texts]
        index, keys, given = self._index(list(self.decisions.values()))
        return [lines[line] for line in np.unique(index.find(keys, given)).tolist()]

    def rejected_llm_answers(self) -> Array:
        """Whether a language model's decision on each entry has been undone."""
        withdrawn = [decision for decision in self._in_table if decision.id not in self.decisions]
        entries = self.entries_named([d for d in (*withdrawn, *self.store.decisions(undone=True)) if not d.by_person])
        return np.isin(np.arange(len(self.table)), entries)

    def merged_classes(self) -> dict[str, str]:
        """For each class that a bulk action merged away, the class that it is now part of."""
        merged: dict[str, str] = {}
        for summary in (action.summary for action in self.bulk_actions.values()):
            if summary.verb == "merge":
                old, new = str(summary.given), str(summary.code)
                merged = {earlier: new if code == old else code for earlier, code in merged.items()} | {old: new}
        return merged

    def read_rules(self) -> None:
        self.rules = self.store.rules()
        self.rule_places = self.match_keywords([rule.keyword for rule in self.rules])

    def match_keywords(self, keywords: Sequence[str]) -> Array:
        """For each entry, the place of the keyword that would win as a rule of `classify`, or -1."""
        if not keywords:
            return np.full(len(self.table), -1)
        numbered = [Rule(keyword, ("any",), True, str(place)) for place, keyword in enumerate(keywords)]
        rules = Rules(numbered, Taxonomy.flat(["any"]))
        places = np.array([*(int(rule.name) for rule in rules.rules), -1])
        winners = places[np.concatenate([rules.match(some) for some in slices(self.table.texts)])]
        return np.where(self.table.is_item, winners, -1)

    def answer_of(self, entry: int) -> Decision | KeywordRule | None:
        """The decision or the rule that has the last word on an entry."""
        decision, place = self.decisions.get(int(self.decision_ids[entry])), self.rule_places[entry]
        return self.rules[place] if self.sources(np.array([entry]))[0] == BY_RULE else decision

    def answer_places(self, entries: Array) -> Array:
        """Each entry's answer, as an index into the concatenation of `decisions`, `rules` and `learnt`; or -1."""
        ids, sources = np.array([*self.decisions, 0]), self.sources(entries)
        order = ids.argsort()
        places: Array = np.select(
            [np.isin(sources, [BY_PERSON, BY_LLM]), sources == BY_RULE, sources == BY_LEARNING],
            [
                order[ids.searchsorted(self.decision_ids[entries], sorter=order)],
                len(self.decisions) + self.rule_places[entries],
                len(self.decisions) + len(self.rules) + self.learnt_places[entries],
            ],
            -1,
        )
        return places

    def answered_codes(self, entries: Array) -> tuple[Array, pa.Array]:
        """Whether each entry has a decision, a rule or a learnt answer, and the code that it gives."""
        answers: list[Decision | KeywordRule] = [*self.decisions.values(), *self.rules]
        codes = [answer.choice.code for answer in answers] + (self.learnt["code"].to_pylist() if self.learnt else [])
        places = self.answer_places(entries)
        return places >= 0, pa.array(codes, pa.string()).take(pa.array(places, mask=places < 0))

    def read_learnt(self) -> None:
        """Read the learnt answers, and use those that are more confident than the file's: a newer model may have run.

        An answer that records a `file_doubt` is also used while the file's error probability still has that value.
        """
        (self.learnt_id, learnt), self.learnt_places = self.store.learnt(), np.full(len(self.table), -1)
        self.learnt = learnt
        if learnt is not None and len(learnt):
            found = self.table.find(learnt["text"].combine_chunks(), learnt["given"].combine_chunks())
            counts = 1 - learnt["confidence"].to_numpy() < self.table.doubts[found]
            if "file_doubt" in learnt.schema.names:
                counts |= learnt["file_doubt"].to_numpy() == self.table.doubts[found]
            counts &= found >= 0
            self.learnt_places[found[counts]] = np.flatnonzero(counts)

    def _apply(self, entries: Array, decisions: list[Decision]) -> None:
        """Work out which of some decisions applies to each of some entries."""
        lines = self._index(decisions)[0].find(self.table.text_keys[entries], self.table.labels.take(entries))
        lengths = np.array([len(decision.texts) for decision in decisions], np.int64)
        places = np.append(np.repeat(np.arange(len(decisions)), lengths), -1)[lines]
        self.decision_ids[entries] = np.array([*(decision.id for decision in decisions), 0])[places]
        self.by_llm[entries] = np.array([*(not decision.by_person for decision in decisions), False])[places]

    def _index(self, decisions: list[Decision]) -> tuple[Decisions, Array, pa.Array]:
        """An index with a line for each text of each decision, and the lines' text keys and given labels."""
        owners = np.repeat(np.arange(len(decisions)), np.array([len(d.texts) for d in decisions], np.int64))
        keys = np.concatenate([np.empty(0, np.uint64), *(self._text_keys[decision.id] for decision in decisions)])
        given = pa.array([decision.given for decision in decisions], pa.string()).take(owners)
        return Decisions(keys, given, np.array([d.by_person for d in decisions], bool)[owners]), keys, given

    def _check_kind(self, kind: str) -> None:
        if kind != self.table.kind and self.store.decisions():
            raise InputError(
                f"{self.store.path} holds decisions on an output of {kind}, and {self.path} comes from "
                f"{self.table.kind}. Give `store=` another name."
            )
