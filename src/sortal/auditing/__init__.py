"""Finding and repairing wrong labels, with no clean data and no model."""

from sortal.auditing.auditor import Auditor
from sortal.auditing.job import Audit, audit

__all__ = ["Audit", "Auditor", "audit"]
