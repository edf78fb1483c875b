"""Where a table keeps its codes, and who gave each one."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.reporting.columns import Distinct
from sortal.tables import Source, codes_of

CODE, AUDITED_LABEL = "sortal_code", "sortal_label"
# `given` is a code that came with the table. The last four are values of `sortal_decided`, as is `rule`.
CODERS = ("model", "given", "repaired", "rule", "llm", "learnt", "bulk", "person")
MODEL, GIVEN, REPAIRED, RULE = range(4)


class CodeColumns(NamedTuple):
    """The column of codes, and those beside it that describe them."""

    code: str
    name: str | None = None
    status: str | None = None
    verdict: str | None = None
    decided: str | None = None

    @classmethod
    def of(cls, source: Source) -> "CodeColumns | None":
        """Those of `classify` or of `audit`. A command adds its columns at the end, so the later run is taken."""
        place = source.schema.names.index
        code, label, decided = map(source.find, (CODE, AUDITED_LABEL, "sortal_decided"))
        if not (latest := max(filter(None, (code, label)), key=place, default=None)):
            return None
        decided = decided if decided and place(decided) > place(latest) else None
        if latest == label:
            return cls(latest, verdict=source.find("sortal_verdict"), decided=decided)
        return cls(latest, source.find("sortal_name"), source.find("sortal_status"), decided=decided)

    def coders(self, batch: pa.RecordBatch) -> Array:
        """Who gave each row's code, as a position in `CODERS`."""
        coders = np.full(len(batch), MODEL if self.status else GIVEN, np.int8)
        for column, value, coder in ((self.status, "rule", RULE), (self.verdict, "replace", REPAIRED)):
            if column:
                coders[_positions(batch[column], [value]) == 0] = coder
        if self.decided:
            decided = _positions(batch[self.decided], list(CODERS))
            coders[decided >= 0] = decided[decided >= 0]
        return coders


class CodeNames:
    """What a table says of each of its codes, in the first row that has it: its name, and whether it is `coarse`."""

    def __init__(self) -> None:
        self.names: dict[str, str | None] = {}
        self.coarse: set[str] = set()
        self._codes = Distinct()

    @property
    def values(self) -> pa.Array:
        return self._codes.values

    def numbers(self, batch: pa.RecordBatch, columns: CodeColumns) -> Array:
        """The position of each row's code in `values`."""
        known = len(self.values)
        numbers = self._codes.numbers(batch[columns.code])
        new = np.flatnonzero(numbers >= known)
        firsts = new[np.unique(numbers[new], return_index=True)[1]]
        names, statuses = (
            codes_of(batch[name].take(firsts)).to_pylist() if name else [None] * len(firsts)
            for name in (columns.name, columns.status)
        )
        codes = self.values[known:].to_pylist()
        self.names.update(zip(codes, names, strict=True))
        self.coarse.update(code for code, status in zip(codes, statuses, strict=True) if status == "coarse")
        return numbers


def _positions(cells: pa.Array, values: list[str]) -> Array:
    return np.asarray(pc.index_in(codes_of(cells), value_set=pa.array(values)).fill_null(-1))
