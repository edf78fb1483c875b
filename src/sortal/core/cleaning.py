"""Cleaning texts before they are split into words: HTML, accents that were decoded twice, and lot or item numbers.

"Lote 12 - <b>Caf&eacute;</b> moÃ­do" becomes "Café moído". Most texts need nothing, so a compiled scan first finds the
few that may, and only those reach the regular expressions.
"""

import html
import re
from itertools import product
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core.compiled import Array, kernel, u64
from sortal.core.tokeniser import text_buffers

Texts = TypeVar("Texts", pa.Array, str)

_MOST_CHARACTERS = 8_000  # Of a text that is cleaned. The learner reads only its first words.
_LONGEST_PREFIX = 200
_ROUNDS = 3  # Text may have been escaped, or decoded, more than once.

_INLINE_TAGS = "a|b|i|u|em|strong|span|font|sub|sup|small|mark"
_BLOCK_TAGS = r"p|br|hr|div|ul|ol|li|h[1-6]|table|tbody|thead|tr|td|th|img|html|head|body|meta|center|section|[ovw]:\w+"
_ATTRIBUTES = r"(?:\s*/?>|\s+[\w:-]+\s*=[^<>]*(?:>|$))"
_INLINE = re.compile(rf"</?(?:{_INLINE_TAGS}){_ATTRIBUTES}", re.IGNORECASE)
_BLOCK = re.compile(rf"<(style|script)\b[^<>]*>[^<]*|<!--[^<>]*>|</\w+>|</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}", re.I)
_ENTITY = re.compile(r"&#?\w{2,8};")

# UTF-8 that was read as Windows-1252 or Latin-1 shows each byte as a character: "ç" as "Ã§", and "™" as "â„¢".
_BYTE_OF = {char: byte for byte in range(0x80, 0x100) for char in chr(byte) + bytes([byte]).decode("cp1252", "ignore")}
_CONTINUATION = "[" + "".join(char for char, byte in _BYTE_OF.items() if byte < 0xC0) + "]"
# In "MAÇÃ”" and "LÃ – 40 G" the letter is real, so a closing quote, a dash or a space does not continue it.
_DECODED_TWICE = re.compile(rf"[ÂÃ](?![”’–—…\xa0](?!\w)){_CONTINUATION}|â{_CONTINUATION}{{2}}")

_LABELS = ("lote", "lot", "item", "subitem", "cota", "quota", "cod", "cód", "codigo", "código", "ref", "sku", "catmat")
# These also name goods, as in "Linha 10" and "POS 58 printer", so their number must be long or followed by a sign.
_WEAK_LABELS = ("grupo", "line", "linha", "pos", "position", "partida", "code", "art", "artigo", "article", "id", "br")
_QUOTA_OPENINGS = ("cota", "ampla", "exclusiv", "reservad", "participa")
_NUMBER = r"(?:(?:n[º°or.]{0,3}|number|[#:-])\s*)?(?:[a-z]{0,3}-?\d+(?:[./-]\d+)*+[a-z]?\b(?!,\d|%)|[uú]nico\b)"
_QUOTA = (
    r"(?:cota|ampla(?= (?:conc|part|disp))|exclusiv[oa](?=\W+(?:para )?(?:me|epp)\b)|reservad[oa](?=\W+(?:me|epp)\b)"
    r"|participa[cç][aã]o(?= (?:ampla|exclusiva)))(?:[\s/,-]+(?:principal|reservada|exclusiv[oa]|ampla|aberta|disputa"
    r"|concorr[eê]ncia|participa[cç][aã]o|(?:(?:para|de|e|até) )?(?:mei?|epp|micro ?empresas?|\d+ ?%))(?!\w))+"
)
_PREFIXES = (
    rf"(?:{'|'.join(_LABELS)})\.?\s*{_NUMBER}",  # Lote 12, Item no. 3, ID-116227
    rf"(?:{'|'.join(_WEAK_LABELS)})\.?[\s-]*{_NUMBER}(?:(?<=\d{{4}})|(?=\s*[-–—:)\]]))",  # Art. 5:
    r"(?:lote|lot|item|grupo)\s+[ivxl]+(?=\s*[-–—:])",  # Lote IV -
    rf"{_QUOTA}(?:\s+\d+(?=\s*[-–—:]))?",  # Cota exclusiva 5, Ampla concorrência
    r"\d+(?:\.\d+)*(?=\s*[)\]\t]|\s*[-–—:|]\s+(?:\D|\d{4})|\.\s)",  # (3096998), 2.4 - and 7.
    r"\d{4,}(?=\s*-\s*[^\W\d]{3}|\s\s)|\d{6,}(?=\s)",  # 25385-CALÇA, 0025196 Ventilador
)
_PREFIX = re.compile(rf"(?:[\s(\[*#]*+(?:{'|'.join(_PREFIXES)})[\s)\]*.:;|–—-]*+){{1,8}}", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]{2}")


