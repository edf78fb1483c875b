"""`sortal train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import call, say, show
from sortal.cli.info import summary


def command(
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    data: Annotated[list[Path] | None, Argument(metavar="[FILE...]", help="Labelled rows: text and label.")] = None,
    taxonomy: o.TaxonomyFiles = None,
    catalogue: o.Catalogue = None,
    group: o.Group = None,
    base: Annotated[str | None, Option("--from", metavar="MODEL", help="Go on from this model, or hs.")] = None,
    adapt: Annotated[
        Path | None, Option(metavar="FILE", help="Also learn from these unlabelled rows, which the model will code.")
    ] = None,
    rules: o.RulesFile = None,
    label_map: o.MapFile = None,
    encoder: o.Encoder = None,
    learning_curve: Annotated[bool, Option("--learning-curve", help="Show whether more labels would help.")] = False,
    text: o.Text = None,
    label: o.Label = None,
    threads: o.Threads = None,
    seed: o.Seed = 0,
    epochs: o.Epochs = None,
    memory: o.Memory = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
) -> None:
    """Train a model from labelled rows, a catalogue and node names, in any mix."""
    model = call("train", locals(), data=data or None)
    say(f"Wrote the model {output}" + (f", from {base}." if base else "."))
    if learning_curve:
        show(model.info["learning_curve"]["text"])
    say("\n".join(summary(model.info)))
