"""`audit`: find the wrong labels of a table, and say what they should be."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sortal.api.output import Output, input_files, table_output
from sortal.auditing import Audit
from sortal.core import Progress
from sortal.errors import InputError
from sortal.model.labelled import with_labels
from sortal.reporting.audit import audit_page
from sortal.reporting.page import open_page
from sortal.reporting.provenance import provenance
from sortal.tables import Columns


def audit(
    data: Any,
    labels: Sequence[Any] | None = None,
    *,
    output: Output = None,
    taxonomy: Any = None,
    catalogue: Any = None,
    checked: Any = None,
    rules: Any = None,
    decisions: Any = None,
    label_map: Any = None,
    encoder: str | None = None,
    only_flagged: bool = False,
    fail_above: float | str | None = None,
    summary: bool = False,
    report: str | Path | None = None,
    language: str | None = None,
    text: Columns = None,
    label: str | None = None,
    group: str | None = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    threads: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    memory: int | str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Any:
    """The table with the audit's `sortal_*` columns; with `summary`, a pair of that table and the summary.

    `data` is a labelled table, or texts with their `labels`. With `output`, the rows are streamed to that file, and
    the result is a `Written` that holds the summary. `report` names a web page to write. With `fail_above`, an error
    rate such as 0.02 or "2%", the summary's `failed` says whether the table's is higher.
    """
    limit = None if fail_above is None else _rate(fail_above)
    if labels is not None:
        data = with_labels(data, labels, text)
        *text, label = data.column_names
    tables = {"taxonomy": taxonomy, "catalogue": catalogue, "checked": checked, "rules": rules}
    tables |= {"decisions": decisions, "label_map": label_map}
    options: dict[str, Any] = {"text": text, "label": label, "group": group, "sheet": sheet, "encoding": encoding}
    options |= {"amount": amount, "quantity": quantity, "unit_price": unit_price, "language": language}
    options |= {"encoder": encoder, "seed": seed, "epochs": epochs, "memory": memory}
    job, others = Audit(data, threads=threads, progress=progress, **tables, **options), list(tables.values())
    with (
        table_output(output, job.source, exact=exact, inputs=others, rows=0 if only_flagged else None) as out,
        open_page(report, [*job.source.paths, *input_files(*others)]) as write_page,
    ):
        for batch in job.batches(only_flagged):
            out.write(batch)
        findings = job.summary() if summary or output or report else {}
        if findings and limit is not None:
            findings |= {"fail_above": limit, "failed": findings["error_rate"] > limit}
        if report:
            record = provenance("audit", {"data": job.source.paths} | tables, options | {"only_flagged": only_flagged})
            write_page(audit_page(findings, record, language))
    return (out.result(findings), findings) if summary else out.result(findings)


def _rate(given: float | str) -> float:
    written = str(given).strip()
    try:
        rate = float(written.removesuffix("%").replace(",", ".")) / (100 if "%" in written else 1)
    except ValueError:
        rate = -1.0
    if not 0 <= rate <= 1:
        raise InputError(f"`fail_above=` is a share of the rows, such as 0.02 or 2%, not {given!r}.")
    return rate
