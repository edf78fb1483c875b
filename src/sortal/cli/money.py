"""The two options that name money in place of `--amount`, whose help each command words for itself."""

from typing import Annotated

from typer import Option

Quantity = Annotated[str | None, Option(metavar="COL", help="In place of --amount: this times the price.")]
UnitPrice = Annotated[str | None, Option(metavar="COL", help="The price that --quantity multiplies.")]
