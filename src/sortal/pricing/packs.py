"""How much one price buys, from a row's unit and its text: `CX C/ 100` is 100 units, and `frasco 500 ml` is 0.5 l."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.matching.quantities import Quantity, read_quantities
from sortal.matching.tokens import split_tokens
from sortal.matching.units import LARGEST_DOSE, UNITS
from sortal.tables import fold


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


PIECE = "unit"
_BASE_UNITS = {
    "mass": ("kg", 1e3),
    "volume": ("l", 1e3),
    "length": ("m", 1e3),
    "area": ("m2", 1e6),
    "count": (PIECE, 1),
}
# The word lists are model-written. A box holds an unknown number of things; a bottle is one thing.
_BOXES = _words("caixa caixas cx cxa pacote pacotes pct pcte fardo fd cartela box boxes pack case carton caja paquete")
_CONTAINERS = _BOXES | _words("embalagem emb frasco frascos fr garrafa galao lata pote bombona bottle can jar bag")
_ANY_ONE = _words("u um uma ud ea each item saco sc balde bisnaga tubo rolo ampola amp resma") | _CONTAINERS - _BOXES
_SINGLE = _words("comprimido comprimidos comp cpr cp capsula capsulas caps dragea tablet capsule folha tira dose")
_NAMED_COUNTS = {"cento": 100, "centena": 100, "milheiro": 1000, "mil": 1000}
# Beside these, millilitres and grams describe the product: a syringe of 5 ml is not half of one of 10 ml.
_HOLDERS = _words(
    "capacidade capacity seringa syringe agulha needle cateter scalp escalpe sonda lixo lixeira copo cup coletor "
    "tubo papel paper panela jarra caneca termica termico reservatorio tanque geladeira freezer bebedouro balanca "
    "extintor pipeta proveta bequer almotolia fralda gramatura"
)


class Pack(NamedTuple):
    """What one price buys. With no base unit, the pack is unclear."""

    base_unit: str | None
    size: float


class Packs(NamedTuple):
    """Each row's pack, and its text without the words that describe the pack."""

    base_units: pa.Array
    sizes: Array
    assumed: Array  # Neither the unit nor the text says what the price buys, so it is taken to buy one.
    products: pa.Array


class _Token(NamedTuple):
    text: str
    word: str
    counts: tuple[float, ...]
    contents: tuple[tuple[str, float], ...]


_UNCLEAR, _ASSUMED = Pack(None, np.nan), Pack(PIECE, 1)


def read_packs(texts: pa.Array, units: pa.Array) -> Packs:
    """Neither array has nulls. Each distinct pair of a text and a unit is read once."""
    texts, units = (pc.utf8_trim_whitespace(cells).dictionary_encode() for cells in (texts, units))
    described, unit_tokens = _tokens_of(texts.dictionary), _tokens_of(units.dictionary)
    keys = texts.indices.to_numpy().astype(np.int64) * len(unit_tokens) + units.indices.to_numpy()
    pairs, rows = np.unique(keys, return_inverse=True)
    read = []
    for pair in pairs.tolist():
        text, unit = divmod(pair, len(unit_tokens))
        read.append(_read(described[text], unit_tokens[unit]))
    return Packs(
        pa.array([pack.base_unit for pack, _ in read], pa.string()).take(rows),
        np.array([pack.size for pack, _ in read], float)[rows],
        np.array([pack is _ASSUMED for pack, _ in read], bool)[rows],
        pa.array([product for _, product in read], pa.large_string()).take(rows),
    )


def _tokens_of(texts: pa.Array) -> list[list[_Token]]:
    found: list[list[_Token]] = []
    for start in range(0, len(texts), 1 << 16):
        tokens = split_tokens(texts.slice(start, 1 << 16))
        distinct, starts = list(map(_token, tokens.distinct)), tokens.starts.tolist()
        flat = list(map(distinct.__getitem__, tokens.ids.tolist()))
        found += [flat[first:end] for first, end in pairwise(starts)]
    return found


