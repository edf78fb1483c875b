"""The taxonomy that a review chooses from, and the model that suggests, if there is one that fits the file."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.model import Classifier, open_model
from sortal.reviewing.items import Items
from sortal.tables import codes_of, fold
from sortal.taxonomy import NodeSearch, Taxonomy

_FITTING, _AGREEING, _PROBES, _LISTED = 0.9, 0.3, 300, 300


class Guide:
    """`notes` name what the reviewer should know of the choice: "unrelated_model", "own_labels"."""

    def __init__(self, items: Items, model: Classifier | None = None, taxonomy: Taxonomy | None = None) -> None:
        self._items, self.notes = items, []
        self._names = _names_in_file(items)
        self._codes = self._codes_in_file(taxonomy or (model.taxonomy if model else None))
        if taxonomy is not None and self._share_known(taxonomy, self._codes) < 0.5:
            raise InputError(
                f"The codes in {items.source.name}, such as {self._codes[0].as_py()!r}, are not those of the "
                f"taxonomy, which look like {taxonomy.sample_codes()}. Check --taxonomy and --label."
            )
        if model is None and self._is_hs(taxonomy):
            model = open_model("hs")
        elif model and not (self._fits(model) and (taxonomy is None or taxonomy.codes.equals(model.taxonomy.codes))):
            model, self.notes = None, ["unrelated_model"]
        self.model = model
        self.tree = model.taxonomy if model else taxonomy or self._own_labels()
        self.proposed, self.coded = self.tree.resolve(items.proposed), self.tree.resolve(items.coded)
        fitting = items.kind == "audit" or self._share_known(self.tree, items.labels) >= 0.5
        self.row_given = self.tree.resolve(items.row_labels) if fitting else np.full(len(items.of_row), -1)
        used = np.append(self.proposed, self.row_given if items.kind == "audit" else -1)
        self.level = int(self.tree.levels[used[used >= 0]].max()) if (used >= 0).any() else self.tree.depth
        self.names = self.tree.names_in(max(("en", "pt"), key=lambda spoken: self._share_named(self.tree, spoken)))
        self.search = NodeSearch(self.tree)

    def nodes_of(self, codes: list[str | None]) -> Array:
        return self.tree.resolve(pa.array(codes, pa.string()))

    def describe(self, node: int, language: str | None) -> dict[str, Any]:
        """A node for the page, with the names of its ancestors."""
        *above, name = self.tree.names_in(language).take(self.tree.path(node)).to_pylist()
        code, leaf = self.tree.codes[node].as_py(), bool(self.tree.is_leaf[node])
        return {"node": int(node), "code": code, "name": name, "path": above, "leaf": leaf}

    def statuses(self, nodes: Array | int) -> Array:
        """Each node's `sortal_status`, at the level to which the file was coded."""
        return np.where(self.tree.is_leaf[nodes] | (self.tree.levels[nodes] >= self.level), "coded", "coarse")

    def find(self, query: str, under: int, language: str | None) -> list[dict[str, Any]]:
        """The nodes that match what was typed or, if nothing was, the children of `under`."""
        nodes = self.search.find(query) if query.strip() else np.flatnonzero(self.tree.parents == under)[:_LISTED]
        return [self.describe(node, language) for node in nodes]

    def _codes_in_file(self, offered: Taxonomy | None) -> pa.Array:
        """The codes by which the file shows its taxonomy: the answers of `classify`, or else its labels."""
        items = self._items
        if items.answered_by != "audit" and items.proposed.null_count < len(items):
            return items.proposed.unique().drop_null()
        labels = items.labels.unique().drop_null()
        return labels if items.has_labels or not offered or self._share_known(offered, labels) >= 0.5 else labels[:0]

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
        if self._share_known(model.taxonomy, self._codes) < _FITTING:
            return False
        if not len(self._codes) or self._has_names_of(model.taxonomy):
            return True
        items, tree = self._items, model.taxonomy
        probes = np.arange(min(len(items), _PROBES))  # Wordings stand in the order of their hashes.
        tops = np.append(tree.ancestors_at(1), -1)
        own, given = (tops[tree.resolve(codes.take(probes))] for codes in (items.proposed, items.labels))
        guesses = model.answers(items.texts.take(probes), 1, 0).guesses
        agreed = (guesses >= 0) & ((guesses == own) | (guesses == given))
        return bool(agreed.sum() >= _AGREEING * ((own >= 0) | (given >= 0)).sum())

    def _has_names_of(self, tree: Taxonomy) -> bool:
        return any(self._share_named(tree, language) > 0.5 for language in ("en", "pt"))

    def _share_named(self, tree: Taxonomy, language: str) -> float:
        """How many of the file's names are the tree's, in a language."""
        named = [(code, name) for code, name in self._names.items() if name != code][:_PROBES]
        nodes, names = tree.resolve(pa.array([code for code, _ in named], pa.string())), tree.names_in(language)
        pairs = zip(nodes.tolist(), named, strict=True)
        same = [node >= 0 and fold(name) == fold(names[node].as_py()) for node, (_, name) in pairs]
        return sum(same) / max(len(same), 1)

    def _own_labels(self) -> Taxonomy:
        items = self._items
        further = [f"sortal_code_{place}" for place in range(2, 6)]
        columns = [self._codes, items.proposed, items.coded, *map(items.column, ["sortal_checked", *further])]
        if items.has_labels or pc.any(pc.is_in(items.labels, self._codes)).as_py():
            columns.append(items.labels)
        codes = pa.concat_arrays([column.unique() for column in columns]).unique().drop_null().to_pylist()
        if not codes:
            raise InputError(f"{items.source.name} has no codes to choose from. Give --taxonomy, or a model with -m.")
        self.notes.append("own_labels")
        return Taxonomy.from_rows(codes, [None] * len(codes), [self._names.get(code, code) for code in codes])


def _names_in_file(items: Items) -> dict[str, str]:
    """The name that the file gives to each code."""
    pairs = [(pc.coalesce(items.coded, items.proposed), items.column("sortal_name"))]
    pairs += [(items.column(f"sortal_code_{place}"), items.column(f"sortal_name_{place}")) for place in range(2, 6)]
    table = pa.concat_tables(pa.table({"code": codes, "name": names}) for codes, names in pairs).drop_null()
    firsts = pc.index_in(table["code"].unique(), value_set=codes_of(table["code"]))
    return dict(zip(*table.take(firsts).to_pydict().values(), strict=True))
