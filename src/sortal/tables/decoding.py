"""Text files as blocks of UTF-8."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import single
from sortal.tables.unpacking import File

BLOCK_BYTES = 4 << 20
_SAMPLE_BYTES = 1 << 16
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def encoding_of(file: File, given: str | None) -> str:
    """Python's name for the encoding that was given, or else for the one that the first accents show."""
    if given:
        try:
            "".encode(given)
        except LookupError:
            raise InputError(f"There is no encoding {given!r}. Try utf-8, cp1252, cp850 or mac-roman.") from None
        return codecs.lookup(given).name
    sample = _first_accents(file)
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False)
    if not matches:
        raise InputError(
            f"{file.name} is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, give its --encoding."
        )
    encoding = codecs.lookup(min((match.encoding for match in matches), key=_ENCODINGS.index)).name
    # A few stray bytes must not garble every accent of a UTF-8 file.
    if encoding == "cp1252" and len(re.findall(rb"\xc3[\x80-\xbf]", sample)) > len(re.findall(rb"[\xe0-\xff]", sample)):
        raise _not_valid(file, "utf-8")
    return encoding


def _first_accents(file: File) -> bytes:
    """Whole characters from the first stretch that is not plain ASCII, however late in the file it comes."""
    with file.path.open("rb") as stream:
        while block := stream.read(_SAMPLE_BYTES):
            if not block.isascii():
                block += stream.read(_SAMPLE_BYTES)
                while len(block) < BLOCK_BYTES and not block[-2:].isascii() and (pair := stream.read(2)):
                    block += pair
                return block
    return b""


def utf8_blocks(file: File, encoding: str, size: int | None = None) -> Iterator[bytes]:
    """The file's text without a byte-order mark, strictly decoded. A block ends between characters."""
    with file.path.open("rb") as stream:
        size = size or BLOCK_BYTES
        blocks = _checked(stream, size) if encoding == "utf-8" else _transcoded(stream, size, encoding)
        try:
            yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
            yield from blocks
        except (UnicodeError, pa.ArrowInvalid) as error:
            raise _not_valid(file, encoding) from error


def _checked(stream: BinaryIO, size: int) -> Iterator[bytes]:
    """UTF-8 needs only checking, which Arrow does several times faster than Python decodes."""
    while block := stream.read(size):
        ahead = stream.read(3)
        rest = ahead.lstrip(_CONTINUATION_BYTES)
        stream.seek(-len(rest), os.SEEK_CUR)
        block += ahead.removesuffix(rest)
        single(block).validate(full=True)
        yield block


def _transcoded(stream: BinaryIO, size: int, encoding: str) -> Iterator[bytes]:
    return (text.encode() for text in codecs.iterdecode(iter(lambda: stream.read(size), b""), encoding))


def _not_valid(file: File, encoding: str) -> InputError:
    return InputError(
        f"{file.name}, line {_first_bad_line(file, encoding)}: the text is not valid {encoding}. "
        "The file may mix encodings or be cut short. Save it again as UTF-8, or give its --encoding."
    )


def _first_bad_line(file: File, encoding: str) -> int:
    with file.path.open(encoding=encoding, errors="replace") as lines:
        try:
            return next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), 1)
        except UnicodeError:
            return 1