def _token(text: str) -> _Token:
    """A token's counts and contents, if it has no other quantity."""
    quantities = [] if text.isalpha() else read_quantities(text[:120])[0]
    counts = tuple(q.value for q in quantities if _is_count(q, text))
    contents = tuple((q.dimension, q.value) for q in quantities if _is_content(q))
    is_pack = len(counts) + len(contents) == len(quantities)
    return _Token(text, fold(text), counts if is_pack else (), contents if is_pack else ())


def _is_count(quantity: Quantity, text: str) -> bool:
    """`c/ 100` is a pack, but `c/ 4` is more often a number of doors or drawers."""
    return quantity.dimension == "count" and quantity.value > 0 and not re.fullmatch(r"c/ ?0?\d", text)


def _is_content(quantity: Quantity) -> bool:
    return quantity.value > {"volume": 0, "mass": LARGEST_DOSE}.get(quantity.dimension, np.inf)


def _read(text: Sequence[_Token], unit: Sequence[_Token]) -> tuple[Pack, str]:
    words = {token.word for token in text}
    counts = {count for token in text for count in token.counts} - {1.0}
    contents = {content for token in text for content in token.contents}
    if len(contents) > 1 or not words.isdisjoint(_HOLDERS):
        contents = set()
    boxed = any(token.word in _BOXES for token in text[1:])
    pack = _pack(unit, counts, contents, boxed)
    kept = (t.text for t in text[1:] if not (t.counts or (t.contents and contents) or t.word in _CONTAINERS))
    return pack, " ".join([text[0].text, *kept])


def _pack(unit: Sequence[_Token], counts: set[float], contents: set[tuple[str, float]], boxed: bool) -> Pack:
    """The unit column comes first. Where it says only "unit" or "box", or is empty, the text's pack is used."""
    name = " ".join(token.word for token in unit).replace("metro quadrado", "m2").replace("metro cubico", "m3")
    measure = UNITS.get(name.removesuffix(" linear"))
    if name in _SINGLE or name in _NAMED_COUNTS:
        return Pack(PIECE, _NAMED_COUNTS.get(name, 1))
    if measure and measure.dimension in _BASE_UNITS and (measure.dimension, measure.factor) != ("count", 1):
        return _in_base_unit(measure.dimension, measure.factor)
    stated = [quantity for token in unit for quantity in read_quantities(token.text)[0] if quantity.value > 0]
    if stated:
        return _stated_pack(stated, unit[0].word.split(" ")[0], contents)
    if name and not measure and name not in _ANY_ONE | _BOXES:
        return Pack(name, 1)  # An hour, a pair, a kit: comparable with the same word alone.
    if len(counts) > 1 or (not counts and not contents and (name in _BOXES or (boxed and not name))):
        return _UNCLEAR
    if not (name or counts or contents):
        return _ASSUMED
    dimension, amount = next(iter(contents), ("count", 1))
    return _in_base_unit(dimension, amount * next(iter(counts), 1))


def _stated_pack(stated: list[Quantity], container: str, contents: set[tuple[str, float]]) -> Pack:
    """A unit such as `CX 100`, `FRASCO 500 ML` or `CAIXA 12 X 1 L`. A count alone multiplies the text's content."""
    counts = [q.value for q in stated if q.dimension == "count" or (not q.dimension and container in _CONTAINERS)]
    measures = [(q.dimension, q.value) for q in stated if q.dimension in _BASE_UNITS and q.dimension != "count"]
    if len(counts) > 1 or len(measures) > 1 or len(counts) + len(measures) < len(stated):
        return _UNCLEAR
    dimension, amount = next(iter(measures or contents), ("count", 1))
    return _in_base_unit(dimension, amount * next(iter(counts), 1))


def _in_base_unit(dimension: str, amount: float) -> Pack:
    name, factor = _BASE_UNITS[dimension]
    return Pack(name, float(f"{amount / factor:.9g}"))
