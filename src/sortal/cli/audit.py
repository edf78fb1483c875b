"""`sortal audit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from sortal.cli import options as o
from sortal.cli.console import call, say, show_json
from sortal.cli.money import Quantity, UnitPrice
from sortal.errors import InputError

_SHOWN = 3


def command(
    data: o.Files,
    output: o.Output,
    taxonomy: o.TaxonomyFiles = None,
    catalogue: o.Catalogue = None,
    checked: o.Checked = None,
    rules: o.RulesFile = None,
    decisions: Annotated[
        Path | None, Option(metavar="FILE", help="People's earlier decisions, as review exports them: text and label.")
    ] = None,
    label_map: o.MapFile = None,
    encoder: o.Encoder = None,
    only_flagged: Annotated[
        bool, Option("--only-flagged", help="Write just the suspect and replace rows, with their row numbers.")
    ] = False,
    fail_above: Annotated[
        str | None, Option(metavar="RATE", help="Exit with status 1 if the error rate is above this: 0.02 or 2%.")
    ] = None,
    json: o.Json = False,
    report: o.ReportPage = None,
    language: o.Language = None,
    text: o.Text = None,
    label: o.Label = None,
    group: Annotated[
        str | None,
        Option(metavar="COL", help="Rows to hold out together. Default: a buyer or supplier column. Or none."),
    ] = None,
    amount: Annotated[str | None, Option(metavar="COL", help="The money to give for each bad batch.")] = None,
    quantity: Quantity = None,
    unit_price: UnitPrice = None,
    threads: o.Threads = None,
    seed: o.Seed = 0,
    epochs: o.Epochs = None,
    memory: o.Memory = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Find the wrong labels of a table, and say what they should be."""
    arguments = {name: value for name, value in locals().items() if name != "json"}
    if json and str(output) == "-":
        raise InputError("--json and -o - would both write to standard output. Give -o the name of a file.")
    summary = call("audit", arguments).summary
    if json:
        show_json(summary)
    else:
        say("\n".join(_lines(summary)))
    if summary.get("failed"):
        say(f"The error rate, {summary['error_rate']:.2%}, is above the limit of {summary['fail_above']:.2%}.")
        raise Exit(1)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    rate = summary["error_rate"]
    if interval := summary["error_rate_interval"]:
        checked = f"95% interval {interval[0]:.1%} to {interval[1]:.1%}, from {summary['checked_rows']:,} checked rows"
        yield f"Error rate: {rate:.1%} ({checked})."
        low, high = summary["error_rate_after_interval"]
        yield f"After the repairs: {summary['error_rate_after']:.1%} (95% interval {low:.1%} to {high:.1%})."
    else:
        yield f"Error rate: at least {rate:.1%}. This is a lower bound; a checked sample (--checked) measures it."
    yield "Verdicts: " + ", ".join(f"{rows:,} {verdict}" for verdict, rows in summary["verdicts"].items()) + "."
    findings = {
        "Bad batches": [
            f"{found['group']} filed {found['rows']:,} rows under {_name(found['label'])}: {found['flagged']:,} flagged"
            + ("" if found["amount"] is None else f", worth {found['amount']:,.2f}")
            for found in summary["batches"]
        ],
        "Classes with the most errors": [
            f"{_name(found)}: {found['suspect'] + found['replace']:,} of {found['rows']:,} rows flagged"
            for found in summary["classes"][:_SHOWN]
            if found["suspect"] + found["replace"]
        ],
        "Leaks": [f"{_name(f['from'])} is labelled {_name(f['to'])}: {f['rows']:,} rows" for f in summary["leaks"]],
        "Classes to merge": [f"{_name(found['first'])} and {_name(found['second'])}" for found in summary["merge"]],
        "Classes to split": [
            f"{_name(found)}: {'; '.join(group['name'] for group in found['groups'][:4])}" for found in summary["split"]
        ],
        "Misplaced groups": [
            f"{f['rows']:,} rows with {f['word']!r} in {_name(f['given'])} look like {_name(f['suggested'])}"
            for f in summary["misplaced_groups"]
        ],
    }
    for title, found in findings.items():
        if found:
            yield title + (f" ({_SHOWN} of {len(found)}):" if len(found) > _SHOWN else ":")
            yield from (f"  {line}" for line in found[:_SHOWN])
    if (conflicts := summary["conflicts"])["texts"]:
        yield f"Equal texts with different labels: {conflicts['texts']:,}, in {conflicts['rows']:,} rows."


def _name(node: dict[str, Any]) -> str:
    name = node["code"] if node["name"] in (node["code"], "", None) else f"{node['code']} {node['name']}"
    return " ".join(name.split())[:60]
