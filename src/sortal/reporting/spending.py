"""What was bought: each row of a table placed at a node, or set aside for a reason."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.core import Progress
from sortal.errors import InputError
from sortal.model import Choices, Classifier, classified
from sortal.reporting.spending_columns import Array, Column, gathered
from sortal.reporting.spending_groups import Grouping, usual_groupings
from sortal.reporting.spending_measure import Measure, read_measure
from sortal.reporting.spending_outline import Outline, Places, tree_for
from sortal.reporting.spending_status import Standing
from sortal.tables import Source
from sortal.taxonomy import Taxonomy

CODE = "sortal_code"
_NAME, _STATUS = "sortal_name", "sortal_status"


@dataclass(frozen=True)
class Asked:
    """The options of `sortal report`."""

    amount: str | None = None
    quantity: str | None = None
    unit_price: str | None = None
    measure: str | None = None
    by: Sequence[str] = ()
    label: str | None = None
    ids: Sequence[str] = ()
    statuses: Sequence[str] = ()
    keep_cancelled: bool = False
    text: Sequence[str] = ()
    choices: Choices = Choices()  # noqa: RUF009
    threads: int | None = None


@dataclass(frozen=True)
class Spending:
    """`lines` holds each row's node in the outline, or a negative reason. `marks` name further sets of counted rows."""

    source: Source
    asked: Asked
    measure: Measure
    outline: Outline
    lines: Array
    groups: dict[Grouping, Column]
    marks: dict[str, Array]
    standing: Standing
    model: str | None  # The one that coded the rows on the way.
    has_tree: bool

    @property
    def language(self) -> str:
        return self.asked.choices.language or "en"


def read_spending(
    source: Source,
    asked: Asked,
    model: Classifier | None = None,
    taxonomy: Taxonomy | None = None,
    progress: Progress | None = None,
) -> Spending:
    """Place every row. The model gives the tree, and codes a table that has no `sortal_code`."""
    standing = Standing(source, asked.ids, asked.statuses)
    groupings = [Grouping.of(source, name) for name in asked.by] or usual_groupings(source)
    label = source.column("label", asked.label) if asked.label else None
    measure = read_measure(source, asked.amount, asked.quantity, asked.unit_price, asked.measure)
    classifier = None if source.find(CODE) else model
    own = [*standing.columns, *(grouping.column for grouping in groupings), *filter(None, [label])]
    results = {name: name if classifier else source.find(name) for name in (CODE, _NAME, _STATUS)}
    if not (results[CODE] or label):
        raise InputError(f"{source.name} has no {CODE}. Give -m a model to code it, or --label a column of codes.")
    wanted = [*own, *filter(None, results.values())]
    columns = gathered(_batches(source, wanted, classifier, asked, progress or Progress()), wanted)
    coded = {name: columns[found] for name, found in results.items() if found and results[CODE]}

    names = _beside_codes(coded, _NAME)
    tree = tree_for(names, model, taxonomy, source.name)
    places, rows = Places(tree, names, _coarse_codes(coded)), len(measure.units)
    lines, marks = (places.of(coded[CODE]) if coded else np.full(rows, -1, np.int32)), {}
    if label:
        marks = _apply_labels(lines, places, columns[label], tree, f"{source.name}, column {label!r}")
    marks["strays"] = (lines >= places.size) & (tree is not None)
    reasons = standing.reasons(columns, rows, asked.keep_cancelled)
    counted = reasons == 0
    marks["kept"], marks["ceilings"] = standing.cancelled(columns, rows), standing.ceilings(columns, rows)
    marks["shared"] = standing.sharing_an_id(columns, counted)
    outline, lines = places.outline(np.where(counted, lines, reasons), asked.choices.language or "en")
    groups = _groups(source, groupings, columns, bool(asked.by))
    marks = {name: marked & counted for name, marked in marks.items()}
    name = classifier.name if classifier else None
    return Spending(source, asked, measure, outline, lines, groups, marks, standing, name, tree is not None)


def _batches(
    source: Source, columns: list[str], classifier: Classifier | None, asked: Asked, progress: Progress
) -> Iterator[pa.RecordBatch]:
    progress.begin("Classifying" if classifier else "Reading")
    if classifier:
        batches = classified(
            classifier, source, source.text_columns(asked.text), asked.choices, asked.threads, plain=False
        )
    else:
        batches = source.batches(columns)
    for batch in batches:
        progress.advance(len(batch))
        yield batch


def _coarse_codes(coded: Mapping[str, Column]) -> set[str]:
    return {code for code, status in _beside_codes(coded, _STATUS).items() if status == "coarse"}


def _beside_codes(coded: Mapping[str, Column], name: str) -> dict[str, str | None]:
    """What another result column holds in the first row of each code."""
    if not coded:
        return {}
    codes, other = coded[CODE].values.to_pylist(), coded.get(name)
    cells = other.values.take(other.of_row[coded[CODE].first_rows()]).to_pylist() if other else [None] * len(codes)
    return {code: cell for code, cell in zip(codes, cells, strict=True) if code}


def _apply_labels(lines: Array, places: Places, labels: Column, tree: Taxonomy | None, where: str) -> dict[str, Array]:
    """Put the given codes in place of the model's. One that the tree lacks is passed over, unless all are such."""
    given = places.of(labels, strays=tree is None)
    taken, unmatched = given >= 0, labels.filled() & (given < 0)
    if tree and unmatched.any() and not taken.any():
        counts = zip(labels.values.to_pylist(), np.bincount(labels.of_row).tolist(), strict=True)
        raise tree.unmatched_error({label: count for label, count in counts if label}, where)
    lines[taken] = given[taken]
    return {"given": taken, "unmatched": unmatched}


def _groups(
    source: Source, groupings: list[Grouping], columns: Mapping[str, Column], asked: bool
) -> dict[Grouping, Column]:
    """A grouping that nobody asked for is left out if it splits nothing, or if its dates cannot be read."""
    groups = {}
    for grouping in groupings:
        try:
            groups[grouping] = grouping.split(source, columns[grouping.column])
        except InputError:
            if asked:
                raise
    return {grouping: values for grouping, values in groups.items() if asked or len(values.values) > 1}
