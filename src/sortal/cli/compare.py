"""`sortal compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import call, show, show_json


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
    arguments = dict(locals())
    del arguments["as_json"]
    found = call("compare", arguments)
    show_json(found) if as_json else show(str(found))
