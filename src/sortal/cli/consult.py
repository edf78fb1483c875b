"""`sortal consult`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import call
from sortal.cli.money import Quantity, UnitPrice
from sortal.cli.review import StoreFile

Llm = Annotated[str, Option("--llm", metavar="NAME", help="The language model, as its server names it.")]
Url = Annotated[
    str | None,
    Option(
        "--url",
        metavar="URL",
        help="An OpenAI-compatible server, such as http://127.0.0.1:8080/v1. Any key comes from SORTAL_LLM_KEY.",
    ),
]
Requests = Annotated[
    Path | None, Option(metavar="FILE", help="In place of --url: the batch file of requests to write.")
]
Replies = Annotated[
    list[Path] | None, Option(metavar="FILE", help="The output or error file of an earlier batch. It can be repeated.")
]
Timeout = Annotated[float, Option(metavar="SECONDS", help="How long to wait for each reply from --url.")]
Parallel = Annotated[int, Option(metavar="N", min=1, help="Requests to send to --url at a time.")]


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="An output of classify or audit.")],
    output: o.Output,
    llm: Llm,
    url: Url = None,
    requests: Requests = None,
    replies: Replies = None,
    budget: Annotated[
        int, Option(metavar="N", min=0, help="The most distinct texts to ask about, over all runs on FILE.")
    ] = 200,
    rounds: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Sortal learns after each. Default: one for every 100 texts, up to 10; 3 in batches.",
        ),
    ] = None,
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL", help="The model that coded FILE. Default: hs, if it did.")
    ] = None,
    amount: Annotated[str | None, Option(metavar="COL", help="Choose texts by this money, not by rows.")] = None,
    quantity: Quantity = None,
    unit_price: UnitPrice = None,
    save_model: Annotated[
        Path | None, Option(metavar="MODEL", help="Also write the model that has learnt the answers.")
    ] = None,
    taxonomy: o.TaxonomyFiles = None,
    sure: Annotated[
        float, Option(metavar="C", min=0.5, max=1, help="The confidence at which a rare text needs no question.")
    ] = 0.9,
    store: StoreFile = None,
    timeout: Timeout = 300,
    parallel: Parallel = 1,
    text: o.Text = None,
    label: o.Label = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Have a language model decide the most doubtful rows of a classify or audit output, and learn the rest.

    Only the text columns and names from the taxonomy are sent, and only where you say. FILE is never changed.
    """
    call("consult", locals())
