"""The tree under which a file's codes are added up. An unrelated tree is never attached to them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.errors import InputError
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

    def ancestors_at(self, lines: Array, level: int) -> Array:
        """Each line's ancestor at a level. A shallower node stands for itself, and so does a negative line."""
        levels, parents = np.append(self.levels, 0), np.append(self.parents, -1)
        while (deeper := levels[lines.clip(min=-1)] > level).any():
            lines = np.where(deeper, parents[lines.clip(min=-1)], lines)
        return lines

    def lineages(self, lines: Array) -> tuple[Array, Array]:
        """Each line followed by all the ancestors of each: their positions in `lines`, and the lines themselves."""
        parents = np.append(self.parents, -1)
        positions, found = [np.arange(len(lines))], [lines]
        while (climbing := (above := parents[found[-1].clip(min=-1)]) >= 0).any():
            positions.append(positions[-1][climbing])
            found.append(above[climbing])
        return np.concatenate(positions), np.concatenate(found)


def tree_for(names: dict[str, str | None], tree: Taxonomy | None, file: str) -> Taxonomy | None:
    """The tree of a file's codes, which come with their names: the one given, or else the HS, or none."""
    # A flat model names each code by itself, and a taxonomy may supply better names.
    names = {code: None if name == code else name for code, name in names.items()}
    if tree is None:
        is_hs = any(names.values()) and all(code.isdecimal() for code in names) and not _misfit(Taxonomy.hs(), names)
        return Taxonomy.hs() if is_hs else None
    if problem := _misfit(tree, names):
        raise InputError(
            f"{file} was coded in another taxonomy: {problem}. Give `model=` the model that coded it, "
            "or give no model and no taxonomy for a flat list."
        )
    return tree


def _misfit(tree: Taxonomy, names: dict[str, str | None]) -> str | None:
    """A tree fits if it has the codes and means the same by them."""
    nodes = dict(zip(names, tree.resolve(pa.array(list(names), pa.string())).tolist(), strict=True))
    missing_codes = [code for code, node in nodes.items() if node < 0]
    if len(missing_codes) > (1 - _LEAST_KNOWN) * len(nodes):
        return (
            f"it has codes such as {missing_codes[0][:60]!r}, and those of the taxonomy look like {tree.sample_codes()}"
        )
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
        self._missing_codes: dict[str, int] = {}
        self.size = len(tree) if tree else 0

    def of(self, codes: pa.Array, keep_missing: bool = True) -> Array:
        """The place of each code, or -1. Unless `keep_missing`, a code that the tree lacks has none."""
        nodes = self._tree.resolve(codes).copy() if self._tree else np.full(len(codes), -1, np.int32)
        for at, code in enumerate(codes.to_pylist() if keep_missing else ()):
            if code and nodes[at] < 0:
                nodes[at] = self._missing_codes.setdefault(code, self.size + len(self._missing_codes))
        return nodes

    def outline(self, places: Array, language: str) -> tuple[Outline, Array]:
        """The part of the tree that some places need, and the number in it of every place. The last number is -1."""
        tree = self._tree
        codes = [*(tree.codes.to_pylist() if tree else ()), *self._missing_codes]
        names = tree.names_in(language).to_pylist() if tree else []
        names += [self._names.get(code) or code for code in self._missing_codes]
        parents = np.array([*(tree.parents if tree else ()), *(-1 for _ in self._missing_codes)], np.int32)
        levels = np.array([*(tree.levels if tree else ()), *(1 for _ in self._missing_codes)], np.int32)
        inner = np.array(
            [*(~tree.is_leaf if tree else ()), *(code in self._coarse for code in self._missing_codes)], np.bool_
        )
        used = np.bincount(places[places >= 0], minlength=len(codes)) > 0
        for level in range(levels.max(initial=0), 1, -1):
            used[parents[used & (levels == level)]] = True
        kept, numbers = np.flatnonzero(used), np.append(np.cumsum(used) - 1, -1).astype(np.int32)
        outline = Outline(
            [codes[at] for at in kept], [names[at] for at in kept], numbers[parents[kept]], levels[kept], inner[kept]
        )
        return outline, numbers
