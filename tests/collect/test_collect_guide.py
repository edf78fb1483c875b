import shlex
from pathlib import Path

from typer.testing import CliRunner

from sortal.cli import app
from sortal.tables import open_table

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "town-guide.md"


def test_the_guide_classifies_a_towns_purchases(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = [block.partition("```")[0].splitlines() for block in GUIDE.read_text("utf-8").split("```sh\n")[1:]]
    assert len(blocks[0]) == 6
    for command in blocks[0]:
        arguments = shlex.split(command.replace("3506003", "3599901"))[1:]
        if arguments[0] == "collect":
            arguments += ["--base-url", server.url]
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert open_table("town.xlsx").read()["sortal_guess"].to_pylist() == ["M8920"] * 18
