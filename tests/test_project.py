"""The docs and the layout stay true."""

import ast
import inspect
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import typer

import sortal
from sortal.cli import app
from sortal.errors import with_flags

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


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "collect"])
def test_every_command_is_a_function_that_takes_its_options(name):
    of_the_terminal = {"query", "into", "replace", "as_json", "json", "fail_above", "browser", "texts"}
    options = {parameter.name for parameter in COMMANDS[name].params} - of_the_terminal
    options -= {"threads"} if name == "sample" else set()  # There it limits only Arrow, for the whole process.
    assert options <= set(inspect.signature(getattr(sortal, name)).parameters)


def test_a_model_shows_only_its_documented_names(shop_model):
    names = {name for name in dir(shop_model) if not name.startswith("_")}
    assert names == {"ask", "classify", "evaluate", "with_rules", "save", "info", "taxonomy"}


def test_a_message_names_the_keyword_in_python_and_the_flag_in_the_command(shop_model):
    with pytest.raises(sortal.InputError, match="`min_confidence=`") as raised:
        shop_model.classify(["pen"], min_confidence=80)
    assert with_flags(str(raised.value)).startswith("--min-confidence is a probability")
    assert with_flags('`base=`, `exact=True`, `awards=False`, `encoding="cp850"`') == (
        "--from, --exact, --no-awards, --encoding cp850"
    )


def test_no_class_name_is_used_twice():
    """The scikit-learn estimator is the one public class that shares its name with an inner one."""
    sources = (file.read_text(encoding="utf-8") for file in (ROOT / "src/sortal").rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"^class ([A-Z]\w*)", source, re.M))
    assert [name for name, count in names.items() if count > 1] == ["Classifier"]
