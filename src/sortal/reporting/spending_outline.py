"""The tree under which a file's codes are added up. An unrelated tree is never attached to them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.errors import InputError
from sortal.model import Classifier
from sortal.reporting.spending_columns import Array, Column
from sortal.tables import fold
from sortal.taxonomy import Taxonomy

_LEAST_KNOWN, _LEAST_NAMED = 0.75, 0.5


class Outline(NamedTuple):
    """The nodes in use and their ancestors, parents first. An `inner` node has narrower ones in its taxonomy."""

    codes: list[str]
    names: list[str]
    parents: Array
    levels: Array
    inner: Array


def tree_for(
    names: dict[str, str | None], model: Classifier | None, given: Taxonomy | None, file: str
) -> Taxonomy | None:
    """The tree of a file's codes, which come with their names: the one given, the model's, the HS, or none."""
    if given:  # A flat model names each code by itself, and a taxonomy may supply better names.
        names = {code: None if name == code else name for code, name in names.items()}
    tree = given or (model.taxonomy if model else None)
    if tree is None:
        is_hs = any(names.values()) and all(code.isdecimal() for code in names) and not _misfit(Taxonomy.hs(), names)
        return Taxonomy.hs() if is_hs else None
    if problem := _misfit(tree, names):
        raise InputError(
            f"{file} was coded in another taxonomy: {problem}. Give -m the model that coded it, "
            "or give no model and no taxonomy for a flat list."
        )
    return tree


def _misfit(tree: Taxonomy, names: dict[str, str | None]) -> str | None:
    """A tree fits if it has the codes and means the same by them."""
    nodes = dict(zip(names, tree.resolve(pa.array(list(names), pa.string())).tolist(), strict=True))
    strays = [code for code, node in nodes.items() if node < 0]
    if len(strays) > (1 - _LEAST_KNOWN) * len(nodes):
        return f"it has codes such as {strays[0][:60]!r}, and those of the taxonomy look like {tree.sample_codes()}"
    english, portuguese = (tree.names_in(language).to_pylist() for language in ("en", "pt"))
    named = [(code, name.lstrip("'"), node) for code, node in nodes.items() if node >= 0 and (name := names[code])]
    others = [
        (code, name, node) for code, name, node in named if not _is_among(name, code, english[node], portuguese[node])
    ]
    if len(others) > (1 - _LEAST_NAMED) * len(named):
        code, name, node = others[0]
        return f"its {code!r} is {name[:60]!r}, and the taxonomy's is {english[node][:60]!r}"
    return None


def _is_among(name: str, code: str, *names: str) -> bool:
    """A node that has no name but its code contradicts nothing."""
    return any(own == code or fold(own.lstrip("'")) == fold(name) for own in names)


class Places:
    """Numbers the nodes of a tree, and after them any codes that it lacks."""

    def __init__(self, tree: Taxonomy | None, names: dict[str, str | None], coarse: set[str]) -> None:
        self._tree, self._names, self._coarse = tree, names, coarse
        self._strays: dict[str, int] = {}
        self.size = len(tree) if tree else 0

    def of(self, column: Column, strays: bool = True) -> Array:
        """The place of each row's code, or -1."""
        nodes = self._tree.resolve(column.values) if self._tree else np.full(len(column.values), -1, np.int32)
        for at, code in enumerate(column.values.to_pylist() if strays else ()):
            if code and nodes[at] < 0:
                nodes[at] = self._strays.setdefault(code, self.size + len(self._strays))
        found: Array = nodes[column.of_row]
        return found

    def outline(self, places: Array, language: str) -> tuple[Outline, Array]:
        """The part of the tree that the places need, and each place's number in it. Negative places stay."""
        tree = self._tree
        codes = [*(tree.codes.to_pylist() if tree else ()), *self._strays]
        names = tree.names_in(language).to_pylist() if tree else []
        names += [self._names.get(code) or code for code in self._strays]
        parents = np.array([*(tree.parents if tree else ()), *(-1 for _ in self._strays)], np.int32)
        levels = np.array([*(tree.levels if tree else ()), *(1 for _ in self._strays)], np.int32)
        inner = np.array([*(~tree.is_leaf if tree else ()), *(code in self._coarse for code in self._strays)], np.bool_)
        used = np.bincount(places[places >= 0], minlength=len(codes)) > 0
        for level in range(levels.max(initial=0), 1, -1):
            used[parents[used & (levels == level)]] = True
        kept, numbers = np.flatnonzero(used), np.append(np.cumsum(used) - 1, -1).astype(np.int32)
        outline = Outline(
            [codes[at] for at in kept], [names[at] for at in kept], numbers[parents[kept]], levels[kept], inner[kept]
        )
        return outline, np.where(places >= 0, numbers[places.clip(min=-1)], places)
