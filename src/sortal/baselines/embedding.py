"""Without labels: the class whose name is most like a text's words, by word vectors."""

from collections import Counter
from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from sortal.baselines.names import best_of, documents
from sortal.baselines.task import Predictor, Task
from sortal.baselines.terms import terms_of
from sortal.baselines.vectors import word_vectors
from sortal.core import Array

_SHORTEST, _SHORTEST_CORRECTED, _LONGEST_CORRECTED = 3, 4, 20
_NEIGHBOURS, _COMMON_WORDS = 3, 5_000


class NoVectorsError(ValueError):
    """There are no words to compare."""


class EmbeddedVocabulary:
    """The words of a task's texts and names, and their vectors."""

    def __init__(self, task: Task) -> None:
        self.nodes, names = documents(task, "subheadings", catalogue=True)
        _, bare_names = documents(task, "subheadings")
        sentences = [_words(text) for text in task.texts]
        self._vectors = word_vectors(task, sentences + [_words(name) for name in names])
        self.has = self._vectors.has
        self.names = [[word for word in _words(name) if self.has(word)] for name in bare_names]
        self.named = {word for name in self.names for word in name}
        self.counts = Counter(word for sentence in sentences for word in sentence)
        self.common = [word for word, _ in self.counts.most_common(_COMMON_WORDS) if self.has(word)]
        if not self.named or not self.common:
            raise NoVectorsError("No word of the class names, or none of the texts, has a vector.")
        self._centre = normalize(self._vectors.of([*sorted(self.named), *self.common])).mean(axis=0)

    def vectors(self, words: list[str]) -> Array:
        """Unit vectors, less the direction that all words share."""
        vectors: Array = normalize(normalize(self._vectors.of(words)) - self._centre)
        return vectors

    def name_vectors(self, names: str) -> Array:
        """Each name's mean vector: "as written", "rewritten" in the texts' nearest words, or "widened" by them."""
        words = sorted(self.named)
        vectors = self.vectors(words)
        if names != "as written":
            common, most = self.vectors(self.common), 1 if names == "rewritten" else _NEIGHBOURS
            parts = np.array_split(vectors, -(-len(words) // 1000))
            nearest = np.vstack([common[np.argsort(-part @ common.T)[:, :most]].mean(axis=1) for part in parts])
            vectors = nearest if names == "rewritten" else vectors + nearest
        means: Array = normalize(_incidence(self.names, words) @ vectors)
        return means


@dataclass
class Matcher:
    """Sums, over a text's words, each one's similarity to a class times log(classes / classes it is similar to)."""

    vocabulary: EmbeddedVocabulary
    targets: Array
    similar: float
    min_count: int
    spelling: bool

    def scores(self, texts: list[str]) -> Array:
        sentences = [_words(text) for text in texts]
        spellings = {word: found for word in sorted(set().union(*sentences)) if (found := self._spellings(word))}
        if not spellings:
            return np.zeros((len(texts), len(self.targets)))
        cosines = self.vocabulary.vectors([word for found in spellings.values() for word in found]) @ self.targets.T
        # For each class, a misspelt word takes the correction that is most similar to that class.
        cosines = np.maximum.reduceat(cosines, np.cumsum([0, *map(len, spellings.values())])[:-1])
        cosines[cosines < self.similar] = 0
        weights = np.log(len(self.targets) / np.maximum(np.count_nonzero(cosines, axis=1), 1), dtype=np.float32)
        scores: Array = _incidence(sentences, list(spellings)) @ (cosines * weights[:, None])
        return scores

    def _spellings(self, word: str) -> list[str]:
        """The word itself, or if it is rare or has no vector, the trusted words that are one edit away."""
        if self._is_trusted(word, self.min_count):
            return [word]
        if not self.spelling or not _SHORTEST_CORRECTED <= len(word) <= _LONGEST_CORRECTED:
            return []
        return sorted(other for other in _one_edit_from(word) if self._is_trusted(other, max(self.min_count, 1)))

    def _is_trusted(self, word: str, min_count: int) -> bool:
        known = self.vocabulary
        return word in known.named or (known.counts[word] >= min_count and known.has(word))


def embedding(
    task: Task, names: str = "as written", similar: float = 0.3, min_count: int = 2, spelling: bool = True
) -> Predictor:
    """A word is rare if it occurs fewer than `min_count` times in the task's texts and is in no name."""
    if "vocabulary" not in task.cache:
        task.cache["vocabulary"] = EmbeddedVocabulary(task)
    vocabulary = task.cache["vocabulary"]
    matcher = Matcher(vocabulary, vocabulary.name_vectors(names), similar, min_count, spelling)
    return lambda texts: best_of(vocabulary.nodes, matcher.scores, texts.to_pylist())


def _words(text: str) -> list[str]:
    return [word for word in terms_of(text) if len(word) >= _SHORTEST]


def _incidence(sentences: list[list[str]], words: list[str]) -> sparse.csr_array:
    """A row for each sentence, with a one for each of the words that it has."""
    places = {word: place for place, word in enumerate(words)}
    rows = [sorted({places[word] for word in sentence if word in places}) for sentence in sentences]
    columns, starts = np.array([place for row in rows for place in row], int), np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(rows), len(words)))


def _one_edit_from(word: str) -> set[str]:
    edits = set()
    for head, tail in ((word[:at], word[at:]) for at in range(len(word) + 1)):
        edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        edits |= {head + letter + rest for letter in ascii_lowercase for rest in (tail, tail[1:])}
    return edits - {word}
