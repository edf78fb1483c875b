"""The taxonomy that a review chooses from, and the model that suggests, if there is one that fits the file."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.model import Classifier, open_model
from sortal.model.decisions import NO_LABEL
from sortal.reviewing.records import Choice
from sortal.reviewing.refusals import Refusal
from sortal.reviewing.table import ReviewTable
from sortal.tables import codes_of, fold
from sortal.taxonomy import NodeSearch, Taxonomy

_KNOWN_SHARE = 0.9  # Of the file's codes, that a model must know.
_AGREEING_SHARE = 0.3  # Of the file's answers, that a model must repeat at the top level if its names differ.
_PROBES = 300  # Texts or names compared to decide whether a model fits.
_LISTED = 300  # Children shown of one node.


class Codebook:
    """`tree` is the model's taxonomy, or else the one given, or else a flat list of the file's own codes.

    `proposed` and `coded` are the table's columns of those names as nodes, and `row_given` is each row's label as a
    node; -1 stands for none. `level` is the depth to which the file was coded. `notes` name what the reviewer should
    be told: "unrelated_model" if the model was set aside, and "own_labels" if there is no taxonomy.
    """

    def __init__(self, table: ReviewTable, model: Classifier | None = None, taxonomy: Taxonomy | None = None) -> None:
        self._table, self.notes = table, []
        self._nodes: dict[str | None, int] = {}  # Of the codes looked up so far.
        self._names = _names_in_file(table)
        self._codes = self._codes_in_file(taxonomy or (model.taxonomy if model else None))
        if taxonomy is not None and self._share_known(taxonomy, self._codes) < 0.5:
            raise InputError(
                f"The codes in {table.source.name}, such as {self._codes[0].as_py()!r}, are not those of the "
                f"taxonomy, which look like {taxonomy.sample_codes()}. Check `taxonomy=` and `label=`."
            )
        if model is None and self._is_hs(taxonomy):
            model = open_model("hs")
        elif model and not (self._fits(model) and (taxonomy is None or taxonomy.codes.equals(model.taxonomy.codes))):
            model, self.notes = None, ["unrelated_model"]
        self.model = model
        self.tree = model.taxonomy if model else taxonomy or self._tree_of_own_codes()
        self.proposed, self.coded = self.tree.resolve(table.proposed), self.tree.resolve(table.coded)
        fitting = table.kind == "audit" or self._share_known(self.tree, table.labels) >= 0.5
        self.row_given = self.tree.resolve(table.row_labels) if fitting else np.full(len(table.row_entries), -1)
        used = np.append(self.proposed, self.row_given if table.kind == "audit" else -1)
        self.level = int(self.tree.levels[used[used >= 0]].max()) if (used >= 0).any() else self.tree.depth
        self.names = self.tree.names_in(max(("en", "pt"), key=lambda spoken: self._share_named(self.tree, spoken)))
        self.search = NodeSearch(self.tree)

    def nodes_of(self, codes: list[str | None]) -> Array:
        return self.tree.resolve(pa.array(codes, pa.string()))

    def choice(self, node: int | None) -> Choice:
        """What a decision records of a node. None means that no code fits."""
        if node is None:
            return Choice()
        if not 0 <= node < len(self.tree):
            raise Refusal("no_such_code")
        code, name = self.tree.codes[node].as_py(), self.names[node].as_py()
        return Choice(code, name, int(self.tree.levels[node]), str(self.statuses(node)))

    def describe(self, node: int, language: str | None) -> dict[str, Any]:
        """A node for the page, with the names of its ancestors."""
        *above, name = self.tree.names_in(language).take(self.tree.path(node)).to_pylist()
        code, leaf = self.tree.codes[node].as_py(), bool(self.tree.is_leaf[node])
        return {"node": int(node), "code": code, "name": name, "path": above, "leaf": leaf}

    def describe_code(self, code: str | None, language: str | None, name: str | None = None) -> dict[str, Any]:
        """The same for a code, which the taxonomy may lack."""
        if code not in self._nodes:
            self._nodes[code] = int(self.nodes_of([code])[0])
        if (node := self._nodes[code]) >= 0:
            return self.describe(node, language)
        return {"node": None, "code": code, "name": name or code, "path": []}

    def statuses(self, nodes: Array | int) -> Array:
        """Each node's `sortal_status`, at the level to which the file was coded."""
        return np.where(self.tree.is_leaf[nodes] | (self.tree.levels[nodes] >= self.level), "coded", "coarse")

    def find(self, query: str, under: int, language: str | None) -> list[dict[str, Any]]:
        """The nodes that match what was typed or, if nothing was, the children of `under`."""
        nodes = self.search.find(query) if query.strip() else np.flatnonzero(self.tree.parents == under)[:_LISTED]
        return [self.describe(node, language) for node in nodes]

    def _codes_in_file(self, offered: Taxonomy | None) -> pa.Array:
        """The codes by which the file shows its taxonomy: the answers of `classify`, or else its labels."""
        table = self._table
        if table.answered_by != "audit" and table.proposed.null_count < len(table):
            return table.proposed.unique().drop_null()
        labels = table.labels.unique().drop_null()
        return labels if table.has_labels or not offered or self._share_known(offered, labels) >= 0.5 else labels[:0]

    @staticmethod
    def _share_known(tree: Taxonomy, codes: pa.Array) -> float:
        codes = codes.unique().drop_null()
        return float((tree.resolve(codes) >= 0).mean()) if len(codes) else 1.0

    def _is_hs(self, taxonomy: Taxonomy | None) -> bool:
        """The default model is taken where the file bears its names, or has no codes to say otherwise."""
        if taxonomy is not None:
            return taxonomy is Taxonomy.hs()
        if not len(self._codes):
            return True
        numeric = pc.all(pc.match_substring_regex(self._codes, r"^\d{1,6}$")).as_py()
        return bool(numeric and self._has_names_of(Taxonomy.hs()))

    def _fits(self, model: Classifier) -> bool:
        """It must know the codes, and mean the same by them: by their names or, failing names, by its answers."""
        if self._share_known(model.taxonomy, self._codes) < _KNOWN_SHARE:
            return False
        if not len(self._codes) or self._has_names_of(model.taxonomy):
            return True
        table, tree = self._table, model.taxonomy
        probes = np.arange(min(len(table), _PROBES))  # Entries stand in the order of their hashes.
        tops = np.append(tree.ancestors_at(1), -1)
        own, given = (tops[tree.resolve(codes.take(probes))] for codes in (table.proposed, table.labels))
        guesses = model.answers(table.texts.take(probes), 1, 0).guesses
        agreed = (guesses >= 0) & ((guesses == own) | (guesses == given))
        return bool(agreed.sum() >= _AGREEING_SHARE * ((own >= 0) | (given >= 0)).sum())

    def _has_names_of(self, tree: Taxonomy) -> bool:
        return any(self._share_named(tree, language) > 0.5 for language in ("en", "pt"))

    def _share_named(self, tree: Taxonomy, language: str) -> float:
        """The share of the file's names that are the tree's, in a language."""
        named = [(code, name) for code, name in self._names.items() if name != code][:_PROBES]
        nodes, names = tree.resolve(pa.array([code for code, _ in named], pa.string())), tree.names_in(language)
        pairs = zip(nodes.tolist(), named, strict=True)
        same = [node >= 0 and fold(name) == fold(names[node].as_py()) for node, (_, name) in pairs]
        return sum(same) / max(len(same), 1)

    def _tree_of_own_codes(self) -> Taxonomy:
        table = self._table
        further = (
            [f"sortal_code_{place}" for place in range(2, 6)] if table.answered_by != "audit" else ["sortal_label"]
        )
        columns = [self._codes, table.proposed, table.coded, *map(table.column, ["sortal_checked", *further])]
        if table.has_labels or pc.any(pc.is_in(table.labels, self._codes)).as_py():
            columns.append(table.labels)
        codes = pa.concat_arrays([column.unique() for column in columns]).unique().drop_null().to_pylist()
        codes = [code for code in codes if code != NO_LABEL]
        if not codes:
            raise InputError(f"{table.source.name} has no codes to choose from. Give `taxonomy=` or `model=`.")
        self.notes.append("own_labels")
        return Taxonomy.from_rows(codes, [None] * len(codes), [self._names.get(code, code) for code in codes])


def _names_in_file(table: ReviewTable) -> dict[str, str]:
    """The name that the file gives to each code."""
    names = table.column("sortal_suggestion_name" if table.answered_by == "audit" else "sortal_name")
    pairs = [(pc.coalesce(table.coded, table.proposed), names)]
    pairs += [(table.column(f"sortal_code_{place}"), table.column(f"sortal_name_{place}")) for place in range(2, 6)]
    named = pa.concat_tables(pa.table({"code": codes, "name": names}) for codes, names in pairs).drop_null()
    firsts = pc.index_in(named["code"].unique(), value_set=codes_of(named["code"]))
    return dict(zip(*named.take(firsts).to_pydict().values(), strict=True))
