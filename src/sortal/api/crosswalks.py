"""`crosswalk`: each node of one taxonomy, mapped to its likeliest nodes in another."""

import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sortal.api.model import Model, classifier_of
from sortal.api.output import Output, table_output
from sortal.core import Progress, Settings
from sortal.crosswalks import match_nodes, node_texts
from sortal.model import Choices, Labelled
from sortal.model.archive import MAGIC
from sortal.model.builtin import BUILT_IN
from sortal.model.training import Material, train_model
from sortal.tables import Columns, ReadOptions
from sortal.taxonomy import Taxonomy


def crosswalk(
    source: Any,
    target: Any,
    *,
    output: Output = None,
    catalogue: Any = None,
    level: int | None = None,
    top: int = 3,
    text: Columns = None,
    label: str | None = None,
    language: str | None = None,
    threads: int | None = None,
    seed: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Any:
    """Each node of `source` with its `top` likeliest nodes at a `level` of `target`, and their shares.

    Either is a taxonomy, a model, the file of one, or "hs". `catalogue` holds examples of the source's nodes.
    """
    Choices(top=top)  # Refuses a bad `top`.
    settings, options = Settings(seed, threads=threads, progress=progress or Progress()), ReadOptions(sheet, encoding)
    with table_output(output, exact=exact, inputs=[source, target, catalogue]) as out:
        tree = classifier_of(source).taxonomy if _is_model(source) else Taxonomy.read(source, options)
        entries = None if catalogue is None else Labelled.catalogue(catalogue, text, label, options)
        texts = node_texts(tree, entries, seed)
        if _is_model(target) or (isinstance(target, str) and target == BUILT_IN):
            classifier = classifier_of(target)
        else:
            classifier = train_model(Material(taxonomy=Taxonomy.read(target, options)), settings)
        table = match_nodes(tree, texts, classifier, level, top, language, settings)
        out.write(table)
    return out.result(_summary(table))


def _is_model(given: Any) -> bool:
    """Whether an argument is a model, or names a file that is one by its suffix or its first bytes."""
    if not isinstance(given, str | os.PathLike):
        return isinstance(given, Model)
    path = os.path.expanduser(given)  # noqa: PTH111 - unlike Path's, it never raises
    if given == BUILT_IN or not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return path.endswith(".sortal")
    with open(path, "rb") as file:  # noqa: PTH123
        return path.endswith(".sortal") or file.read(len(MAGIC)) == MAGIC


def _summary(table: pa.Table) -> dict[str, int]:
    """The source's nodes; those whose best match has a share of 0.5 or more; and those with no match."""
    clear = table.filter((pc.field("rank") == 1) & (pc.field("share") >= 0.5))
    return {"nodes": len(table["from_code"].unique()), "clear": len(clear), "unmatched": table["to_code"].null_count}
