"""The tokeniser: splits Arrow's UTF-8 bytes into lower-case words without accents, and hashes each word."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array, kernel, step, u64
from sortal.core.key_table import frozen
from sortal.core.ragged import take_lists

TOKENISER_VERSION = 1
MOST_WORDS = 40  # The learner reads no further into a text.
BASE = u64(0xD6E8FEB86659FD93)  # Of the polynomial hash of a word's letters, modulo 2**64.
_EARLY_BYTES = 128
NUMERIC = 128  # The flag in `Words.shapes` for a word that holds a digit.

# An entry of the folding table is _BREAK, which ends a word; _IGNORED, such as a combining accent; or a code point,
# with the flag _DIGIT for a digit and _ALONE for a character that is a word by itself.
_BREAK, _IGNORED, _DIGIT, _ALONE = 0, 1, 1 << 16, 1 << 17
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, so each character is a word.
_UNSPACED = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0xA000), (0xF900, 0xFB00))
# In the scripts of South and East Asia, a mark on a letter makes another word.
_UNFOLDED = ((0x0900, 0x10A0), (0x1100, 0x1AB0), (0x3040, 0xFB00))


class Words(NamedTuple):
    """The words of a batch of texts."""

    row_starts: Array  # Text i has the words from `row_starts[i]` up to `row_starts[i + 1]`.
    hashes: Array
    shapes: Array  # Each word's length, up to 127, plus NUMERIC if it holds a digit.
    letter_starts: Array  # Each word's offset in `letters`.
    letters: Array  # Folded code points.

    def take(self, chosen: Array) -> "Words":
        """Some of the words, as one row."""
        spelt = take_lists(self.letter_starts, self.letters, chosen)
        return Words(np.array([0, len(chosen)]), self.hashes[chosen], self.shapes[chosen], *spelt)


@cache
def folding_table() -> Array:
    """What each code point below 65,536 becomes: its lower-case letter without accents, a word break, or nothing."""
    unfolded = {point for first, end in _UNFOLDED for point in range(first, end)}
    table = np.array([_folded(chr(point), point in unfolded) for point in range(0x10000)], np.uint32)
    for first, end in _UNSPACED:
        table[first:end] |= np.where(table[first:end] > _IGNORED, np.uint32(_ALONE), np.uint32(0))
    return frozen(table)


def with_signs(folding: Array, signs: str) -> Array:
    """A folding table in which some signs are words of their own."""
    table = folding.copy()
    table[list(map(ord, signs))] = [ord(sign) | _ALONE for sign in signs]
    return frozen(table)


def _folded(char: str, keeps_marks: bool) -> int:
    category = unicodedata.category(char)
    if category[0] in "LM" and keeps_marks:
        return ord(char)
    if unicodedata.combining(char) or category == "Cf" or "\ufe00" <= char <= "\ufe0f":
        return _BREAK if char == "\u200b" else _IGNORED
    if category[0] not in "LNM":
        return _BREAK
    letter = unicodedata.normalize("NFKD", char).casefold().lstrip("( ")[:1] or char
    return (ord(letter) if ord(letter) < 0x10000 else ord(char)) | (_DIGIT if category[0] == "N" else 0)


def text_buffers(texts: pa.Array | str) -> tuple[Array, Array]:
    """The bytes and offsets of a string array with no nulls, or of one text."""
    if isinstance(texts, str):
        data = np.frombuffer(texts.encode(errors="replace"), np.uint8)
        return data, frozen(np.array([0, len(data)]))
    if not len(texts):
        return np.frombuffer(b"", np.uint8), frozen(np.zeros(1, np.int64))
    texts = texts if texts.type == pa.large_string() else texts.cast(pa.large_string())
    (_, offsets, content), first = texts.buffers(), texts.offset
    return (
        frozen(np.frombuffer(content or b"", np.uint8)),
        frozen(np.frombuffer(offsets, np.int64)[first : first + len(texts) + 1]),
    )


def split_words(texts: pa.Array | str, folding: Array, most: int = MOST_WORDS) -> Words:
    """The first `most` words of each text."""
    return Words(*_split(*text_buffers(texts), folding, most))


def typed_words(texts: pa.Array | str, folding: Array, most: int = MOST_WORDS) -> pa.Array:
    """The words that `split_words` finds, as they were typed."""
    starts, typed = _typed(*text_buffers(texts), folding, most)
    return pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), pa.py_buffer(typed))


def spellings(text: str, folding: Array) -> list[str]:
    """All the words of one text, as they were typed."""
    return list(typed_words(text, folding, len(text)).to_pylist())


@step
def _decode(data: Array, at: np.uint64, end: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The code point at an offset, or a space beyond the basic plane; and its length in bytes."""
    one, two, low, six = u64(1), u64(2), u64(63), u64(6)
    lead, second = u64(data[at]), data[min(at + one, end - one)] & low
    if lead < 0xE0:
        wide = lead >> u64(7)
        return lead ^ (lead ^ ((lead & u64(31)) << six | second)) * wide, one + wide
    if lead < 0xF0 and at + two < end:
        return ((lead & u64(15)) << six | second) << six | data[at + two] & low, u64(3)
    return u64(32), u64(4)


