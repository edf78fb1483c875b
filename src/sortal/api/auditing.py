"""`audit`."""

from sortal.auditing import audit

__all__ = ["audit"]
