"""`sortal evaluate`."""

from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, language_of, progress_bars, say, show, show_json


def command(
    files: o.Files,
    model: o.ModelName = "hs",
    level: o.Level = None,
    amount: Annotated[str | None, Option(metavar="COL", help="Also give the share of this money coded right.")] = None,
    rules: o.RulesFile = None,
    encoder: o.Encoder = None,
    as_json: o.Json = False,
    report: o.ReportPage = None,
    language: o.Language = None,
    text: o.Text = None,
    label: o.Label = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
) -> None:
    """Measure a model on labelled rows, or on a checked sample."""
    loaded = call("load", {"model": model})
    from sortal.reporting.evaluation import evaluation_page
    from sortal.reporting.page import open_page
    from sortal.tables.files import files_in

    inputs = [file for path in (*files, rules) if path for file in files_in(path)]
    with open_page(report, [model, *inputs]) as write_page, progress_bars() as progress:
        found = loaded.evaluate(
            files,
            text=text,
            label=label,
            level=level,
            amount=amount,
            rules=rules,
            encoder=encoder,
            language=language_of(language),
            threads=threads,
            sheet=sheet,
            encoding=encoding,
            progress=progress,
        )
        if report:
            write_page(evaluation_page(found))
    if as_json:
        show_json(found)
        for note in found.notes:
            say(note)
    else:
        show(str(found))
    if report:
        say(f"Wrote the report {report}.")
