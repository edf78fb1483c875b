"""Moving an everyday name down from its heading to the node whose own name it matches.

The shipped index lists "óleo diesel" under heading 2710. NCM has a leaf "Gasóleo (óleo diesel)" there, and the name is
an example of that leaf. Left at the heading, it would teach a model not to choose the leaf.
"""

import re
from collections import Counter, defaultdict
from functools import cache

from sortal.tables import fold
from sortal.taxonomy.names import training_texts
from sortal.taxonomy.tree import Tree

_PHRASE_BREAK = re.compile(r"[,;:()]| (?:and|or|e|ou) ")
_WORD = re.compile(r"[^\W_]+")
_FILLER = re.compile("[ao]s?|d[eao]s?|em|para|por|com|of|for|in|the|to|with|other|outr[oa]s?")
_NEGATIONS = frozenset(("not", "non", "without", "nao", "sem"))
_COMMON = 3  # A word in the names of this many nodes is left out of a phrase that has a rarer one.

Phrase = frozenset[str]


class Narrower:
    """A node's name is read as phrases, such as "goiabas" and "mangas". A text matches a phrase if it has its words."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._names = tree, training_texts(tree.names).to_pylist()
        self._phrases_under = cache(self._index_phrases)

    def narrowest(self, text: str, node: int) -> int:
        """The node under this one whose phrases match most of the text's words, or the common ancestor of several."""
        if self._tree.is_leaf[node]:
            return node
        words, phrases = _stems(text), self._phrases_under(node)
        matched: defaultdict[int, set[str]] = defaultdict(set)
        for phrase, under in (entry for word in words for entry in phrases.get(word, ())):
            if phrase <= words:
                matched[under] |= phrase
        if not matched:
            return node
        most = max(map(len, matched.values()))
        best = [under for under, found in matched.items() if len(found) == most]
        ends, last = self._tree.ends, max(best)
        first = min(under for under in best if not any(under < other < ends[under] for other in best))
        return next(above for above in reversed(self._tree.path(first)) if last < ends[above])

    def _index_phrases(self, node: int) -> dict[str, list[tuple[Phrase, int]]]:
        """The phrases of a node's descendants, each under one of its words."""
        descendants = range(node + 1, self._tree.ends[node])
        counts = Counter(word for under in descendants for word in _stems(self._names[under]))
        phrases = defaultdict(list)
        for under in descendants:
            for words in map(_stems, _PHRASE_BREAK.split(self._names[under])):
                rare = frozenset(word for word in words - _NEGATIONS if counts[word] < _COMMON)
                if phrase := rare | (words & _NEGATIONS) if rare else words:
                    phrases[min(phrase)].append((phrase, under))
        return phrases


def _stems(text: str) -> Phrase:
    return frozenset(filter(None, map(_stem, _WORD.findall(text))))


@cache
def _stem(word: str) -> str:
    """A word without case, accents or the ending of a plural. Nothing, for "of" and the like."""
    word = fold(word)
    return (
        "" if _FILLER.fullmatch(word) else word if word in _NEGATIONS else re.sub(r"(?<=...)(?:i?e?s|e|y)$", "", word)
    )
