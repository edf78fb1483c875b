"""From a taxonomy as its keeper publishes it to a row for each node.

`files` opens a source and hands it to `documents` (JSON), `lines` (plain text) or `layouts` (tables). For a table,
`columns` and `roles` say what each column holds; then `prefixes`, `outlines` or `paths` finds each node's parent.
"""

from sortal.taxonomy.readers.files import files_of, read_rows

__all__ = ["files_of", "read_rows"]
