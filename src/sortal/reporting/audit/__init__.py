"""The page of `audit --report`."""

from sortal.reporting.audit.page import audit_page

__all__ = ["audit_page"]
