"""`sortal collect`: catalogues and purchases from Brazil's open services."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import sortal
from sortal.cli.console import call, say, show
from sortal.cli.options import Exact, Output

if TYPE_CHECKING:
    from sortal.collecting import Collected

app = typer.Typer(help="Fetch catalogues and public purchases from Brazil's open services.", no_args_is_help=True)

BaseUrl = Annotated[str | None, Option(metavar="URL", help="A mirror or test server for every service.")]
Bulk = Annotated[bool, Option("--bulk", help="Download the bulk file instead of paging through the API.")]
Since = Annotated[str, Option(metavar="DATE", help="The first day, like 2025-01-01.")]
Until = Annotated[str, Option(metavar="DATE", help="The last day, which is included.")]
Uf = Annotated[str | None, Option("--uf", metavar="UF", help="Only buyers located in this state, like SP or DF.")]
Spheres = Annotated[
    list[str] | None, Option(metavar="NAME", help="Only federal, state, district or municipal buyers. Repeatable.")
]
Municipality = Annotated[
    str | None, Option(metavar="TOWN", help="Only buyers located here: an IBGE code, or a name with --uf.")
]
Items = Annotated[
    Path | None, Option(metavar="FILE", help="The items that `collect catmat` wrote, to save fetching them again.")
]


def _fetching(
    base_url: BaseUrl = None,
    pace: Annotated[
        float | None, Option(metavar="SECONDS", help="The pause between requests. Default: each service's own.")
    ] = None,
    retries: Annotated[int, Option(metavar="N", help="How often to try a failed request again.")] = 6,
    connections: Annotated[int, Option(hidden=True)] = 1,
    allow_missing: Annotated[bool, Option("--allow-missing", help="Write what came even if parts did not.")] = False,
    restart: Annotated[bool, Option("--restart", help="Discard saved progress and start again.")] = False,
    exact: Exact = False,
) -> None:
    """The options that every collection takes."""


def _collection(declared: Callable[..., None]) -> Callable[..., None]:
    """Make a command from a function that only declares its name, help and options. Those of `_fetching` are added."""

    @wraps(declared, assigned=("__name__", "__doc__"))
    def command(**arguments: Any) -> None:
        try:
            _report(call("collect", arguments, what=declared.__name__, progress=True))
        except sortal.collect.CollectError as error:
            say(f"Error: {error}")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            say("Stopped. Repeat the command to go on from here.")
            raise

    options = [*signature(declared).parameters.values(), *signature(_fetching).parameters.values()]
    vars(command)["__signature__"] = Signature(options)
    return app.command()(command)


def _report(result: "Collected") -> None:
    from sortal.collecting.finishing import LABELLED

    for path, rows in result.rows.items():
        say(f"Wrote {rows:,} rows to {'standard output' if path == '-' else path}.")
    for remark, count in result.counts.items():
        if count or remark == LABELLED:
            say(f"  {remark}: {count:,}")
    if result.missing:
        say("The table is incomplete. Repeat the command to fetch these parts:")
    for gap in sorted(result.missing):
        say(f"  {gap}")


@app.command()
def check(base_url: BaseUrl = None) -> None:
    """Make one request to each service, and compare its fields with those that Sortal reads."""
    checks = call("collect", locals(), what="check")
    for service, ok, finding in checks:
        show(f"{service}: {'ok' if ok else 'FAILED'}. {finding}")
    if not all(one.ok for one in checks):
        raise typer.Exit(1)


@_collection
def catmat(
    output: Output,
    catalogue: Annotated[
        Path | None, Option(metavar="FILE", help="Where the items go. Default: NAME-items.parquet, beside OUT.")
    ] = None,
    bulk: Bulk = False,
) -> None:
    """The federal catalogue of goods: its tree, and its items as training examples."""


@_collection
def catser(output: Output, bulk: Bulk = False) -> None:
    """The federal catalogue of services, as a tree."""


@_collection
def ncm(output: Output) -> None:
    """The Mercosur customs nomenclature in force, as a tree."""


@_collection
def federal(
    output: Output,
    since: Since,
    until: Until,
    source: Annotated[
        str, Option(metavar="NAME", help="api; yearly or monthly files, for long spans; legacy, for old tenders.")
    ] = "api",
    uf: Uf = None,
    sphere: Spheres = None,
    municipality: Municipality = None,
    catalogue: Items = None,
) -> None:
    """Items bought on the federal platform, Compras.gov.br, with the labels that their buyers chose."""


@_collection
def pncp(
    output: Output,
    since: Since,
    until: Until,
    uf: Uf = None,
    sphere: Spheres = None,
    municipality: Municipality = None,
    awards: Annotated[bool, Option(help="Fetch awarded values, at one more request for each item.")] = True,
    catalogue: Items = None,
) -> None:
    """Items of every level and branch of government, mostly unlabelled, from the national portal."""
