"""`sortal info`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument

from sortal.cli import options as o
from sortal.cli.console import call, show, show_json


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A model file, or hs.")] = "hs", as_json: o.Json = False
) -> None:
    """Show what a model was trained on."""
    facts = call("info", {"model": model})
    if as_json:
        show_json(facts)
    else:
        show("\n".join([*_lines(facts), f"Rules: {facts['rules']:,}. Corrected texts: {facts['corrections']:,}."]))


def _lines(info: dict[str, Any]) -> Iterator[str]:
    yield f"Trained by Sortal {info['version']}."
    yield from summary(info)
    settings = info["settings"] | info.get("learner", {}) | {"memory": f"{info['settings']['memory'] / 2**30:g}GB"}
    shown = {name: " + ".join(value) if isinstance(value, list) else value for name, value in settings.items()}
    yield "Settings: " + ", ".join(
        f"{name.replace('_', ' ')} {value}" for name, value in shown.items() if value is not None
    )
    if name := info.get("encoder", {}).get("name"):
        yield f"Encoder: {name}"
    for file in info["files"]:
        yield f"  {file['role']}: {file['name']}" + (
            f", {file['bytes']:,} bytes, SHA-256 {file['sha256']}" if file["sha256"] else ""
        )
    if earlier := info.get("learnt_on_from"):
        yield "Learnt on from this model:"
        yield from (f"    {line}" for line in _lines(earlier))


def summary(info: dict[str, Any]) -> Iterator[str]:
    """What a model learnt from, and how it did on held-out rows."""
    yield (
        f"Learnt from {info['rows']:,} labelled rows, {info['catalogue_entries']:,} catalogue entries "
        f"and a taxonomy of {info['nodes']:,} nodes, {info['depth']} deep."
    )
    if info["rows_without_label"]:
        yield f"Left out {info['rows_without_label']:,} rows that have no label."
    if distrusted := info.get("rows_distrusted"):
        yield f"Distrusted {distrusted:,} rows and left them out. `sortal audit` shows which labels seem wrong."
    if adapted := info.get("adapted"):
        yield f"Adapted to {adapted['texts']:,} distinct texts, by its {adapted['sure']:,} sure answers."
    for change, codes in info.get("changes", {}).items():
        if codes:
            yield f"Codes {change}: {len(codes):,} ({', '.join(codes[:10])}{', …' * (len(codes) > 10)})"
    if held := info["held_out"]:
        levels = ", ".join(f"level {level['level']} {level['accuracy']:.1%}" for level in held["levels"])
        yield f"Held-out accuracy, on {held['rows']:,} rows: {levels}."
    if "learnt_on_from" not in info and not (held and held["calibrated"]):
        cause = "The labels were too doubtful" if distrusted else "There were too few labelled rows"
        yield f"{cause} to calibrate on, so confidence follows a standard curve. `sortal evaluate` measures it."
