"""`sortal ask`."""

from typing import Annotated, Any

from typer import Argument

from sortal.cli import options as o
from sortal.cli.console import call, language_of, show, show_json

_LEAST_SHOWN, _LEAST_SHOWN_ALONE = 0.01, 0.2
_NO_CODE = {
    "unsure": "No code: no node is sure enough.",
    "unknown": "No code: nothing in the text is known.",
}


def command(
    texts: Annotated[
        list[str], Argument(metavar="TEXT...", help="A description, in quotes. Give several to ask of each.")
    ],
    model: o.ModelName = "hs",
    level: o.Level = None,
    rules: o.RulesFile = None,
    language: o.Language = None,
    as_json: o.Json = False,
) -> None:
    """Code a description, and show the path, runners-up and deciding words."""
    spoken = language_of(language)
    loaded = call("load", {"model": model}).with_rules(rules)
    answers = [loaded.ask(text.encode(errors="replace").decode(), level, language=spoken).to_json() for text in texts]
    if as_json:
        show_json(answers[0] if len(answers) == 1 else answers)
    else:
        show("\n\n".join(map(_described, answers)))


def _described(answer: dict[str, Any]) -> str:
    lines = [answer["text"]]
    if answer["code"] is None:
        lines.append("  " + _NO_CODE[answer["status"]] + " The best guess:" * bool(answer["name"]))
    if answer["name"] is None:  # The guess is near zero, but a node above it may be likely enough to show.
        likely = [node for node in answer["path"] if node["confidence"] >= _LEAST_SHOWN_ALONE]
        return "\n".join([*lines, *(_line(node, 0) for node in likely)])
    runners_up = [node for node in answer["runners_up"] if node["confidence"] >= _LEAST_SHOWN]
    width = max((len(node["code"]) for node in answer["path"] + answer["runners_up"]), default=0)
    lines += [_line(node, width) for node in answer["path"]]
    if answer["rule"]:
        lines.append(f"  Rule: {answer['rule']}")
    if answer["words"]:
        lines.append("  Words: " + ", ".join(f"{word['word']} ({word['weight']:+.1f})" for word in answer["words"]))
    if runners_up:
        lines += ["  Runners-up:", *(_line(node, width) for node in runners_up)]
    if answer["questions"]:
        lines.append("  What would settle it: " + " ".join(answer["questions"]))
    return "\n".join(lines)


def _line(node: dict[str, Any], width: int) -> str:
    name = "" if node["name"] == node["code"] else node["name"]
    return (
        f"  {node['confidence']:4.0%}  {node['code']:<{width}}  {name if len(name) <= 90 else name[:89] + '…'}".rstrip()
    )
