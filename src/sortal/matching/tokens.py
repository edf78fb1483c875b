"""Splits texts into tokens, and each distinct token into the terms and quantities that matching compares."""

import re
import unicodedata
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.matching.quantities import PHRASE, Quantity, read_quantities
from sortal.matching.words import ATTRIBUTES, FILLERS

LONGEST_TEXT = 4000  # Characters. No more of a text is read.
_LONGEST_TOKEN = 120
_SHORTEST_STEM = 4
_EDGE, _KEPT_SPACE = "\x01", "\x02"
_NO_TEXT = rf"{_EDGE}|_x00[01][0-9a-f]_"  # The second is how Excel exports a line break: it is no model number.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"  # Thai, Lao, Myanmar, Khmer, kana and Han.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])"
_WORD = re.compile(rf"[{_UNSPACED}]+|{_LETTER}+(?:[-/]{_LETTER}+)*")
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d]")
_RUN = re.compile(r"\d+|[^\d/-]+")
_SERIES = re.compile(r"([^\W\d]+)(\d{1,6})(?:\D+(\d{2,6}))?")


class Kind(IntEnum):
    """The kinds of term."""

    WORD = 0  # Without its accents, its plural and its last vowels.
    QUANTITY = 1  # In its base unit.
    NUMBER = 2  # As it was written, without its unit.
    MODEL = 3  # A model or part number, without its hyphens.
    TRIGRAM = 4  # Three characters of a model number.
    FILLER = 5  # A word that says nothing of the product: an article, or the name of an attribute.


class Token(NamedTuple):
    terms: list[tuple[Kind, str]]
    quantities: list[Quantity]


class SplitTexts(NamedTuple):
    """Text `i` is the tokens `ids[starts[i]:starts[i + 1]]`, which are places in `distinct`."""

    starts: Array
    ids: Array
    distinct: list[str]


def split_tokens(texts: pa.Array) -> SplitTexts:
    """Lower-case texts, split at white space, but not within a phrase such as `250 mg / 5 ml`."""
    texts = pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, LONGEST_TEXT).cast(pa.string()))
    texts = pc.binary_join(pc.utf8_split_whitespace(pc.replace_substring_regex(texts, _NO_TEXT, " ")), " ")
    pieces = pc.split_pattern(pc.replace_substring_regex(texts, PHRASE, rf"{_EDGE}\0{_EDGE}"), _EDGE)
    offsets, flat = pieces.offsets.to_numpy(), pieces.flatten()
    is_phrase = (np.arange(len(flat)) - np.repeat(offsets[:-1], np.diff(offsets))) % 2 == 1
    flat = pc.if_else(is_phrase, pc.replace_substring(flat, " ", _KEPT_SPACE), flat)
    tokens = pc.split_pattern(pc.binary_join(pa.ListArray.from_arrays(pieces.offsets, flat), ""), " ")
    encoded = pc.utf8_trim(tokens.flatten(), ",.;:()").dictionary_encode()
    distinct = pc.replace_substring(encoded.dictionary, _KEPT_SPACE, " ").to_pylist()
    return SplitTexts(tokens.offsets.to_numpy().astype(np.int64), encoded.indices.to_numpy().copy(), distinct)


def read_token(token: str) -> Token:
    """A token's terms and quantities. `kx-tg8232b` is the model `kxtg8232b`, and number 8232 of the series `kxtg`."""
    token = token[:_LONGEST_TOKEN]
    quantities, rest = ([], token) if token.isalpha() else read_quantities(token)
    if not rest.isascii():
        rest = _ACCENT.sub("", unicodedata.normalize("NFKD", rest)).casefold()
    terms: list[tuple[Kind, str]] = []
    for quantity in quantities:
        terms += _quantity_terms(quantity)
    if quantities:  # Between equal items, the one that spells a quantity as the text does was probably its source.
        terms.append((Kind.FILLER, token.rpartition(":")[2]))
    for word in _WORD.findall(rest):
        if not word.isascii() and re.match(f"[{_UNSPACED}]", word):
            terms += [(Kind.WORD, word[at : at + size]) for at in range(len(word)) for size in (1, 2)]
            continue
        if word.isalpha():
            terms.append(_word_term(word))
            quantities += [Quantity(*ATTRIBUTES[word], -1.0)] if word in ATTRIBUTES else []
            continue
        runs = _RUN.findall(word)
        if not any(map(str.isdecimal, runs)):
            terms += [_word_term("".join(runs))] if "-" in word else []
        else:
            model = "".join(runs)
            terms += _model_terms(model)
            if series := _SERIES.match(model):
                quantities.append(Quantity(f"series {series[1]}", float(series[2] + (series[3] or "")), -1.0))
            elif len(runs) == 2 and runs[0].isdecimal() and len(runs[0]) < 7:  # `20a`, `2vias`: a unit not listed.
                quantities.append(Quantity("", float(runs[0]), float(runs[0])))
        for run in runs:
            terms.append((Kind.NUMBER, run.lstrip("0")) if run.isdecimal() else _word_term(run))
    return Token(terms, quantities)


def _word_term(word: str) -> tuple[Kind, str]:
    return Kind.FILLER if word in FILLERS else Kind.WORD, _stem(word)


def _stem(word: str) -> str:
    """`cápsulas` and `capsula` agree, as do `branco` and `branca`, or `batteries` and `battery`."""
    if len(word) <= _SHORTEST_STEM:
        return word
    stem = word.removesuffix("s").rstrip("aeiouyаеиоуыья")
    return stem if len(stem) >= _SHORTEST_STEM else word[:_SHORTEST_STEM]


def _model_terms(model: str) -> list[tuple[Kind, str]]:
    if len(model) < 4:
        return [(Kind.QUANTITY, model)]
    return [(Kind.MODEL, model), *((Kind.TRIGRAM, model[at : at + 3]) for at in range(len(model) - 2))]


def _quantity_terms(quantity: Quantity) -> list[tuple[Kind, str]]:
    dimension = "" if quantity.dimension in ("count", "size") else quantity.dimension
    measured = Kind.QUANTITY, f"{quantity.value:.9g} {dimension}"
    return [measured, (Kind.NUMBER, f"{quantity.number:.15g}")] if quantity.number >= 0 else [measured]
