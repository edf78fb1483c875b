"""The page of `diff --report`."""

from functools import partial
from pathlib import PurePath
from typing import Any

from sortal.messages import Messages
from sortal.reporting.diff.changes import Diff, title_of
from sortal.reporting.page import render_page

_MOST_LINES = 200


def diff_page(found: Diff, record: dict[str, Any], language: str | None) -> str:
    """One offline page of what changed. `record` says how it was made."""
    return render_page(
        "diff",
        language,
        found=found,
        names={run: PurePath(found[run]["name"]).name for run in ("old", "new")},
        title_of=partial(title_of, say=Messages("diff", language)),
        most=_MOST_LINES,
        record=record,
    )
