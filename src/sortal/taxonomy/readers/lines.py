"""Plain text with a line for each node, as Google and Shopify publish their product taxonomies.

A line is `27 - Toys > Kites`, `gid://shopify/TaxonomyCategory/tg-1 : Toys > Kites` or only `Toys > Kites`.
"""

import re
import unicodedata
from pathlib import Path

from sortal.errors import InputError
from sortal.taxonomy.readers.paths import from_coded_paths, from_paths, split_path
from sortal.taxonomy.readers.prefixes import nest
from sortal.taxonomy.rows import NodeRows

_CODED = re.compile(r"(\w+://\S+|(?=[-\w./]*\d)[-\w./]+|[A-Z])\s+[-–:]\s+(.+)")


def line_rows(path: Path, text: str) -> NodeRows | None:
    """The nodes in such a text, or None if it is something else, such as a table."""
    numbered = enumerate(map(str.strip, unicodedata.normalize("NFC", text).splitlines()), 1)
    lines = {number: line for number, line in numbered if line and not line.startswith("#")}
    numbers = list(lines)

    def where(row: int) -> str:
        return f"{path}, line {numbers[row]}"

    matches = list(map(_CODED.fullmatch, lines.values()))
    coded = [match for match in matches if match]
    if 2 * len(coded) > len(lines):
        if None in matches:
            raise InputError(
                f"{where(matches.index(None))}: this line has no code and name, as {coded[0][0][:60]!r} has. "
                "Correct it, or begin it with # if it is a title or a note."
            )
        codes, paths = [match[1] for match in coded], [split_path(match[2]) for match in coded]
        rows = from_coded_paths(codes, paths, where)
        return rows if max(map(len, paths)) > 1 else nest(rows)
    paths = list(map(split_path, lines.values()))
    tops = {names[0] for names in paths if len(names) > 1}
    # In a table, the first line would be a heading, and not the start of other lines' paths.
    if tops and (paths[0][0] in tops or text.lstrip().startswith("#")):
        return from_paths(([("", name) for name in names] for names in paths), where)[0]
    return None
