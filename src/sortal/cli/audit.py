"""`sortal audit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from sortal.cli import options as o
from sortal.cli.console import language_of, progress_bars, say, say_written, show_json, start_arrow, taxonomy_of
from sortal.errors import InputError

_SHOWN = 3


def command(
    files: o.Files,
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
    group: o.Group = None,
    threads: o.Threads = None,
    seed: o.Seed = 0,
    epochs: o.Epochs = None,
    memory: o.Memory = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Find the wrong labels of a table, and say what they should be."""
    highest, language = _rate(fail_above), language_of(language)
    if json and str(output) == "-":
        raise InputError("--json and -o - would both write to standard output. Give -o the name of a file.")
    start_arrow(threads)
    from sortal.auditing import Audit
    from sortal.reporting.audit import audit_page
    from sortal.reporting.page import open_page
    from sortal.tables import open_output
    from sortal.tables.files import files_in

    tables = {
        "catalogue": catalogue,
        "checked": checked,
        "rules": rules,
        "decisions": decisions,
        "label_map": label_map,
    }
    reading: dict[str, Any] = {"text": text, "label": label, "group": group, "sheet": sheet, "encoding": encoding}
    working: dict[str, Any] = {"threads": threads, "seed": seed, "epochs": epochs, "memory": memory, "encoder": encoder}
    with progress_bars() as progress:
        given: dict[str, Any] = tables | reading | working
        job = Audit(files, taxonomy=taxonomy_of(taxonomy), language=language, progress=progress, **given)
        others = [file for path in tables.values() if path for file in files_in(path)]
        inputs = [*job.source.paths, *(taxonomy or ()), *others]
        with (
            open_output(output, job.source, exact=exact, inputs=inputs, rows=0 if only_flagged else None) as writer,
            open_page(report, inputs) as write_page,
        ):
            for batch in job.batches(only_flagged):
                writer.write(batch)
            summary = job.summary()
            if report:
                write_page(audit_page(summary, Path(job.source.name).name, language))
    say_written(writer, output)
    if json:
        show_json(summary)
    else:
        say("\n".join(_lines(summary)))
    if summary["error_rate"] > highest:
        say(f"The error rate, {summary['error_rate']:.2%}, is above the limit of {highest:.2%}.")
        raise Exit(1)


def _rate(given: str | None) -> float:
    if given is None:
        return 1.0
    try:
        rate = float(given.strip().removesuffix("%").replace(",", ".")) / (100 if "%" in given else 1)
    except ValueError:
        rate = -1.0
    if not 0 <= rate <= 1:
        raise InputError(f"--fail-above is a share of the rows, such as 0.02 or 2%, not {given!r}.")
    return rate


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    rate = summary["error_rate"]
    if interval := summary["error_rate_interval"]:
        checked = f"95% interval {interval[0]:.1%} to {interval[1]:.1%}, from {summary['checked_rows']:,} checked rows"
        yield f"Error rate: {rate:.1%} ({checked})."
    else:
        yield f"Error rate: at least {rate:.1%}. This is a lower bound; a checked sample (--checked) measures it."
    yield "Verdicts: " + ", ".join(f"{rows:,} {verdict}" for verdict, rows in summary["verdicts"].items()) + "."
    findings = {
        "Classes with the most errors": [
            f"{_name(found)}: {found['error_rate']:.1%} of {found['rows']:,} rows"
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
