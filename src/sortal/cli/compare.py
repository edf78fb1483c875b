"""`sortal compare`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import language_of, say, say_written, show, show_json, start_arrow, taxonomy_of
from sortal.errors import InputError


def command(
    train: Annotated[Path, Argument(metavar="TRAIN", help="The rows to learn from. Given alone, it is split.")],
    test: Annotated[Path | None, Argument(metavar="[TEST]", help="The labelled rows to score on.")] = None,
    job: Annotated[
        str | None, Option("--job", metavar="JOB", help="labels, no-labels, audit or cluster. Default: by the input.")
    ] = None,
    methods: Annotated[
        list[str] | None, Option("--methods", metavar="A,B", help="The methods to run beside Sortal. Default: all.")
    ] = None,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="The time for each method's run.")] = 300,
    search_limit: Annotated[
        float, Option(metavar="SECONDS", help="The time to choose each method's setting; 0 takes its usual one.")
    ] = 120,
    predictions: Annotated[
        Path | None, Option(metavar="OUT", help="Also write the scored rows, with each method's answer.")
    ] = None,
    as_json: o.Json = False,
    report: o.ReportPage = None,
    taxonomy: o.TaxonomyFiles = None,
    catalogue: o.Catalogue = None,
    rules: o.RulesFile = None,
    vectors: Annotated[Path | None, Option(metavar="FILE", help="Word vectors: a GloVe or word2vec file.")] = None,
    encoder: o.Encoder = None,
    level: o.Level = None,
    group: o.Group = None,
    truth: Annotated[str | None, Option(metavar="COL", help="Audit: the column of true labels.")] = None,
    plant: Annotated[float, Option(metavar="SHARE", help="Audit: with no true labels, make this share wrong.")] = 0.1,
    k: Annotated[int | None, Option("-k", metavar="N", min=2, help="Cluster: how many. Default: the classes.")] = None,
    text: o.Text = None,
    label: o.Label = None,
    language: o.Language = None,
    threads: Annotated[int, Option(metavar="N", min=1, help="The threads that each method may use.")] = 1,
    seed: o.Seed = 0,
    memory: o.Memory = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Run the classic methods beside Sortal on your data. Needs the extra 'compare'."""
    start_arrow(threads)
    from sortal.baselines.comparing import Limits, compare
    from sortal.baselines.reading import Request, read_problem
    from sortal.core import memory_size
    from sortal.reporting.compare import comparison_page, comparison_text
    from sortal.reporting.page import open_page
    from sortal.tables import ReadOptions, open_output
    from sortal.tables.files import files_in

    files, limits, language = [train, *filter(None, [test])], Limits(time_limit, search_limit), language_of(language)
    _check_paths(files, predictions)
    names = [name.lower() for given in methods or () for name in given.replace(",", " ").split()]
    inputs: list[Any] = [file for path in files for file in files_in(path)]
    inputs += filter(None, (*(taxonomy or ()), catalogue, rules, vectors))
    request = Request(
        job=job,
        taxonomy=taxonomy_of(taxonomy),
        catalogue=catalogue,
        rules=rules,
        vectors=vectors,
        encoder=encoder,
        text=text or (),
        label=label,
        truth=truth,
        group=group,
        level=level,
        k=k,
        plant=plant,
        threads=threads,
        seed=seed,
        memory=memory_size(memory),
        options=ReadOptions(sheet, encoding),
    )
    with (
        open_page(report, inputs) as write_page,
        open_output(predictions, exact=exact, inputs=inputs) if predictions else nullcontext() as writer,
    ):
        summary, answers = compare(read_problem(files, request), names, limits, lambda name: say(f"Running {name}."))
        if writer:
            writer.write(answers)
        if report:
            write_page(comparison_page(summary, [path.name for path in files], language))
    show_json(summary) if as_json else show(comparison_text(summary))
    if writer and predictions:
        say_written(writer, predictions)
    if report:
        say(f"Wrote the page {report}.")


def _check_paths(files: list[Path], predictions: Path | None) -> None:
    if len({path.resolve() for path in files}) < len(files):
        raise InputError(
            "TRAIN and TEST are the same file, which would flatter every method. Give it once to split it."
        )
    if str(predictions) == "-":
        raise InputError("Standard output is for the comparison. Give --predictions the name of a file.")
