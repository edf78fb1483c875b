"""Finds each text's item in a catalogue."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.matching.index import Index
from sortal.matching.matches import Matches, rounded_down
from sortal.matching.quoted import QuotedCodes
from sortal.matching.scoring import ABSENT, CERTAIN, choose, confidence_of, scores_of
from sortal.matching.tokens import Kind, SplitTexts, split_tokens
from sortal.matching.vectors import Vectors
from sortal.tables import Columns, ReadOptions, codes_of, column_names, open_table, texts_of

CODE_COLUMNS = (
    *("item code", "codigo item", "codigo material", "codigo produto", "product code", "sku", "catmat"),
    *("code", "item id", "product id", "gtin", "ean", "item"),
)
_STUB = r"\sNOME\s*$"  # CATMAT's placeholders have one attribute, the name, and no value for it.
_TEXTS_AT_ONCE, _MOST_REMEMBERED = 4096, 500_000
_ANSWER, _NOT_YET = np.dtype([("guess", "i4"), ("confidence", "f8")]), (-1, -1.0)
_RELATED = 0.2  # The cosine from which a text bears out the code that it quotes.


class Catalogue:
    """Items with codes and texts. Several rows may have one code. Once made, it may be used from any thread."""

    def __init__(self, codes: pa.Array, texts: pa.Array, threads: int | None = None) -> None:
        order = pc.sort_indices(
            pa.table({"length": pc.utf8_length(codes), "code": codes, "text": texts}),
            [(name, "ascending") for name in ("length", "code", "text")],
        )
        self.codes, self.texts = codes.take(order), texts.take(order)
        self.index = Index(self.texts, np.flatnonzero(~_superseded_stubs(self.texts)), threads)
        self._signatures = self.index.signatures(self.index.items)
        self._remembered: dict[int, tuple[int, float]] = {}  # By the 64-bit hash of the text.
        self._quoted = QuotedCodes(self.codes)
        # Rows with one code are one product, as are codes whose first rows have the same words and quantities.
        code_ids = self.codes.dictionary_encode().indices.to_numpy()
        first_rows = np.unique(code_ids, return_index=True)[1]
        self.products: Array = np.unique(self._signatures[first_rows], return_inverse=True)[1][code_ids]

    @classmethod
    def read(
        cls,
        data: Any,
        text: Columns = None,
        code: str | None = None,
        encoding: str | None = None,
        threads: int | None = None,
    ) -> "Catalogue":
        """From a file or a table. Without a column of codes, an item's text is its code."""
        if isinstance(data, Catalogue):
            return data
        source = open_table(data, column_names(text) or ["text"], ReadOptions(encoding=encoding))
        try:
            columns = source.text_columns(text or source.first(["text", "name"]))
        except InputError as error:
            raise InputError(str(error).replace("`text=`", "`catalogue_text=`")) from None
        code = source.column(code) if code else source.first(CODE_COLUMNS)
        source.say_columns(item_code=code)
        table = source.read([*columns, *filter(None, [code])])
        texts = texts_of(table, columns).cast(pa.string())
        codes = codes_of(table.column(code) if code else texts)
        usable = pc.and_(codes.is_valid(), pc.match_substring_regex(texts, r"[\pL\pN]"))
        if not usable.true_count:
            raise InputError(f"The catalogue {source.name} has no row with both a code and a text.")
        return cls(codes.filter(usable), texts.filter(usable), threads)

    def __call__(self, texts: pa.Array) -> dict[str, pa.Array]:
        """The columns of `match`."""
        return self.match(texts).columns()

    def match(self, texts: pa.Array) -> Matches:
        """Each text's likeliest item. A text that repeats is scored once, even from one call to the next."""
        encoded = texts.dictionary_encode()
        keys = list(map(hash, encoded.dictionary.to_pylist()))
        answers = np.array([self._remembered.get(key, _NOT_YET) for key in keys], _ANSWER)
        new = np.flatnonzero(answers["confidence"] < 0)
        for start in range(0, len(new), _TEXTS_AT_ONCE):
            some = new[start : start + _TEXTS_AT_ONCE]
            answers["guess"][some], answers["confidence"][some] = self._match(
                split_tokens(encoded.dictionary.take(some))
            )
        if len(self._remembered) < _MOST_REMEMBERED:
            self._remembered.update(zip(keys, answers.tolist(), strict=True))
        answers = answers[encoded.indices.to_numpy()]
        return Matches(answers["guess"].copy(), rounded_down(answers["confidence"]), self.codes, self.texts)

    def _match(self, tokens: SplitTexts) -> tuple[Array, Array]:
        texts = self.index.vectors(tokens)
        candidates = self.index.candidates(texts)
        features, rows = self.index.features(texts, candidates), np.arange(len(candidates))
        identical = (self._signatures[candidates] == self.index.signatures(texts)[:, None]) & (candidates >= 0)
        scores = np.where(candidates < 0, ABSENT, scores_of(features))
        best, margins = choose(scores, candidates, self.products[candidates])
        guesses, chosen = candidates[rows, best], features[rows, best]
        confidences = confidence_of(chosen, margins)
        confidences[identical[rows, best] & (chosen["contradiction"] == 0)] = CERTAIN
        confidences[guesses < 0] = 0
        quoted = self._quoted_items(tokens, texts)
        return np.where(quoted < 0, guesses, quoted), np.where(quoted < 0, confidences, CERTAIN)

    def _quoted_items(self, tokens: SplitTexts, texts: Vectors) -> Array:
        """The item whose code a text quotes, or -1. The text must bear it out, or else say nothing but the code."""
        quoted = self._quoted.find(tokens)
        features, rows = self.index.features(texts, quoted), np.arange(len(quoted))
        named = (features["item_head_found"] + features["text_head_found"] > 0) | (features["cosine"] >= _RELATED)
        wordless = self.index.counts(texts, Kind.WORD)[:, None] == 0
        usable = (quoted >= 0) & (named | wordless) & (features["contradiction"] == 0)
        best = np.where(usable, scores_of(features), ABSENT).argmax(axis=1)
        return np.where(usable[rows, best], quoted[rows, best], -1)


def _superseded_stubs(texts: pa.Array) -> Array:
    """Which items are placeholders with the name of a real item. A name is all before the first comma."""
    stubs = pc.match_substring_regex(texts, _STUB)
    if not stubs.true_count:
        return np.zeros(len(texts), bool)
    names = pc.list_element(pc.split_pattern(texts, ",", max_splits=1), 0)
    return np.asarray(pc.and_(stubs, pc.is_in(names, names.filter(pc.invert(stubs)))))
