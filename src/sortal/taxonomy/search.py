"""Finding a node as one types its code, its name or an everyday word for it."""

import re
from bisect import bisect_left

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.tables import fold
from sortal.taxonomy.schemes import Scheme
from sortal.taxonomy.taxonomy import Taxonomy
from sortal.taxonomy.tree import strings

_MOST_WORDS = 8
# Costs that rank a match, lowest first. A text also pays 1 for each of its words, so short ones come first.
_PARTIAL_WORD, _LATER_WORD, _EVERYDAY_NAME = 6.0, 3.0, 0.5


class NodeSearch:
    """An index of every word and code in a taxonomy. Build it once; `find` is then quick enough for each keystroke."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        codes = taxonomy.codes.to_pylist()
        keys = {(_code_key(form), node) for node, code in enumerate(codes) for form in _forms(code, taxonomy.scheme)}
        self._codes = sorted(keys)
        self._code_nodes = np.array([node for _, node in self._codes])
        self._code_widths = np.array([len(key) for key, _ in self._codes])

        portuguese = taxonomy.names_in("pt")
        translated = pc.indices_nonzero(pc.not_equal(portuguese, taxonomy.names)).to_numpy().astype(np.int64)
        everyday = taxonomy.everyday_names()
        texts = [*taxonomy.names.to_pylist(), *portuguese.take(translated).to_pylist(), *everyday["text"].to_pylist()]
        self._nodes = np.concatenate([np.arange(len(taxonomy)), translated, everyday["node"].to_numpy()])
        words = pa.array([_words(text) for text in texts], pa.list_(pa.string()))
        self._costs = pc.list_value_length(words).to_numpy().clip(max=20) + taxonomy.levels[self._nodes] / 100
        self._costs[len(texts) - len(everyday) :] += _EVERYDAY_NAME
        self._index_words(words)

    def _index_words(self, words: pa.Array) -> None:
        """List the texts word by word in alphabetical order, so that all words with one prefix are one slice."""
        flat, owners = pc.list_flatten(words), pc.list_parent_indices(words).to_numpy()
        self._words: list[str] = sorted(flat.unique().to_pylist())
        ids = pc.index_in(flat, value_set=strings(self._words)).to_numpy()
        order = np.argsort(ids, kind="stable")
        self._starts = np.searchsorted(ids[order], np.arange(len(self._words) + 1))
        self._texts = owners[order]
        self._leads = (np.diff(owners, prepend=-1) != 0)[order]

    def find(self, query: str, limit: int = 20) -> list[int]:
        """The nodes whose code begins with the query, then those with a name that has all its words; best first."""
        by_code, by_words = self._by_code(_code_key(query), limit), self._by_words(_words(query)[:_MOST_WORDS], limit)
        ranked = by_code + by_words if re.search(r"\d", query) else by_words + by_code
        return list(dict.fromkeys(ranked))[: max(limit, 0)]

    def _by_code(self, key: str, limit: int) -> list[int]:
        if not key:
            return []
        found = []
        for start in (key, "0" + key) if key.isdecimal() else (key,):
            span = slice(bisect_left(self._codes, (start,)), bisect_left(self._codes, (start + "\U0010ffff",)))
            found += _best(self._code_nodes[span], self._code_widths[span].astype(np.float64), limit)
        return found

    def _by_words(self, words: list[str], limit: int) -> list[int]:
        if not words:
            return []
        costs = self._costs.copy()
        for position, word in enumerate(words):
            first, last = bisect_left(self._words, word), bisect_left(self._words, word + "\U0010ffff")
            span = slice(self._starts[first], self._starts[last])
            cost = np.full(len(costs), np.inf)
            cost[self._texts[span]] = _PARTIAL_WORD
            if self._words[first : first + 1] == [word]:
                cost[self._texts[self._starts[first] : self._starts[first + 1]]] = 0
            if position == 0:
                cost[self._texts[span][self._leads[span]]] -= _LATER_WORD
            costs += cost
        matches = np.flatnonzero(np.isfinite(costs))
        return _best(self._nodes[matches], costs[matches], limit)


def _best(nodes: NDArray[np.int64], costs: NDArray[np.float64], limit: int) -> list[int]:
    """The distinct nodes of lowest cost. A node has several texts, so the shortlist is generous."""
    shortlist = 50 * max(limit, 1)
    if len(costs) > shortlist:
        kept = costs <= np.partition(costs, shortlist)[shortlist]
        nodes, costs = nodes[kept], costs[kept]
    return list(dict.fromkeys(nodes[np.argsort(costs, kind="stable")[:shortlist]].tolist()))[:limit]


def _words(text: str) -> list[str]:
    """Folded words without a plural's `s`, so that `luvas` finds `luva`."""
    return [word[:-1] if len(word) > 3 and word[-1] == "s" else word for word in re.findall(r"[^\W_]+", fold(text))]


def _forms(code: str, scheme: Scheme) -> set[str]:
    """A code with a prefix is also typed as its bare number, and one that is an address as its last part."""
    number = scheme.number(code)
    return (
        {code, number, number.lstrip("0")}
        if scheme.numbers_overlap
        else {code, code.rpartition("/")[2] if "://" in code else code}
    )


def _code_key(code: str) -> str:
    return re.sub(r"[\W_]", "", fold(code))
