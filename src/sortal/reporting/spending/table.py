"""The table of totals: a line for each node, for the uncoded rows and for each reason to set rows aside."""

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.reporting.spending.cells import SUMS, Columns, add_up, selected
from sortal.reporting.spending.estimates import Estimates
from sortal.reporting.spending.outline import Outline
from sortal.reporting.spending.rows import Spending
from sortal.reporting.spending.set_aside import SET_ASIDE, UNCODED

_KINDS = {UNCODED: "uncoded", **SET_ASIDE}


def totals_table(spending: Spending, estimates: Estimates | None = None) -> pa.Table:
    """The lines of each group that was asked for. `rows` and `amount` sum to those of the input."""
    outline, money, scale = spending.outline, spending.money, spending.scan.scale
    by = {f"group_{at}": groups for at, groups in spending.groups.items() if spending.request.by}
    cells = add_up(spending.rows(), [*by, "line"]) if by else _with_empty_lines(spending.cells, spending.more_lines)
    own, within = own_and_subtree(outline, cells, list(by))
    lines = own["line"]
    nodes = pa.array(lines, mask=lines < 0)
    codes, parents = pa.array(outline.codes, pa.string()), pa.array(outline.parents, mask=outline.parents < 0)
    inner = np.append(outline.inner, False)[lines.clip(min=-1)]
    kinds = pa.array(["leaf", "not_coded_deeper", *_KINDS.values()])
    columns = {
        "line": kinds.take(np.where(lines < 0, 1 - lines, inner)),
        "code": codes.take(nodes),
        "parent": codes.take(parents).take(nodes),
        "level": pa.array(outline.levels).take(nodes),
        "name": pa.array(outline.names, pa.string()).take(nodes),
    }
    for prefix, sums in (("", own), ("subtree_", within)):
        columns[f"{prefix}rows"] = pa.array(sums["rows"])
        if money:
            columns[f"{prefix}amount"] = pa.array(sums["units"] / scale)
            columns[f"{prefix}missing_amounts"] = pa.array(sums["missing"])
    if estimates and not by:
        for name, values in estimates.bounds.items():
            columns[f"subtree_{name}"] = pa.array(values.round(2), from_pandas=True).take(nodes)
    if money:
        columns["measure"] = pa.repeat(money.name, len(lines))
    leading: dict[str, pa.Array] = {}
    for key, groups in by.items():
        name = groups.split.name
        while name in columns or name in leading:
            name = f"by_{name}"
        leading[name] = pa.array(groups.values, pa.string()).take(own[key])
    return pa.table(leading | columns)


def own_and_subtree(outline: Outline, cells: Columns, keys: list[str]) -> tuple[Columns, Columns]:
    """For each line and each ancestor of one, in each group: the sums of its own rows, and those of its subtree."""
    positions, lines = outline.lineages(cells["line"])
    order = np.where(lines < 0, len(outline.codes) - lines, lines)  # Nodes come before the other lines.
    within = selected(cells, positions) | {"line": lines, "order": order}
    is_own = np.arange(len(lines)) < len(cells["line"])
    own = within | {name: within[name] * is_own for name in SUMS}
    return add_up([own], [*keys, "order", "line"]), add_up([within], [*keys, "order", "line"])


def _with_empty_lines(cells: Columns, lines: Array) -> Columns:
    """A node that only a checked row belongs to has no rows, but it has an estimate."""
    lines = np.unique(lines[lines >= 0])
    return {name: np.append(values, lines if name == "line" else lines * 0) for name, values in cells.items()}