def _opening_table() -> Array:
    """For a text's first three bytes, a bit for each fourth byte with which a prefix can begin.

    All but the first are taken modulo 32, which ignores their case. A shorter word is followed by a digit or a sign.
    """
    table = np.zeros((256, 32, 32), np.uint32)
    table[list(b"0123456789([*# \t\r\n")] = 2**32 - 1
    for word in map(str.encode, (*_LABELS, *_WEAK_LABELS, *_QUOTA_OPENINGS)):
        second, third, fourth = (word[at : at + 1] or b"0123456789 -.:#" for at in (1, 2, 3))
        for first, one, two, three in product((word[0], word[0] ^ 32), second, third, fourth):
            table[first, one & 31, two & 31] |= 1 << (three & 31)
    return table


_OPENINGS = _opening_table()


def cleaned(texts: Texts) -> Texts:
    """One text, or a string array with no nulls, without markup, twice-decoded accents and numbering."""
    data, offsets = text_buffers(texts)
    marked, prefixed = _suspects(data, offsets, _OPENINGS)
    if isinstance(texts, str):
        return _clean(texts, marked[0]) if marked[0] or prefixed[0] else texts
    rows = np.flatnonzero(marked | prefixed)
    if not len(rows):
        return texts
    content = data.data
    spans = zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), marked[rows].tolist(), strict=True)
    clean = [_clean(str(content[start:end], "utf-8", "replace"), is_marked) for start, end, is_marked in spans]
    return pc.replace_with_mask(texts.cast(pa.large_string()), marked | prefixed, pa.array(clean, pa.large_string()))


def _clean(text: str, is_marked: bool) -> str:
    """A text that holds nothing but a prefix, such as "Lote 8", stays as it is."""
    text = _repaired(text) if is_marked else text
    prefix = _PREFIX.match(text, 0, _LONGEST_PREFIX)
    return text[prefix.end() :] if prefix and _WORD.search(text, prefix.end()) else text


def _repaired(text: str) -> str:
    text = text[:_MOST_CHARACTERS]
    for _ in range(_ROUNDS):
        before = text
        text = _DECODED_TWICE.sub(_decoded_once, _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
        if text == before:
            break
    return _BLOCK.sub(" ", _INLINE.sub(_inline_gap, text)) if "<" in text else text


def _decoded_once(found: re.Match[str]) -> str:
    return bytes(_BYTE_OF[char] for char in found[0]).decode()


def _inline_gap(tag: re.Match[str]) -> str:
    """A tag such as <b> parts two words, except in "H<sub>2</sub>O"."""
    return "" if tag[0].lower().lstrip("</").startswith("su") else " "


@kernel
def _suspects(data: Array, offsets: Array, openings: Array) -> tuple[Array, Array]:
    """Whether each text has a byte of a tag, an entity or a twice-decoded letter; and whether it may have a prefix."""
    marked, prefixed = np.zeros(len(offsets) - 1, np.bool_), np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(marked)):
        start, end = offsets[row], offsets[row + 1]
        if end - start < 4:
            continue
        found, ampersand, semicolon = False, False, (data[end - 1] == ord(";")) | (data[end - 2] == ord(";"))
        for at in range(u64(start), u64(end - 2)):  # Without branches, so that the compiler vectorises it.
            byte, second, third = data[at], data[at + u64(1)], data[at + u64(2)]
            is_lead = (byte == 0xC3) & ((second == 0x82) | (second == 0x83) | (second == 0xA2))  # Â, Ã or â
            found |= (byte == ord("<")) | is_lead & (third >= 0xC2)
            ampersand |= (byte == ord("&")) & (second != ord(" "))
            semicolon |= byte == ord(";")
        fourths = openings[data[start], data[start + 1] & 31, data[start + 2] & 31]
        marked[row], prefixed[row] = found | ampersand & semicolon, fourths >> (data[start + 3] & 31) & 1
    return marked, prefixed
