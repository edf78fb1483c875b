"""Names for groups of texts, in the texts' own words."""

from collections import Counter, defaultdict
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.clustering.terms import terms_of, typed_words
from sortal.clustering.vocabulary import Vocabulary
from sortal.core import Array
from sortal.tables import fold

_TEXTS_READ = 32
_MOST_PHRASES, _MOST_TERMS = 3, 3
_AGREEMENT = 0.6  # The share of texts that must have a word for it to join a phrase.
_COVERED = 0.75  # Phrases are added until this share of the texts has one,
_WORTH_NAMING = 0.1  # or the next would cover less than this.


class _TextTerms(NamedTuple):
    """One text's terms. `origins` are their positions among all its words."""

    row: int
    stems: list[int]
    weights: list[float]
    origins: list[int]


class _Phrase(NamedTuple):
    """Where a phrase stands in one text: its first and last term."""

    text: _TextTerms
    first: int
    last: int


def first_of_each(groups: Array, rows: Array, size: int, most: int) -> list[Array]:
    """For each group from 0 to `size`, the first `most` of `rows` that are in it."""
    ordered = rows[np.argsort(groups[rows], kind="stable")]
    bounds = np.searchsorted(groups[ordered], np.arange(size + 1))
    return [ordered[start : min(end, start + most)] for start, end in pairwise(bounds)]


def names_of(texts: pa.Array, groups: Array, size: int, vocabulary: Vocabulary) -> list[str]:
    """A different name for each group. The texts must come in random order."""
    names: dict[str, str] = {}
    for rows in first_of_each(groups, np.arange(len(groups)), size, _TEXTS_READ):
        some = texts.take(rows)
        members = _read(some, vocabulary)
        name = ", ".join(_spelling(some, places) for places in _phrases(members)).capitalize()
        if fold(name) in names:
            name = _made_unique(name, some, members, names)
        names[fold(name)] = name
    return list(names.values())


def _read(texts: pa.Array, vocabulary: Vocabulary) -> list[_TextTerms]:
    terms = terms_of(texts)
    lists = terms.stems.tolist(), vocabulary.weights(terms)[1].tolist(), terms.origins.tolist()
    spans = enumerate(pairwise(terms.starts.tolist()))
    return [_TextTerms(row, *(values[start:end] for values in lists)) for row, (start, end) in spans]


def _top_stems(members: list[_TextTerms]) -> list[int]:
    """The stems by their weight in the texts, favouring those that many have."""
    totals, texts = defaultdict[int, float](float), Counter[int]()
    for text in members:
        whole = sum(weight * weight for weight in text.weights) ** 0.5
        for stem, weight in dict(zip(text.stems[::-1], text.weights[::-1], strict=True)).items():
            totals[stem] += weight / whole
            texts[stem] += 1
    return sorted(totals, key=lambda stem: -totals[stem] * texts[stem] ** 0.3)


def _occurrences(stem: int, members: list[_TextTerms]) -> list[_Phrase]:
    return [_Phrase(text, at := text.stems.index(stem), at) for text in members if stem in text.stems]


def _phrases(members: list[_TextTerms]) -> list[list[_Phrase]]:
    """A phrase for most of the texts, then one for most of the rest; each with all the places where it stands."""
    phrases: list[list[_Phrase]] = []
    left = members
    while len(phrases) < _MOST_PHRASES and len(left) > (1 - _COVERED) * len(members):
        stem = _top_stems(left)[0]
        places = _occurrences(stem, left)
        if phrases and len(places) < _WORTH_NAMING * len(members):
            break
        phrases.append(_widened(places))
        left = [text for text in left if stem not in text.stems]
    return phrases


def _widened(places: list[_Phrase]) -> list[_Phrase]:
    """Extend a phrase by the neighbouring terms that most of its occurrences share."""
    needed = _AGREEMENT * len(places)
    for _ in range(_MOST_TERMS - 1):
        wider: dict[tuple[int, int], list[_Phrase]] = {}
        for text, first, last in places:
            for side, at in enumerate((first - 1, last + 1)):
                if 0 <= at < len(text.stems) and not text.stems[first : last + 1].count(text.stems[at]):
                    edge = last if side else first
                    if abs(text.origins[at] - text.origins[edge]) <= 2:
                        wider.setdefault((side, text.stems[at]), []).append(
                            _Phrase(text, min(first, at), max(last, at))
                        )
        best = max(wider.values(), key=len, default=[])
        if len(best) < max(needed, min(2, len(places))):
            break
        places = best
    return places


def _spelling(texts: pa.Array, places: list[_Phrase]) -> str:
    """The commonest spelling among a few places, without numbers and marks."""
    places = places[:5]
    typed = typed_words(texts.take(np.array([place.text.row for place in places])))
    spellings = Counter[str]()
    for words, (text, first, last) in zip(typed, places, strict=True):
        chosen = words[text.origins[first] : text.origins[last] + 1]
        spellings[" ".join(word for word in chosen if word[0].isalpha()).lower()] += 1
    return spellings.most_common(1)[0][0]


def _made_unique(name: str, texts: pa.Array, members: list[_TextTerms], taken: dict[str, str]) -> str:
    """The name with a further word of the group, or else with a number."""
    for stem in _top_stems(members)[:6]:
        word = _spelling(texts, _occurrences(stem, members))
        if fold(word) not in fold(name) and fold(longer := f"{name} ({word})") not in taken:
            return longer
    return next(longer for number in count(2) if fold(longer := f"{name} ({number})") not in taken)
