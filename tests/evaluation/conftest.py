import pytest
from browsers import browser, visit  # noqa: F401 - fixtures
from evaluation_shop import TREE, purchases
from typer.testing import CliRunner

import sortal
from sortal.cli import app


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.sortal"
    sortal.train(purchases(4000, 1), taxonomy=TREE).save(path)
    return sortal.load(path)


@pytest.fixture(scope="session")
def bought():
    return purchases(6000, 2)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in an empty folder. Bad input raises InputError."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result

    return run
