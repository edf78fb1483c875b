"""The audit of a labelled table: a verdict for each row, and findings about the classes.

`job` reads the table, `auditor` gives the verdicts, and `summary` the findings. The judgement of a label itself is in
`sortal.model.label_errors`, which training uses too.
"""

from sortal.auditing.auditor import Auditor
from sortal.auditing.job import Audit, audit

__all__ = ["Audit", "Auditor", "audit"]