@kernel
def _split(data: Array, offsets: Array, folding: Array, most: int) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of `Words`.

    A branch at each word's end would often be mispredicted. So every character overwrites the current word's hash and
    end, and arithmetic on `is_letter` moves `count` on at a break. `inside` is 1 within a word.
    """
    rows, size = len(offsets) - 1, offsets[-1] - offsets[0]
    room = min(rows * (most + 1), size) + 2
    row_starts, letter_starts = np.empty(rows + 1, np.int64), np.empty(room + 1, np.int64)
    hashes, shapes, letters = np.empty(room, np.uint64), np.empty(room, np.uint8), np.empty(size + 1, np.uint16)
    zero, one, count, written = u64(0), u64(1), u64(0), u64(0)
    row_starts[0] = letter_starts[0] = 0
    for row in range(rows):
        at, end, last = u64(offsets[row]), u64(offsets[row + 1]), count + u64(most)
        value, flags, inside = zero, zero, zero
        while at < end and count < last:
            point, width = _decode(data, at, end)
            entry = u64(folding[point])
            at += width
            if entry == _IGNORED:
                continue
            if entry >= _ALONE:
                count, value, flags, inside = count + inside, zero, zero, zero
                if count == last:
                    break
            is_letter = u64(entry > _IGNORED)
            letters[written], count, keep = entry, count + (inside & ~is_letter), zero - is_letter
            value, flags = (value * BASE + entry) & keep, (flags | entry) & keep
            written, inside = written + is_letter, is_letter
            hashes[count], letter_starts[count + one] = value, written
            shapes[count] = flags >> u64(9) & u64(NUMERIC)
            if entry >= _ALONE:
                count, value, flags, inside = count + one, zero, zero, zero
        count += inside
        row_starts[row + 1] = count
    for word in range(count):
        shapes[word] |= np.uint8(min(letter_starts[word + one] - letter_starts[word], NUMERIC - 1))
    return row_starts, hashes[:count], shapes[:count], letter_starts[: count + one], letters[:written]


@kernel
def _typed(data: Array, offsets: Array, folding: Array, most: int) -> tuple[Array, Array]:
    """The offsets and bytes of each text's first words."""
    size = offsets[-1] - offsets[0]
    starts, typed = np.empty(min((len(offsets) - 1) * most, size) + 1, np.int64), np.empty(size, np.uint8)
    count = written = 0
    for row in range(len(offsets) - 1):
        at, end, last, inside = u64(offsets[row]), u64(offsets[row + 1]), count + most, False
        while at < end:
            point, width = _decode(data, at, end)
            entry = folding[point]
            if entry >= _ALONE or (entry > _IGNORED and not inside):
                if count == last:
                    break
                starts[count], count = written, count + 1
            for byte in range(at, min(at + width, end) if entry > _IGNORED or (entry == _IGNORED and inside) else at):
                typed[written], written = data[byte], written + 1
            at, inside = at + width, inside if entry == _IGNORED else _IGNORED < entry < _ALONE
    starts[count] = written
    return starts[: count + 1], typed[:written]


def words_before_semicolon(texts: pa.Array | str, folding: Array) -> Array:
    """For each text, the number of words before its first semicolon, or MOST_WORDS if none comes early."""
    return _words_before_semicolon(*text_buffers(texts), folding)


@kernel
def _words_before_semicolon(data: Array, offsets: Array, folding: Array) -> Array:
    counts = np.full(len(offsets) - 1, MOST_WORDS, np.int64)
    for row in range(len(counts)):
        at, end, found = u64(offsets[row]), u64(min(offsets[row + 1], offsets[row] + _EARLY_BYTES)), False
        for i in range(at, end):  # Without a branch, so that the compiler vectorises it.
            found |= data[i] == ord(";")
        count, inside = 0, False
        while found and at < end and (data[at] != ord(";") or not count):
            point, width = _decode(data, at, end)
            entry, at = folding[point], at + width
            if entry != _IGNORED:
                count += entry >= _ALONE or (entry != _BREAK and not inside)
                inside = _BREAK < entry < _ALONE
        if found and at < end:
            counts[row] = count
    return counts


def duplicate_keys(words: Words) -> Array:
    """One key per text, shared by texts that differ only in case, accents, punctuation, word order and numbers."""
    return _row_keys(words.row_starts, words.hashes, words.shapes, False)


def exact_keys(words: Words) -> Array:
    """One key per text, shared by texts with the same words in the same order."""
    return _row_keys(words.row_starts, words.hashes, words.shapes, True)


@kernel
def _row_keys(row_starts: Array, hashes: Array, shapes: Array, exact: bool) -> Array:
    keys = np.empty(len(row_starts) - 1, np.uint64)
    for row in range(len(keys)):
        ordered = plain = u64(0)
        for i in range(row_starts[row], row_starts[row + 1]):
            mixed = (hashes[i] ^ hashes[i] >> u64(29)) * BASE
            mixed ^= mixed >> u64(32)
            ordered = ordered * BASE + mixed
            plain += mixed if shapes[i] < NUMERIC else u64(0)
        keys[row] = ordered if exact or plain == 0 else plain
    return keys


def uniform(keys: Array, seed: int) -> Array:
    """A number in [0, 1) that depends only on the key and the seed."""
    mixed = (keys.astype(np.uint64) + u64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)) * BASE
    mixed = (mixed ^ mixed >> u64(32)) * BASE
    shares: Array = (mixed >> u64(11)).view(np.int64) / 2.0**53
    return shares
