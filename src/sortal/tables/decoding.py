"""Text files as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Callable, Iterator
from functools import partial
from itertools import filterfalse, islice

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import single
from sortal.tables.part import MAX_ROW_BYTES, row_too_long
from sortal.tables.unpacking import File

BLOCK_BYTES = 4 << 20
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SAMPLE_LINES = 9
_CONTROLS_AS_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)


def encoding_of(file: File, given: str | None) -> str:
    """Python's name for the encoding that was given, or else for the one that chardet finds."""
    name = given or _commonest_encoding(_first_lines_beyond_ascii(file))
    if name is None:
        raise InputError(
            f"{file.name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with `encoding=`."
        )
    try:
        "".encode(name)
    except LookupError:
        raise InputError(f"There is no encoding {given!r}. Try utf-8, cp1252, cp850 or mac-roman.") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def _commonest_encoding(lines: list[bytes]) -> str | None:
    """Each line is judged alone: one stray byte would make chardet take a whole UTF-8 sample for Windows-1252."""
    import chardet

    found = [chardet.detect(line, include_encodings=_ENCODINGS)["encoding"] for line in lines or [b""]]
    # Only the first line has the byte-order mark. A tie goes to UTF-8, whose strict decoding names the odd line.
    return max(found, key=lambda name: (name in ("UTF-16", "UTF-8-SIG"), found.count(name), name == "utf-8"))


def _first_lines_beyond_ascii(file: File) -> list[bytes]:
    """A file need not fit in memory, and its first accent may come late. Padding with NULs must not look binary."""
    with file.path.open("rb") as stream:
        blocks = iter(lambda: stream.read(1 << 16) + stream.readline(MAX_ROW_BYTES), b"")
        lines = (line for block in filterfalse(bytes.isascii, blocks) for line in block.splitlines(keepends=True))
        return [
            line.translate(_CONTROLS_AS_SPACES) for line in islice(filterfalse(bytes.isascii, lines), _SAMPLE_LINES)
        ]


def utf8_blocks(file: File, encoding: str, size: int | None = None) -> Iterator[bytes]:
    """The file's text, strictly decoded and without a byte-order mark, in blocks that end where a line ends."""
    try:
        for number, block in enumerate(_whole_lines(file, encoding, size or BLOCK_BYTES)):
            if encoding == "utf-8":  # Nothing has decoded it yet.
                single(block).validate(full=True)
            yield block if number else block.removeprefix(codecs.BOM_UTF8)
    except (UnicodeError, pa.ArrowInvalid) as error:
        raise InputError(
            f"{_place(file, encoding, lambda line: chr(0xFFFD) in line)}: the text is not valid {encoding}. The file "
            "may mix encodings or be cut short. Save it again as UTF-8, or name its encoding with `encoding=`."
        ) from error


def _whole_lines(file: File, encoding: str, size: int) -> Iterator[bytes]:
    rest = b""
    with file.path.open("rb") as stream:
        chunks = iter(partial(stream.read, size), b"")
        for chunk in chunks if encoding == "utf-8" else map(str.encode, codecs.iterdecode(chunks, encoding)):
            if len(rest) + len(chunk) > MAX_ROW_BYTES and len((rest + chunk).splitlines()[0]) > MAX_ROW_BYTES:
                raise row_too_long(_place(file, encoding, lambda line: len(line.encode()) > MAX_ROW_BYTES))
            # A carriage return at the very end may be half of a line end.
            end = chunk.rfind(b"\n") + 1
            end = max(end, chunk.rfind(b"\r", end, -1) + 1)
            if end:
                yield rest + memoryview(chunk)[:end]
            rest = chunk[end:] if end else rest + chunk
    if rest:
        yield rest


def _place(file: File, encoding: str, is_faulty: Callable[[str], bool]) -> str:
    """The file and its first faulty line, for a message."""
    with file.path.open(encoding=encoding, errors="replace") as stream:
        lines = enumerate(iter(partial(stream.readline, MAX_ROW_BYTES + 1), ""), 1)
        try:
            return next((f"{file.name}, line {number}" for number, line in lines if is_faulty(line)), file.name)
        except UnicodeError:  # UTF-16 was named, and the file has no byte-order mark.
            return file.name
