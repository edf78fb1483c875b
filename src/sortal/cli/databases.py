"""`URL --query SQL` in place of an input file, and `-o URL --into TABLE` in place of an output, for every command."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option
from typer.models import ArgumentInfo

import sortal
from sortal.errors import DATABASE_URL, InputError

_Query = Annotated[
    list[str] | None,
    Option("--query", metavar="SQL", help="The rows to read, where FILE is a database's URL. Give one for each URL."),
]
_Into = Annotated[
    str | None, Option("--into", metavar="TABLE", help="The table to write, where OUT is a database's URL.")
]
_Replace = Annotated[bool, Option("--replace", help="Let --into replace a table that exists.")]
# A URL must reach us as a string: a Path would join its slashes.
_AS_STRINGS: dict[Any, Any] = {
    Path: str,
    Path | None: str | None,
    list[Path]: list[str],
    list[Path] | None: list[str] | None,
}


def with_databases(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with a URL allowed for its file arguments and for its options whose metavar is OUT."""
    parameters = dict(signature(command).parameters)
    inputs, outputs = list[str](), list[str]()
    for name, parameter in parameters.items():
        kind, info, *_ = get_args(parameter.annotation)
        if kind in _AS_STRINGS and (isinstance(info, ArgumentInfo) or info.metavar == "OUT"):
            (inputs if isinstance(info, ArgumentInfo) else outputs).append(name)
            parameters[name] = parameter.replace(annotation=Annotated[_AS_STRINGS[kind], info])
    added = {"query": (_Query, None)} if inputs else {}
    added |= {"into": (_Into, None), "replace": (_Replace, False)} if outputs else {}  # type: ignore[dict-item]
    for name, (annotation, default) in added.items():
        parameters[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    @wraps(command)
    def wrapper(query: list[str] | None = None, into: str | None = None, replace: bool = False, **given: Any) -> None:
        given |= _inputs({name: given[name] for name in inputs}, query or [])
        command(**given | _outputs({name: given[name] for name in outputs}, into, replace))

    wrapper.__signature__ = signature(command).replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
    wrapper.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return wrapper


def _inputs(given: dict[str, Any], queries: list[str]) -> dict[str, Any]:
    """Each name as a path, and each URL with its query. One query serves all the URLs."""
    names = [name for value in given.values() for name in (value if isinstance(value, list) else [value]) if name]
    urls = sum(bool(DATABASE_URL.match(name)) for name in names)
    if queries and not urls:
        raise InputError("--query reads a database. In place of the file, give its URL, such as sqlite:///items.db.")
    if urls and len(queries) not in (1, urls):
        raise InputError('Say which rows to read from each database, as in --query "SELECT * FROM items".')
    remaining = iter(queries * urls)

    def opened(name: Any) -> Any:
        if isinstance(name, list):
            return list(map(opened, name))
        return name and (sortal.Query(name, next(remaining)) if DATABASE_URL.match(name) else Path(name))

    return {parameter: opened(value) for parameter, value in given.items()}


def _outputs(given: dict[str, str | None], into: str | None, replace: bool) -> dict[str, Any]:
    urls = {parameter: name for parameter, name in given.items() if name and DATABASE_URL.match(name)}
    if len(urls) != (into is not None):
        raise InputError("To write to a database, give one URL and its table, as in -o sqlite:///out.db --into coded.")
    paths = {parameter: None if name is None else Path(name) for parameter, name in given.items()}
    return paths | {parameter: sortal.Into(url, into or "", replace) for parameter, url in urls.items()}
