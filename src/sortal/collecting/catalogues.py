"""CATMAT, CATSER and NCM, as trees and as lists of entries."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sortal.collecting.bulk import bulk_file
from sortal.collecting.client import Client, CollectError
from sortal.collecting.fields import (
    Field,
    Fields,
    changed_error,
    code,
    from_records,
    plain_text,
    stacked,
    without_markup,
)
from sortal.collecting.paging import PagedList, read_list
from sortal.collecting.run import Run
from sortal.collecting.services import SISCOMEX
from sortal.taxonomy import Taxonomy
from sortal.taxonomy.schemes.catmat import Catalogue, code_for

# An entry's own number and text, and the code and name of its leaf.
ENTRIES = pa.schema((name, pa.string()) for name in ("code", "text", "label", "name"))

_GROUP = {"group": Field("codigoGrupo", code), "group_name": Field("nomeGrupo")}
_CLASS = _GROUP | {"class": Field("codigoClasse", code), "class_name": Field("nomeClasse")}
_PDM = _CLASS | {"leaf": Field("codigoPdm", code), "leaf_name": Field("nomePdm")}
MATERIAL = _PDM | {"code": Field("codigoItem", code), "text": Field("descricaoItem")}
SERVICE = _CLASS | {"leaf": Field("codigoServico", code), "leaf_name": Field("nomeServico")}
_NCM = {
    "code": Field("Codigo", lambda cells: pc.replace_substring(plain_text(cells), ".", "")),
    "name": Field("Descricao", without_markup),
}
_LEVELS = ("group", "class", "leaf")


def materials(run: Run, bulk: bool, number: str | None = None) -> pa.Table:
    """CATMAT's items, active or not, each with its group, class and PDM; or only the one with a given number."""
    if bulk:
        return _from_file(run, "catmat", MATERIAL)
    what, query = (f"CATMAT item {number}", {"codigoItem": number}) if number else ("CATMAT's items", {})
    return read_list(run, PagedList(what, "/modulo-material/4_consultarItemMaterial", query, MATERIAL, ["code"]))


def material_levels(run: Run) -> list[pa.Table]:
    """CATMAT's groups, classes and PDMs, which include those that have no item."""
    lists: list[tuple[str, Fields, str]] = [
        ("1_consultarGrupoMaterial", _GROUP, "group"),
        ("2_consultarClasseMaterial", _CLASS, "class"),
        ("3_consultarPdmMaterial", _PDM, "leaf"),
    ]
    return [
        read_list(run, PagedList(f"CATMAT's {level} names", f"/modulo-material/{endpoint}", {}, fields, [level]))
        for endpoint, fields, level in lists
    ]


def services(run: Run, bulk: bool) -> pa.Table:
    """CATSER's services, active or not, each with its group and class."""
    if bulk:
        return _from_file(run, "catser", SERVICE)
    return read_list(run, PagedList("CATSER", "/modulo-servico/6_consultarItemServico", {}, SERVICE, ["leaf"]))


def material_entries(items: pa.Table) -> pa.Table:
    """One entry for each item that has a PDM, in order of number."""
    items = items.filter(pc.field("leaf").is_valid() & pc.field("code").is_valid())
    numbers = items["code"].unique()
    items = items.take(pc.index_in(numbers.take(pc.sort_indices(pc.utf8_lpad(numbers, 12))), items["code"]))
    columns = [items["code"], items["text"], _codes("catmat", 3, items["leaf"]), items["leaf_name"]]
    return pa.table(columns, schema=ENTRIES)


def service_entries(rows: pa.Table) -> pa.Table:
    """One entry for each service, which is its own leaf."""
    return pa.table([rows["leaf"], rows["leaf_name"], _codes("catser", 3, rows["leaf"]), rows["leaf_name"]], ENTRIES)


def tree(run: Run, catalogue: Catalogue, tables: Sequence[pa.Table]) -> Taxonomy:
    """The nodes on all rows. One whose class is absent hangs from its group, and the first row to name a node wins."""
    nodes: dict[str, tuple[str, str]] = {}
    for table in tables:
        levels = [level for level in _LEVELS if level in table.column_names]
        names = [name for level in levels for name in (level, f"{level}_name")]
        for row in table.group_by(names, use_threads=False).aggregate([]).to_pylist():
            parent = ""
            for depth, level in enumerate(levels, 1):
                if node := code_for(catalogue, depth, row[level] or ""):
                    nodes.setdefault(node, (parent, row[f"{level}_name"] or ""))
                    parent = node
    if not nodes:
        run.state.forget("")
        raise CollectError(f"Nothing came of {catalogue.upper()}.{run.gaps()}")
    return Taxonomy.from_rows(list(nodes), *map(list, zip(*nodes.values(), strict=True)))


def ncm(run: Run) -> Taxonomy:
    """The Mercosur nomenclature in force, which comes as one reply."""
    return Taxonomy.read(ncm_rows(run.client, run.result.warnings))


def ncm_rows(client: Client, warnings: set[str]) -> pa.Table:
    """The code and name of each of its nodes."""
    url = client.url(SISCOMEX, "/classif/api/publico/nomenclatura/download/json", {"perfil": "PUBLICO"})
    reply = client.json(SISCOMEX, url)
    if not isinstance(reply, dict) or not reply.get("Nomenclaturas"):
        raise changed_error(url, "the field 'Nomenclaturas' is absent or empty")
    return from_records(reply["Nomenclaturas"], _NCM, url, warnings)


def _from_file(run: Run, catalogue: Catalogue, fields: Fields) -> pa.Table:
    with run.noting_failure(catalogue.upper()):
        return pq.read_table(bulk_file(run, f"catalogo_cnbs/{catalogue}.csv", fields))
    return stacked([], fields)


def _codes(catalogue: Catalogue, level: int, numbers: pa.ChunkedArray) -> pa.Array:
    encoded = numbers.combine_chunks().dictionary_encode()
    codes = [code_for(catalogue, level, number) for number in encoded.dictionary.to_pylist()]
    return pa.array(codes, pa.string()).take(encoded.indices)
