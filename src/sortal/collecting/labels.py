"""From the catalogue code that a buyer chose to its leaf, and whether the text merely repeats the catalogue."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.collecting import catalogues
from sortal.collecting.fields import code
from sortal.collecting.run import Run
from sortal.errors import InputError
from sortal.tables import codes_of, fold, open_table, texts_of

MAX_LOOK_UPS = 600  # About as many requests as the whole of CATMAT takes.
_ROWS_AT_ONCE = 8192

_WEIGHTS = np.zeros(256, np.uint64)
_WEIGHTS[list(b"abcdefghijklmnopqrstuvwxyz0123456789")] = np.random.default_rng(0).integers(1, 1 << 62, 36)


def read_catalogue(path: Path) -> pa.Table:
    """The CATMAT items that `collect catmat` wrote."""
    source = open_table(path, ["code", "text", "label"])
    table = source.read().rename_columns([fold(name) for name in source.schema.names])
    remedy = "Give the items that `collect catmat` wrote."
    if absent := [name for name in ("code", "text", "label") if table.column_names.count(name) != 1]:
        raise InputError(f"{source.name} needs one column {absent[0]!r}. {remedy}")
    if not len(table):
        raise InputError(f"{source.name} has no rows. {remedy}")
    texts = texts_of(table, ["text"])
    names = texts_of(table, ["name"]) if "name" in table.column_names else pc.replace_substring_regex(texts, ",.*", "")
    columns = [code(codes_of(table["code"])), texts, codes_of(table["label"]), names]
    return pa.table(columns, catalogues.ENTRIES.names).cast(catalogues.ENTRIES)


class Labeller:
    """Fetches as much of CATMAT and CATSER as the items call for, unless CATMAT's items are given."""

    def __init__(self, run: Run, materials: pa.Table | None, bulk: bool = False) -> None:
        self._run = run
        self._bulk = bulk
        self._whole = materials is not None
        self._materials = catalogues.ENTRIES.empty_table() if materials is None else materials
        self._asked: set[str] = set()

    def columns(self, items: pa.Table) -> dict[str, pa.Array]:
        """`label` and `repeats_catalogue`. The two catalogues share numbers, so the item's kind picks one."""
        goods, services = (pc.if_else(pc.equal(items["kind"], kind), items["catalogue_code"], None) for kind in "MS")
        self._fetch_materials(goods.unique().drop_null().to_pylist())
        known = self._services if services.null_count < len(services) else catalogues.ENTRIES.empty_table()
        rows = pc.coalesce(
            pc.index_in(goods, self._materials["code"], skip_nulls=True),
            pc.add(pc.index_in(services, known["code"], skip_nulls=True), len(self._materials)),
        )
        entries = pa.concat_tables([self._materials, known]).take(rows)
        # A row is `untyped` if the buyer's text was empty and the catalogue's wording took its place.
        copied = pc.and_(items["untyped"], items["catalogue_code"].is_valid())
        same = repeats(items["text"], entries["text"], entries["name"])
        return {"label": entries["label"], "repeats_catalogue": pc.or_(copied, same)}

    @cached_property
    def _services(self) -> pa.Table:
        return catalogues.service_entries(catalogues.services(self._run, self._bulk))

    def _fetch_materials(self, codes: list[str]) -> None:
        new = sorted({number for number in codes if number.isdigit()} - self._asked)
        if self._whole or not new:
            return
        self._asked.update(new)
        self._whole = self._bulk or len(self._asked) > MAX_LOOK_UPS
        found = [self._look_up(None)] if self._whole else self._run.each("CATMAT items", self._look_up, new)
        self._materials = pa.concat_tables([self._materials, *found]).combine_chunks()

    def _look_up(self, number: str | None) -> pa.Table:
        return catalogues.material_entries(catalogues.materials(self._run, self._bulk, number))


def repeats(texts: pa.ChunkedArray, entries: pa.ChunkedArray, names: pa.ChunkedArray) -> pa.Array:
    """Whether each text is its catalogue entry or its leaf's name, alone or after that name.

    Copies differ in case, accents, punctuation, spaces and the order of attributes, so only letters are compared.
    """
    text, entry, name = map(_letter_sums, (texts, entries, names))
    same = (text == entry) | (text == name) | (text == name + entry) | (text == name + name)
    return pa.array(same & (text != 0))


def _letter_sums(texts: pa.ChunkedArray) -> NDArray[np.uint64]:
    """A hash of each text's letters and digits that ignores their order, and adds up when texts are joined."""
    sums = np.zeros(len(texts), np.uint64)
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        batch = texts.slice(start, _ROWS_AT_ONCE).combine_chunks().fill_null("")
        _, offsets, data = pc.ascii_lower(pc.utf8_normalize(batch, "NFKD")).buffers()
        ends = np.frombuffer(offsets, np.int32, len(batch) + 1)
        open_run = np.append(np.uint64(0), _WEIGHTS[np.frombuffer(data or b"", np.uint8)].cumsum())
        sums[start : start + len(batch)] = np.diff(open_run[ends])
    return sums
