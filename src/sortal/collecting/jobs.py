"""The five collections. Each writes its output whole or not at all, and resumes when it is called again."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from pathlib import Path

import pyarrow as pa

from sortal.collecting import catalogues, compras, items, legacy, portal
from sortal.collecting.finishing import LABELLED, output_rows
from sortal.collecting.labels import Labeller, read_catalogue
from sortal.collecting.run import Collected, Destination, Options, Run, local_name, open_run
from sortal.collecting.scope import Scope
from sortal.errors import InputError
from sortal.taxonomy import Taxonomy

Tables = Callable[[Run, Scope], Iterable[pa.Table]]

SOURCES: dict[str, Tables] = {
    "api": compras.from_api,
    "yearly": partial(compras.from_files, monthly=False),
    "monthly": partial(compras.from_files, monthly=True),
    "legacy": legacy.from_api,
}
_NEW_LAW, _OLD_LAW = date(2021, 1, 1), date(1993, 1, 1)
_EARLIER = "Earlier federal tenders come from `collect federal` with `source=legacy`."
_DEFAULTS = Options()


def catmat(
    output: Destination, catalogue: str | Path | None = None, *, bulk: bool = False, options: Options = _DEFAULTS
) -> Collected:
    """CATMAT's tree, and its items in `catalogue`, which by default is `NAME-items.parquet` beside the tree."""
    beside = local_name(output, "catmat")
    if catalogue is None:
        catalogue = beside.parent / f"{Path(beside.name.removesuffix('.gz')).stem}-items.parquet"
    if Path(catalogue).resolve() == beside.resolve():
        raise InputError(f"The tree and the items cannot both go to {output}. Give `catalogue=` another name.")
    with open_run({"source": "catmat", "bulk": bulk}, [output, catalogue], options) as run:
        levels = [] if bulk else catalogues.material_levels(run)
        materials = catalogues.materials(run, bulk)
        tree = catalogues.tree(run, "catmat", [*levels, materials])
        run.result.counts["Items left out for lack of a PDM"] += materials["leaf"].null_count
        run.write(catalogue, catalogues.ENTRIES, [catalogues.material_entries(materials)])
        _write_tree(run, output, tree)
    return run.result


def catser(output: Destination, *, bulk: bool = False, options: Options = _DEFAULTS) -> Collected:
    """CATSER's tree, whose leaves are the services themselves."""
    with open_run({"source": "catser", "bulk": bulk}, [output], options) as run:
        _write_tree(run, output, catalogues.tree(run, "catser", [catalogues.services(run, bulk)]))
    return run.result


def ncm(output: Destination, *, options: Options = _DEFAULTS) -> Collected:
    """The NCM tree."""
    with open_run({"source": "ncm"}, [output], options) as run:
        _write_tree(run, output, catalogues.ncm(run))
    return run.result


def federal(
    output: Destination,
    scope: Scope,
    *,
    source: str = "api",
    catalogue: str | Path | None = None,
    options: Options = _DEFAULTS,
) -> Collected:
    """Items bought on Compras.gov.br, labelled by their buyers. `catalogue` saves fetching CATMAT's items again."""
    if source not in SOURCES:
        raise InputError(f"There is no source {source!r}. Give `source=` one of {', '.join(SOURCES)}.")
    if source == "legacy" and (scope.uf or scope.spheres or scope.municipality):
        raise InputError("Legacy tenders give no place or sphere. Leave out `uf=`, `sphere=` and `municipality=`.")
    return _items(output, f"federal {source}", scope, SOURCES[source], catalogue, options)


def pncp(
    output: Destination,
    scope: Scope,
    *,
    awards: bool = True,
    catalogue: str | Path | None = None,
    options: Options = _DEFAULTS,
) -> Collected:
    """Items of every level of government. Their awarded values take one more request each."""
    return _items(output, "pncp", scope, partial(portal.from_api, awards=awards), catalogue, options)


def _items(
    output: Destination,
    source: str,
    scope: Scope,
    tables: Tables,
    catalogue: str | Path | None,
    options: Options,
) -> Collected:
    start = _OLD_LAW if source.endswith("legacy") else _NEW_LAW
    too_early = f"This source starts in {start.year}. {_EARLIER if start == _NEW_LAW else ''}".strip()
    if scope.until < start:
        raise InputError(too_early)
    inputs = [] if catalogue is None else [Path(catalogue)]
    materials = read_catalogue(inputs[0]) if inputs else None
    with open_run({"source": source, **asdict(scope)}, [output], options, inputs) as run:
        if scope.since < start:
            scope = replace(scope, since=start)
            run.result.warnings.add(too_early)
        labeller = Labeller(run, materials, bulk=source.endswith(("yearly", "monthly")))
        run.write(output, items.SCHEMA, output_rows(run, labeller, tables(run, scope)))
        rows, labelled = run.result.rows[str(output)], run.result.counts.setdefault(LABELLED, 0)
        if not rows:
            run.result.warnings.add("No purchase matched. Check the dates, the place and the sphere.")
        elif labelled < rows / 2 and source != "pncp":  # On PNCP labels are always rare.
            run.result.warnings.add(
                f"Only {labelled:,} of the {rows:,} rows have a label. Since April 2026 a federal item's code is "
                "published only once the item is bought, so collect earlier months for training."
            )
    return run.result


def _write_tree(run: Run, output: Destination, tree: Taxonomy) -> None:
    table = tree.to_table()
    run.write(output, table.schema, [table])
