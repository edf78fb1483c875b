"""Word vectors: from a GloVe or word2vec file, from an encoder, or else learnt from the texts at hand."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.utils import open as open_compressed

from sortal.baselines.task import Task
from sortal.core import Array
from sortal.errors import InputError
from sortal.tables import fold

_MOST_WORDS = 400_000
_WORD2VEC_ROWS = 100_000  # Small tables get more passes, to make about this many rows in all.


class WordVectors(NamedTuple):
    has: Callable[[str], bool]
    of: Callable[[Sequence[str]], Array]


def word_vectors(task: Task, sentences: list[list[str]]) -> WordVectors:
    """`sentences` are what word2vec learns from, if there is neither a file nor an encoder."""
    if task.encoder and not task.vectors:
        from sortal.scorers.dense import Encoder

        return WordVectors(lambda _word: True, Encoder.open(task.encoder).encode)
    if task.vectors:
        table = read_vectors(task.vectors)
    else:
        epochs = int(np.clip(_WORD2VEC_ROWS // len(sentences), 3, 30))
        table = Word2Vec(sentences, sg=1, min_count=1, epochs=epochs, workers=1, seed=task.seed).wv
    places = {fold(word): place for word, place in reversed(table.key_to_index.items()) if word}
    return WordVectors(places.__contains__, lambda words: table.vectors[[places[word] for word in words]])


def read_vectors(path: Path, most: int = _MOST_WORDS) -> Any:
    """The first words of a text file, with or without word2vec's heading line, or of a binary one named `.bin`."""
    logging.getLogger("gensim").setLevel(logging.ERROR)
    try:
        with open_compressed(str(path.resolve()), "rb") as file:
            headed = all(map(bytes.isdigit, first := file.readline(1 << 16).split())) and len(first) == 2
        options = {"binary": ".bin" in path.suffixes, "no_header": not headed, "unicode_errors": "replace"}
        table = KeyedVectors.load_word2vec_format(str(path.resolve()), limit=most, **options)
        if not table.vectors.size:
            raise ValueError("it has no vectors")
    except (OSError, EOFError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read word vectors from {path}: {getattr(error, 'strerror', None) or str(error)[:120]}. "
            "Give a GloVe or word2vec file: a word and its numbers on each line, or the binary format, named .bin."
        ) from error
    return table
