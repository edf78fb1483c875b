"""`sortal collect`: catalogues and purchases from Brazil's open services."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

if TYPE_CHECKING:
    from sortal.collect import Collected

app = typer.Typer(help="Fetch catalogues and public purchases from Brazil's open services.", no_args_is_help=True)

_fetching = partial(Option, rich_help_panel="Fetching")

Output = Annotated[Path, Option("--output", "-o", help="The table to write: .csv, .xlsx, .parquet or .jsonl.")]
Bulk = Annotated[bool, Option("--bulk", help="Download the bulk file instead of paging through the API.")]
Since = Annotated[str, Option(metavar="DATE", help="The first day, like 2025-01-01.")]
Until = Annotated[str, Option(metavar="DATE", help="The last day, which is included.")]
Uf = Annotated[str | None, Option(help="Only buyers located in this state, like SP or DF.")]
Spheres = Annotated[list[str] | None, Option(help="Only federal, state, district or municipal buyers. Repeatable.")]
Municipality = Annotated[str | None, Option(help="Only buyers located here: an IBGE code, or a name with --uf.")]
Catalogue = Annotated[Path | None, Option(help="The items that `collect catmat` wrote, to save fetching them again.")]
Exact = Annotated[bool, Option("--exact", help="Leave cells that look like formulas unescaped.")]
BaseUrl = Annotated[str | None, _fetching(metavar="URL", help="A mirror or test server, in place of every service.")]
Pace = Annotated[float, _fetching(metavar="SECONDS", help="The least time between requests.")]
Retries = Annotated[int, _fetching(help="How often to try a failed request again.")]
Connections = Annotated[int, _fetching(help="How many slow replies to wait for at once.")]
Restart = Annotated[bool, _fetching("--restart", help="Discard saved progress and start again.")]
AllowMissing = Annotated[bool, _fetching("--allow-missing", help="Write what arrived even if some parts did not.")]

_PACE, _RETRIES, _CONNECTIONS = 0.6, 6, 4
_SETTINGS = ("base_url", "pace", "retries", "connections", "allow_missing", "restart", "exact")


@app.command()
def catmat(
    context: typer.Context,
    output: Output,
    catalogue: Annotated[Path | None, Option(help="Where the items go. By default, NAME-items.parquet.")] = None,
    bulk: Bulk = False,
    exact: Exact = False,
    base_url: BaseUrl = None,
    pace: Pace = _PACE,
    retries: Retries = _RETRIES,
    restart: Restart = False,
    allow_missing: AllowMissing = False,
) -> None:
    """The federal catalogue of goods: its tree, and its items as training examples."""
    from sortal import collect

    _run(context, partial(collect.catmat, output, catalogue, bulk=bulk))


@app.command()
def catser(
    context: typer.Context,
    output: Output,
    bulk: Bulk = False,
    exact: Exact = False,
    base_url: BaseUrl = None,
    pace: Pace = _PACE,
    retries: Retries = _RETRIES,
    restart: Restart = False,
    allow_missing: AllowMissing = False,
) -> None:
    """The federal catalogue of services, as a tree."""
    from sortal import collect

    _run(context, partial(collect.catser, output, bulk=bulk))


@app.command()
def ncm(
    context: typer.Context,
    output: Output,
    exact: Exact = False,
    base_url: BaseUrl = None,
    pace: Pace = _PACE,
    retries: Retries = _RETRIES,
    restart: Restart = False,
) -> None:
    """The Mercosur customs nomenclature in force, as a tree."""
    from sortal import collect

    _run(context, partial(collect.ncm, output))


@app.command()
def federal(
    context: typer.Context,
    output: Output,
    since: Since,
    until: Until,
    source: Annotated[
        str, Option(help="api; yearly or monthly files, for long spans; legacy, for older tenders.")
    ] = "api",
    uf: Uf = None,
    sphere: Spheres = None,
    municipality: Municipality = None,
    catalogue: Catalogue = None,
    exact: Exact = False,
    base_url: BaseUrl = None,
    pace: Pace = _PACE,
    retries: Retries = _RETRIES,
    connections: Connections = _CONNECTIONS,
    restart: Restart = False,
    allow_missing: AllowMissing = False,
) -> None:
    """Items bought on the federal platform, Compras.gov.br, with the labels that their buyers chose."""
    from sortal import collect

    scope = collect.Scope.of(since, until, uf, sphere or (), municipality)
    _run(context, partial(collect.federal, output, scope, source=source, catalogue=catalogue))


@app.command()
def pncp(
    context: typer.Context,
    output: Output,
    since: Since,
    until: Until,
    uf: Uf = None,
    sphere: Spheres = None,
    municipality: Municipality = None,
    awards: Annotated[bool, Option(help="Fetch awarded values, at one more request for each item.")] = True,
    catalogue: Catalogue = None,
    exact: Exact = False,
    base_url: BaseUrl = None,
    pace: Pace = _PACE,
    retries: Retries = _RETRIES,
    connections: Connections = _CONNECTIONS,
    restart: Restart = False,
    allow_missing: AllowMissing = False,
) -> None:
    """Items of every level and branch of government, mostly unlabelled, from the national portal."""
    from sortal import collect

    scope = collect.Scope.of(since, until, uf, sphere or (), municipality)
    _run(context, partial(collect.pncp, output, scope, awards=awards, catalogue=catalogue))


def _run(context: typer.Context, collection: Callable[..., "Collected"]) -> None:
    """Collect with the command's fetching options, and say how it went."""
    from sortal.collect import CollectError, Options

    settings: dict[str, Any] = {name: value for name, value in context.params.items() if name in _SETTINGS}
    try:
        result = collection(options=Options(**settings, progress=True))
    except CollectError as error:
        _say(f"Error: {error}")
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        _say("Stopped. Repeat the command to go on from here.")
        raise
    for path, rows in result.rows.items():
        _say(f"Wrote {rows:,} rows to {path}.")
    for remark, count in (+result.counts).items():
        _say(f"  {count:,} {remark}")
    for warning in sorted(result.warnings):
        _say(f"Warning: {warning}")
    if result.missing:
        _say("The table is incomplete. Repeat the command to fetch these parts:")
    for gap in sorted(result.missing):
        _say(f"  {gap}")


def _say(message: str) -> None:
    typer.echo(message, err=True)
