"""`sortal classify`."""

from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import language_of, load_model, progress_bars, say, say_written


def command(
    files: o.Files,
    output: o.Output,
    model: o.ModelName = "hs",
    level: o.Level = None,
    min_confidence: Annotated[float, Option(metavar="C", help="Give a code only at this confidence or more.")] = 0.5,
    top: Annotated[int, Option(metavar="K", help="Add the runners-up, to make K answers in all.")] = 1,
    explain: Annotated[bool, Option("--explain", help="Add the words that decided.")] = False,
    rules: o.RulesFile = None,
    language: o.Language = None,
    text: o.Text = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Code every row of a table."""
    loaded = load_model(model, threads).with_rules(rules)
    from sortal.api import open_texts
    from sortal.model import Choices, classified
    from sortal.tables import ReadOptions, open_output

    source, columns = open_texts(files, text, ReadOptions(sheet, encoding))
    choices = Choices(level, min_confidence, top, explain, language_of(language))
    with (
        open_output(output, source, exact=exact, inputs=[model, *filter(None, [rules])]) as writer,
        progress_bars() as progress,
    ):
        progress.begin("Classifying")
        for batch in classified(loaded, source, columns, choices, threads, plain=False):
            writer.write(batch)
            progress.advance(len(batch))
    say_written(writer, output)
    say("")
