"""What each column of a taxonomy's table is for, told by its heading."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables import Source, codes_of
from sortal.tables.names import fold, key

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])(?=\d)")
CODE_LIKE = r"\S*\d\S*|[A-Z]{1,5}"
_CODE_WORDS = {"code", "codes", "codigo", "codigos", "cod", "id", "hscode", "htsno", "number", "numero"}
NAME_WORDS = {"name", "nome", "title", "titulo", "description", "descricao", "denominacao", "label", "rotulo"}
NAME_WORDS |= {"nombre", "descripcion", "libelle", "intitule", "beschreibung", "bezeichnung"}
_SUREST_WORDS = {"code", "codigo", "name", "nome"}  # These win over an `id` or a `description`.
_PARENT_WORDS = {"parent", "pai", "superior"}
_SYNONYM_WORDS = {"synonym", "synonyms", "sinonimo", "sinonimos", "alias", "aliases", "keywords", "palavras"}
_SYNONYM_WORDS |= {"examples", "exemplos"}
_NOTE_WORDS = {"definition", "definicao", "includes", "excludes"}
_DEPTH_HEADINGS = {"indent", "level", "nivel", "depth"}
_LANGUAGE_WORDS = {"en", "pt", "br", "es", "fr", "de", "english", "portuguese", "ingles", "portugues"}
# Headings that are only a language, as in CPV. The first that a table has gives the names, and the rest synonyms.
_LANGUAGES = "en pt es fr de it nl bg cs da el et fi ga hr hu lt lv mt pl ro sk sl sv"
_CLEARER_WORDS = {"clear", "clearer", "better", "display", "friendly", "short", "claro", "melhor", "curto", "simples"}

# Column names by which a header is found under title rows.
HEADER_NAMES = (
    *("code", "parent", "name", "hscode", "level 1", "level1", "nivel 1", "grupo", "group", "category", "categoria"),
    *("indent", "seção", "divisão", "section", "division", "segment", "family", "commodity"),
    *("Grupo Serviço", "Grupo Material", "Classe Material", "Codigo Material Serviço"),
)


@dataclass
class LevelColumns:
    """The columns that speak of one thing: `codigoGrupo` and `nomeGrupo` have the subject `grupo`."""

    subject: str
    code: str | None = None
    name: str | None = None

    @property
    def column(self) -> str | None:
        """The column that tells this level's nodes apart."""
        return self.code or self.name


class TaxonomyColumns:
    """A table read whole, with its columns sorted by purpose."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._table = source.read()
        self.parent: str | None = None
        self.clearer: str | None = None
        self.depth: str | None = None  # A column of whole numbers that says how deep each row lies.
        self.synonyms: list[str] = []
        self.levels: list[LevelColumns] = []
        headings = {column: _WORD_BREAK.sub(" ", source.headings[column]) for column in self.plain()}
        languages = [one for code in _LANGUAGES.split() for one, heading in headings.items() if fold(heading) == code]
        for column, heading in headings.items():
            if column not in languages:
                self._place(column, _words(heading))
        if languages and not any(level.name and not level.subject for level in self.levels):
            self._add(languages.pop(0), "", {"name"})
        self.synonyms += languages

    def __len__(self) -> int:
        return len(self._table)

    def cells(self, column: str | None) -> pa.Array:
        """A column as trimmed strings, empty where there is no cell or no such column."""
        return pa.repeat("", len(self)) if column is None else codes_of(self._table[column]).fill_null("")

    def count(self, *levels: LevelColumns) -> int:
        """How many distinct values a level has, or several levels together."""
        return len(pc.binary_join_element_wise(*(self.cells(level.column) for level in levels), "\n").unique())

    def holds_codes(self, column: str | None) -> bool:
        """Whether a column's cells look like codes, and not like names."""
        return self.share(column, f"{CODE_LIKE}|") > 0.9

    def share(self, column: str | None, pattern: str) -> float:
        """The share of a column's cells that match a regular expression from end to end."""
        return float(pc.match_substring_regex(self.cells(column), f"^({pattern})$").true_count / max(len(self), 1))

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
        is_translation = bool(said & _LANGUAGE_WORDS and said & NAME_WORDS)
        words = [word for word in words if not (is_translation and word in _LANGUAGE_WORDS)]
        if said & _NOTE_WORDS:
            return
        if len(words) == 1 and said & _DEPTH_HEADINGS and self.share(column, r"\d\d?(\.0)?|") > 0.5:
            self.depth = column
        elif said & _SYNONYM_WORDS or (is_translation and any(one.name and not one.subject for one in self.levels)):
            self.synonyms.append(column)
        elif said & _CLEARER_WORDS and said & NAME_WORDS:
            self.clearer = self.clearer or column
        elif said & _PARENT_WORDS:
            # The US tariff's `superior` only says whether a row is a caption.
            is_flag = self.share(column, "(?i:true|false|)") == 1 and "superior" in said
            self.parent = column if not is_flag and (self.parent is None or said & _CODE_WORDS) else self.parent
        elif words:
            self._add(column, " ".join(word for word in words if word not in _CODE_WORDS | NAME_WORDS), said)
        elif self.levels and pc.not_equal(self.cells(column), "").true_count:
            last = self.levels[-1]  # A heading merged over two cells: the code, then its name.
            if not (last.code and last.name):
                last.code, last.name = last.column, column

    def _add(self, column: str, subject: str, said: set[str]) -> None:
        level = next((level for level in self.levels if level.subject == subject), None)
        if level is None:
            self.levels.append(level := LevelColumns(subject))
        if said & _CODE_WORDS:
            level.code = column if level.code is None or said & _SUREST_WORDS else level.code
        elif level.name is None or (not subject and said & _SUREST_WORDS):
            level.name = column
        elif level.code is None and subject:  # `Segment` beside `Segment Name` is the code.
            level.code, level.name = (level.name, column) if said & NAME_WORDS else (column, level.name)


def _words(heading: str) -> list[str]:
    """A heading's words. `key` drops the Portuguese "de", but at the end of a heading it means German."""
    return key(heading).split() + (["de"] if re.search(r"[\W_]de\W*$", fold(heading)) else [])
