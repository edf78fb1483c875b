"""What each column of a taxonomy's table is for, told by its heading."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables import Source, codes_of
from sortal.tables.names import key

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])(?=\d)")
_CODE_WORDS = {"code", "codes", "codigo", "cod", "id", "hscode", "number", "numero"}
_NAME_WORDS = {"name", "nome", "title", "titulo", "description", "descricao", "denominacao", "label", "rotulo"}
_SUREST_WORDS = {"code", "codigo", "name", "nome"}  # These win over an `id` or a `description`.
_PARENT_WORDS = {"parent", "pai", "superior"}
_SYNONYM_WORDS = {"synonym", "synonyms", "sinonimo", "sinonimos", "alias", "aliases", "keywords", "palavras"}
_SYNONYM_WORDS |= {"examples", "exemplos"}
_LANGUAGE_WORDS = {"en", "pt", "br", "es", "fr", "english", "portuguese", "ingles", "portugues"}
_CLEARER_WORDS = {"clear", "clearer", "better", "display", "friendly", "short", "claro", "melhor", "curto", "simples"}

# Column names by which a header is found under title rows.
HEADER_NAMES = (
    *("code", "parent", "name", "hscode", "level 1", "level1", "nivel 1", "grupo", "group", "category", "categoria"),
    *("Grupo Serviço", "Grupo Material", "Classe Material", "Codigo Material Serviço"),
)


@dataclass
class Level:
    """The columns that speak of one thing: `codigoGrupo` and `nomeGrupo` have the subject `grupo`."""

    subject: str
    code: str | None = None
    name: str | None = None

    @property
    def column(self) -> str | None:
        """The column that tells this level's nodes apart."""
        return self.code or self.name


class Columns:
    """A table read whole, with its columns sorted by purpose."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._table = source.read()
        self.parent: str | None = None
        self.clearer: str | None = None
        self.synonyms: list[str] = []
        self.levels: list[Level] = []
        for column in self.plain():
            self._place(column, key(_WORD_BREAK.sub(" ", source.headings[column])).split())

    def __len__(self) -> int:
        return len(self._table)

    def cells(self, column: str | None) -> pa.Array:
        """A column as trimmed strings, empty where there is no cell or no such column."""
        return pa.repeat("", len(self)) if column is None else codes_of(self._table[column]).fill_null("")

    def count(self, *levels: Level) -> int:
        """How many distinct values a level has, or several levels together."""
        return len(pc.binary_join_element_wise(*(self.cells(level.column) for level in levels), "\n").unique())

    def holds_codes(self, column: str | None) -> bool:
        """Whether a column's cells look like codes, and not like names."""
        cells = self.cells(column)
        return bool(pc.match_substring_regex(cells, r"^(\S*\d\S*|[A-Z]{1,5}|)$").true_count > 0.9 * len(cells))

    def plain(self) -> list[str]:
        """The columns that hold neither lists nor records."""
        return [field.name for field in self._table.schema if not pa.types.is_nested(field.type)]

    def naming(self, names: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Each row's name and synonyms. A clearer name takes the official one's place, which becomes a synonym."""
        clearer = self.cells(self.clearer)
        kept = pc.equal(clearer, "")
        joined = pc.if_else(kept, "", pc.replace_substring(names, "\n", " "))
        for column in self.synonyms:
            lines = pc.replace_substring_regex(self.cells(column), r"\s*[;|\n]\s*", "\n")
            joined = pc.binary_join_element_wise(joined, lines, "\n")
        return pc.if_else(kept, names, clearer), pc.utf8_trim(joined, "\n")

    def _place(self, column: str, words: list[str]) -> None:
        said = set(words)
        is_translation = bool(said & _LANGUAGE_WORDS and said & _NAME_WORDS)
        words = [word for word in words if not (is_translation and word in _LANGUAGE_WORDS)]
        if said & _SYNONYM_WORDS or (is_translation and any(one.name and not one.subject for one in self.levels)):
            self.synonyms.append(column)
        elif said & _CLEARER_WORDS and said & _NAME_WORDS:
            self.clearer = self.clearer or column
        elif said & _PARENT_WORDS:
            self.parent = column if self.parent is None or said & _CODE_WORDS else self.parent
        elif words:
            self._add(column, " ".join(word for word in words if word not in _CODE_WORDS | _NAME_WORDS), said)
        elif self.levels and pc.not_equal(self.cells(column), "").true_count:
            last = self.levels[-1]  # A heading merged over two cells: the code, then its name.
            if not (last.code and last.name):
                last.code, last.name = last.column, column

    def _add(self, column: str, subject: str, said: set[str]) -> None:
        level = next((level for level in self.levels if level.subject == subject), None)
        if level is None:
            self.levels.append(level := Level(subject))
        if said & _CODE_WORDS:
            level.code = column if level.code is None or said & _SUREST_WORDS else level.code
        elif level.name is None or (not subject and said & _SUREST_WORDS):
            level.name = column
        elif level.code is None and subject:  # `Segment` beside `Segment Name` is the code.
            level.code, level.name = (level.name, column) if said & _NAME_WORDS else (column, level.name)
