"""A sentence-transformers model: texts in, unit vectors out. Only this file touches torch."""

import os
import threading
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sortal.errors import InputError, need

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
Vectors = NDArray[np.float32]
Advance = Callable[[int], object] | None

_GRID = 2048  # See `unit`.
_MOST_TOKENS, _MOST_CHARACTERS = 64, 600
_BATCH = 64
_CACHED_TEXTS = 100_000
_UNRELATED = (
    "red apples|legal advice|steel pipe|cotton shirt|laptop charger|dog food|bus ticket|garden hose|"
    "cough syrup|office chair|violin strings|diesel fuel|history book|wedding ring|roof repair|orange juice"
)


class Encoder:
    """Make one with `open`. It is safe to call from threads."""

    def __init__(self, name: str, model: Any, prompt: str | None = None) -> None:
        self.name = name
        self._model, self._prompt = model, prompt
        self._lock = threading.Lock()
        self._seen: dict[str, NDArray[np.float16]] = {}
        self.encoded = 0  # How many texts the model has had to read.
        probes = unit(model.encode(_UNRELATED.split("|"), prompt=prompt, show_progress_bar=False))
        self.dimensions: int = probes.shape[1]
        self._chance = np.float32(round(float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean()), 2))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder.open, (self.name,)

    @cached_property
    def unprompted(self) -> "Encoder":
        """The encoder as the models of release 0.1 were trained with it: with no prompt but its default one."""
        return Encoder(self.name, self._model)

    @staticmethod
    def open(name: str | Path = "default") -> "Encoder":
        """A model from the Hugging Face Hub or a folder. "default" is multilingual. No code that it brings is run."""
        with _OPENING:
            return _opened(full_name(name))

    def encode(self, texts: Iterable[str] | pa.Array, advance: Advance = None) -> Vectors:
        """A float32 unit vector for each text, and zeros for an empty one. `advance` is told of rows as they are done.

        Each distinct text is read once, and its vector does not depend on the other texts.
        """
        column = texts if isinstance(texts, pa.Array | pa.ChunkedArray) else pa.array(list(texts), pa.large_string())
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        listed = whole.cast(pa.large_string()).fill_null("").dictionary_encode()
        distinct, places = [_tidy(text) for text in listed.dictionary.to_pylist()], listed.indices.to_numpy()
        vectors, rows = np.zeros((len(distinct), self.dimensions), np.float32), np.bincount(places)
        for start in range(0, len(distinct), 16 * _BATCH):
            some = slice(start, start + 16 * _BATCH)
            vectors[some] = self._cached(distinct[some])
            if advance:
                advance(int(rows[some].sum()))
        by_row: Vectors = vectors[places]
        return by_row

    def above_chance(self, cosines: Vectors) -> Vectors:
        """Cosines on one scale for all encoders: 0 between unrelated things, and 1 for the same."""
        return (cosines - self._chance) / max(1 - self._chance, np.float32(0.05))

    def _cached(self, texts: list[str]) -> list[NDArray[np.float16]]:
        with self._lock:
            if len(self._seen) > _CACHED_TEXTS:
                self._seen.clear()
            self._seen[""] = np.zeros(self.dimensions, np.float16)
            new = [text for text in dict.fromkeys(texts) if text not in self._seen]
            for batch in self._of_one_length(new):
                vectors = self._model.encode(batch, prompt=self._prompt, batch_size=_BATCH, show_progress_bar=False)
                self._seen.update(zip(batch, unit(vectors).astype(np.float16), strict=True))
            self.encoded += len(new)
            return [self._seen[text] for text in texts]

    def _of_one_length(self, texts: list[str]) -> list[list[str]]:
        """Texts with equally many tokens need no padding, which costs time and would change their last digits."""
        tokenizer, groups = self._model.tokenizer, dict[int, list[str]]()
        if not texts or not callable(tokenizer):  # Static embeddings pad nothing.
            return [texts] if texts else []
        for text, ids in zip(texts, tokenizer(texts, truncation=True)["input_ids"], strict=True):
            groups.setdefault(len(ids), []).append(text)
        return list(groups.values())


def unit(vectors: NDArray[Any]) -> Vectors:
    """Rows scaled to length one, on a grid so coarse that a float32 dot product is exact in any order of adding."""
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=-1, keepdims=True)
    scaled: Vectors = (np.rint(vectors / np.maximum(lengths, 1e-12) * _GRID) / _GRID).astype(np.float32)
    return scaled


def full_name(name: str | Path) -> str:
    """The name by which an encoder is found again from any working folder."""
    if name == "default":
        return DEFAULT_ENCODER
    if not str(name).strip():
        raise InputError("`encoder=` needs the name of a sentence-transformers model, a folder, or 'default'.")
    folder = os.path.expanduser(name)  # noqa: PTH111 - unlike Path's, it never raises
    return os.path.abspath(folder) if os.path.isdir(folder) else str(name)  # noqa: PTH100, PTH112


def _tidy(text: str) -> str:
    """Lower case, since a cased model takes words in capitals for others."""
    return " ".join(text[:_MOST_CHARACTERS].lower().replace("_", " ").split())


def _declared_prompt(model: Any) -> str | None:
    """The model's default prompt, or else its prompt for classification or for queries, such as "query: ".

    Texts, examples and names are all compared with each other, so all get the same one.
    """
    return next(filter(None, map(model.prompts.get, (model.default_prompt_name, "classification", "query"))), None)


_OPENING = threading.Lock()


@lru_cache(maxsize=2)
def _opened(name: str) -> Encoder:
    library = need("sentence_transformers", "semantic")
    need("transformers.utils.logging", "semantic").disable_progress_bar()
    torch = need("torch", "semantic")
    torch.set_num_threads(min(torch.get_num_threads(), pa.cpu_count()))  # Arrow's count follows --threads.
    options = {"trust_remote_code": False, "model_kwargs": {"use_safetensors": True, "dtype": "float32"}}
    try:
        try:  # A model that is on the disk needs no network.
            model = library.SentenceTransformer(name, local_files_only=True, **options)
        except OSError:
            model = library.SentenceTransformer(name, **options)
        if callable(model.tokenizer):
            model.max_seq_length = min(model.max_seq_length or _MOST_TOKENS, _MOST_TOKENS)
        return Encoder(name, model, _declared_prompt(model))
    except Exception as error:  # The libraries raise many kinds for a wrong name or folder.
        cause = str(error).strip().partition("\n")[0][:300]
        raise InputError(
            f"Cannot open the encoder {name!r}: {cause} Give 'default', a sentence-transformers model on the "
            "Hugging Face Hub (fetched once, so it needs the network) or its folder, with safetensors weights."
        ) from error
