"""The docs and the layout stay true."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from sortal.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
LAYERS = [
    {"cli"},
    {"web", "integrations"},
    {"api"},
    {"reporting", "baselines"},
    {"consulting", "pricing"},
    {"auditing", "reviewing", "crosswalks"},
    {"clustering", "evaluation", "matching"},
    {"model"},
    {"scorers", "collecting"},
    {"taxonomy"},
    {"tables", "core"},
    {"messages"},
    {"errors"},
]
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def command_lines(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("sortal ")]


@pytest.fixture
def workplace(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_is_in_the_readme(name):
    assert COMMANDS[name].help
    assert f"`sortal {name}`" in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_options_and_links_exist(page):
    for name, *words in command_lines(page):
        command = COMMANDS[name].commands[words[0]] if name == "collect" else COMMANDS[name]
        known = {option for parameter in command.params for option in parameter.opts + parameter.secondary_opts}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known | {"--help"}
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("page", ["README.md", "README.pt.md", "docs/classifying.md"])
def test_the_first_steps_run_as_written(page, workplace):
    lines = [line for line in command_lines(ROOT / page) if line[0] not in ("review", "serve")]
    assert lines
    for line in lines:
        done = subprocess.run([sys.executable, "-m", "sortal", *line], cwd=workplace, capture_output=True, text=True)
        assert done.returncode == 0, (line, done.stderr)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, workplace, monkeypatch):
    monkeypatch.chdir(workplace)
    scope = {}
    exec("".join(blocks(ROOT / page, "python")), scope)
    assert "sortal" in scope


def test_imports_point_down_the_layout():
    depth = {folder: number for number, layer in enumerate(LAYERS) for folder in layer}
    for file in (ROOT / "src/sortal").glob("*/**/*.py"):
        own = file.relative_to(ROOT / "src/sortal").parts[0]
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sortal."):
                other = node.module.split(".")[1]
                assert other == own or depth[other] > depth[own], f"{file} imports {node.module}"
