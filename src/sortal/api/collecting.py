"""`collect`: catalogues and purchases from Brazil's open services."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from datetime import date
from inspect import signature
from typing import Any

from sortal.api.output import Output
from sortal.collecting import Collected, CollectError, Options, Scope, checking, jobs
from sortal.errors import InputError

_COLLECTIONS = ("catmat", "catser", "ncm", "federal", "pncp", "check")


class _Collect:
    """Call it as the command, `collect("pncp", "town.parquet", since=..., until=...)`, or call `collect.pncp`."""

    CollectError, Collected, Options, Scope = CollectError, Collected, Options, Scope
    catmat = staticmethod(jobs.catmat)
    catser = staticmethod(jobs.catser)
    ncm = staticmethod(jobs.ncm)
    federal = staticmethod(jobs.federal)
    pncp = staticmethod(jobs.pncp)
    check = staticmethod(checking.check)

    def __call__(self, what: str, output: Output = None, **keywords: Any) -> Any:
        """Fetch `what` into the file `output`. The keywords are the command's options.

        Progress is saved beside the output, so the same call goes on where an interrupted one stopped.
        "check" takes no output, and gives a finding for each service.
        """
        if what not in _COLLECTIONS:
            raise InputError(f"There is no collection {what!r}. Choose among {', '.join(_COLLECTIONS)}.")
        function: Callable[..., Any] = getattr(self, what)
        options = Options(**_taken(keywords, [option.name for option in fields(Options)]))
        if "scope" in signature(function).parameters:
            keywords["scope"] = _scope(**_taken(keywords, list(signature(_scope).parameters)))
        if what == "check":
            return function(options=options, **keywords)
        if output is None:
            raise InputError("Name the file to write with `output=`.")
        return function(output, options=options, **keywords)


def _taken(keywords: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: keywords.pop(name) for name in names if name in keywords}


def _scope(
    since: date | str | None = None,
    until: date | str | None = None,
    uf: str | None = None,
    sphere: Sequence[str] | None = None,
    municipality: str | None = None,
) -> Scope:
    if since is None or until is None:
        raise InputError("Give the first and the last day, as `since=2025-01-01` and `until=2025-06-30`.")
    return Scope.of(since, until, uf, sphere or (), municipality)


collect = _Collect()
