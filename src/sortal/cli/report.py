"""`sortal report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import language_of, load_model, progress_bars, say, say_written, start_arrow, taxonomy_of
from sortal.errors import InputError

if TYPE_CHECKING:
    from sortal.reporting.spending import Spending
    from sortal.reporting.spending_page import Summary


def command(
    files: o.Files,
    output: Annotated[Path, Option("--output", "-o", metavar="PAGE", help="The HTML page to write.")],
    amount: Annotated[str | None, Option(metavar="COL", help="The money of each row. Default: by its name.")] = None,
    quantity: Annotated[str | None, Option(metavar="COL", help="In place of --amount: this times the price.")] = None,
    unit_price: Annotated[str | None, Option(metavar="COL", help="The price that --quantity multiplies.")] = None,
    measure: Annotated[
        str | None, Option(metavar="estimated|awarded|paid", help="What the amounts are, if their name does not say.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Split by a column, or by year, quarter, month or COL:month. Repeatable."),
    ] = None,
    totals: Annotated[
        Path | None, Option(metavar="OUT", help="The table of totals. Default: NAME-totals.csv, beside the page.")
    ] = None,
    model: Annotated[
        str | None,
        Option("--model", "-m", metavar="MODEL", help="Gives the tree, and codes a file that has no sortal_code."),
    ] = None,
    taxonomy: o.TaxonomyFiles = None,
    label: Annotated[str | None, Option(metavar="COL", help="Codes that take the place of the model's.")] = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="COL", help="An id that is counted once. Repeat it to join several.")
    ] = None,
    status: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that marks cancelled items. Repeatable.")
    ] = None,
    keep_cancelled: Annotated[bool, Option("--keep-cancelled", help="Count cancelled and failed items too.")] = False,
    language: o.Language = None,
    text: o.Text = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Add up what was bought, by taxonomy node, as one offline page and a table."""
    start_arrow(threads)
    from sortal.model import Choices
    from sortal.reporting.page import open_page
    from sortal.reporting.spending import CODE, Asked, read_spending
    from sortal.reporting.spending_page import Summary, spending_page
    from sortal.reporting.spending_totals import totals_table
    from sortal.tables import ReadOptions, open_output, open_table
    from sortal.taxonomy import Taxonomy

    if model and taxonomy:
        raise InputError("A model carries its taxonomy, so give -m or --taxonomy, not both.")
    named = [*filter(None, [amount, quantity, unit_price, label]), *(text or ["text"])]
    source = open_table(files, [CODE, *named], ReadOptions(sheet, encoding))
    totals = totals or output.parent / f"{output.stem}-totals.csv"
    inputs: list[str | Path] = [*source.paths, *filter(None, [model]), *(taxonomy or ())]
    with open_page(output, inputs) as write, open_output(totals, source, exact=exact, inputs=inputs, rows=0) as writer:
        if not (source.find(CODE) or model):
            label = label or source.find("sortal_label") or (source.find("label") if taxonomy else None)
            model = None if label or taxonomy else "hs"
        loaded = load_model(model, threads) if model else None
        tree = Taxonomy.read(taxonomy_of(taxonomy)) if taxonomy else None
        asked = Asked(
            *(amount, quantity, unit_price, measure, by or (), label, ids or (), status or (), keep_cancelled),
            text=text or (),
            choices=Choices(language=language_of(language)),
            threads=threads,
        )
        with progress_bars() as progress:
            spending = read_spending(source, asked, loaded, tree, progress)
        write(spending_page(spending))
        writer.write(totals_table(spending))
    _say_summary(spending, Summary(spending, "en"))
    say(f"Wrote {output}.")
    say_written(writer, totals)


def _say_summary(spending: "Spending", summary: "Summary") -> None:
    measure, counted = spending.measure, summary.counted
    money = (
        f"; {measure.name} adds up to {counted.amount:,.2f}" if measure.columns else "; name their money with --amount"
    )
    say(f"Counted {counted.rows:,} of {summary.input.rows:,} rows{money}.")
    parts = {"not coded": summary.uncoded.rows, "with no amount": summary.missing}
    parts |= {f"set aside as {reason}": part.rows for reason, part in summary.aside.items()}
    if any(parts.values()):
        say("Rows " + "; ".join(f"{what}: {rows:,}" for what, rows in parts.items() if rows) + ".")
    for caution in summary.cautions():
        say(caution)
