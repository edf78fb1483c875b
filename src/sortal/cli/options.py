"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...",
        help="CSV, TSV, XLSX, Parquet or JSON Lines; a folder; a database's URL; or - for standard input.",
    ),
]
Output = Annotated[
    Path,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="The table to write; its suffix gives the format. - is CSV on standard output. Or a database's URL.",
    ),
]
ModelName = Annotated[
    str, Option("--model", "-m", metavar="MODEL", help="A model file, or hs for the built-in Harmonized System.")
]
Text = Annotated[
    list[str] | None, Option("--text", metavar="COL", help="The column of descriptions. Repeat it to join several.")
]
Label = Annotated[str | None, Option("--label", metavar="COL", help="The column of codes.")]
Group = Annotated[
    str | None, Option("--group", metavar="COL", help="A column, such as the buyer, whose rows are held out together.")
]
TaxonomyFiles = Annotated[
    list[str] | None, Option("--taxonomy", metavar="T", help="A taxonomy file, or hs. Repeat it to merge several.")
]
Catalogue = Annotated[
    Path | None,
    Option("--catalogue", "--catalog", metavar="FILE", help="A table of catalogue entries: text and label."),
]
RulesFile = Annotated[
    Path | None, Option("--rules", metavar="FILE", help="A table of keywords that force or limit the code.")
]
MapFile = Annotated[
    Path | None, Option("--map", metavar="FILE", help="A table that merges or renames labels: from, to.")
]
Checked = Annotated[
    Path | None, Option("--checked", metavar="FILE", help="A random sample of the same source, with true labels.")
]
Encoder = Annotated[
    str | None,
    Option(
        "--encoder",
        metavar="NAME",
        help="A sentence-transformers model or folder, or 'default'. Needs the extra 'semantic'.",
    ),
]
Level = Annotated[int | None, Option("--level", metavar="N", help="The deepest level to answer at; 1 is the top.")]
Language = Annotated[
    str | None, Option("--language", metavar="en|pt", help="The language of names and pages. Default: the locale's.")
]
Threads = Annotated[
    int | None, Option("--threads", metavar="N", min=1, help="Threads to use. They never change a result.")
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="The seed of every random choice.")]
Epochs = Annotated[
    int | None, Option("--epochs", metavar="N", min=1, help="Passes over the rows. Default: by their number.")
]
Memory = Annotated[str | None, Option("--memory", metavar="SIZE", help="The memory budget, such as 2GB. Default: 4GB.")]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="The encoding, if not UTF-8, UTF-16 or Windows-1252.")
]
Exact = Annotated[bool, Option("--exact", help="Write cells as they are, even those that a spreadsheet would run.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
ReportPage = Annotated[Path | None, Option("--report", metavar="PAGE", help="Also write one offline HTML page.")]
Host = Annotated[str, Option(metavar="ADDRESS", help="Where to listen. Off loopback a token is needed.")]
Token = Annotated[str | None, Option(metavar="TEXT", envvar="SORTAL_TOKEN", help="Default: off loopback, a new one.")]
AllowHost = Annotated[list[str] | None, Option(metavar="NAME", help="A further name of this server.")]
