"""`sortal train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import progress_bars, say, show, start_arrow, taxonomy_of
from sortal.cli.info import summary


def command(
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    files: Annotated[list[Path] | None, Argument(metavar="[FILE...]", help="Labelled rows: text and label.")] = None,
    taxonomy: o.TaxonomyFiles = None,
    catalogue: o.Catalogue = None,
    group: o.Group = None,
    base: Annotated[str | None, Option("--from", metavar="MODEL", help="Go on from this model, or hs.")] = None,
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
    start_arrow(threads)
    from sortal.api.model import classifier_of
    from sortal.api.training import train
    from sortal.model.store import write_model
    from sortal.tables import atomic_path
    from sortal.tables.files import files_in

    inputs = [file for path in files or () for file in files_in(path)]
    others = [given for given in (*(taxonomy or ()), catalogue, base, rules, label_map) if given]
    with atomic_path(output, [*inputs, *others]) as temporary, progress_bars() as progress:
        model = train(
            inputs or None,
            taxonomy=taxonomy_of(taxonomy),
            catalogue=catalogue,
            text=text,
            label=label,
            group=group,
            base=base,
            rules=rules,
            label_map=label_map,
            encoder=encoder,
            learning_curve=learning_curve,
            threads=threads,
            seed=seed,
            epochs=epochs,
            memory=memory,
            sheet=sheet,
            encoding=encoding,
            progress=progress,
        )
        write_model(classifier_of(model), temporary)
    say(f"Wrote the model {output}" + (f", from {base}." if base else "."))
    if learning_curve:
        show(model.info["learning_curve"]["text"])
    say("\n".join(summary(model.info)))
