"""Finds the known word behind one that is misspelt or cut short."""

from bisect import bisect_left
from collections.abc import Iterable

_SHORTEST = 5  # Shorter words that differ by a letter are usually different words.
_NEIGHBOURS = 4


class WordCorrector:
    """A word with one wrong letter lies near its right form when words are sorted, forwards or else backwards."""

    def __init__(self, words: Iterable[str]) -> None:
        self._forwards = sorted(word for word in words if len(word) >= _SHORTEST)
        self._backwards = sorted(word[::-1] for word in self._forwards)

    def corrected(self, word: str) -> str:
        """A known word that is one edit away, or the only one that begins with this. Otherwise the word itself."""
        if len(word) < _SHORTEST:
            return word
        near = _neighbours(self._forwards, word)
        if len(word) > _SHORTEST:
            for other in (*near, *(other[::-1] for other in _neighbours(self._backwards, word[::-1]))):
                if _one_edit_apart(word, other):
                    return other
        longer = [other for other in near if other.startswith(word)]
        return longer[0] if len(longer) == 1 else word


def _neighbours(words: list[str], word: str) -> list[str]:
    place = bisect_left(words, word)
    return words[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]


def _one_edit_apart(one: str, other: str) -> bool:
    """Whether a letter was changed, added or left out, or two were swapped."""
    if abs(len(one) - len(other)) > 1 or (one[:2] != other[:2] and one[-2:] != other[-2:]):
        return False
    same = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
    one, other = one[same:], other[same:]
    return other[1:] in (one[1:], one) or one[1:] == other or one[1::-1] + one[2:] == other
