"""How the other methods see a text. They get the same case and accent folding as Sortal."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from sortal.tables import fold

Texts = Sequence[str]

_WORD = re.compile(r"[^\W_]+")


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def cleaned(texts: Iterable[str]) -> list[str]:
    """Each text as its words in lower case, without accents or punctuation, between single spaces."""
    return [" ".join(words_of(text)) for text in texts]


def tfidf(ngrams: int = 1, **options: Any) -> Any:
    """A vectoriser of words, or of words and their runs up to `ngrams`."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    defaults = {"preprocessor": fold, "token_pattern": _WORD.pattern, "ngram_range": (1, ngrams), "sublinear_tf": True}
    return TfidfVectorizer(**defaults | options)
