import pytest
from browsers import browser, visit  # noqa: F401
from review_world import AUDIT_COLUMNS, AUDITED, CODED, COLUMNS, FILLERS, IN_SETS, KNOWN, NODES, SET_COLUMNS, write

import sortal


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The path of a tiny model."""
    rows = [(f"{text} {filler}", code) for code, texts in KNOWN.items() for text in texts for filler in FILLERS]
    path = tmp_path_factory.mktemp("shop") / "shop.sortal"
    texts, labels = zip(*rows, strict=True)
    tree = sortal.Taxonomy.from_rows(*map(list, zip(*NODES, strict=True)))
    sortal.train(list(texts), list(labels), taxonomy=tree, threads=1).save(path)
    return path


@pytest.fixture
def coded(tmp_path):
    return write(tmp_path / "coded.csv", COLUMNS, CODED)


@pytest.fixture
def audited(tmp_path):
    return write(tmp_path / "audited.csv", (*AUDIT_COLUMNS, "sortal_suggestion_confidence", "sortal_label"), AUDITED)


@pytest.fixture
def in_sets(tmp_path):
    return write(tmp_path / "sets.csv", SET_COLUMNS, IN_SETS)


@pytest.fixture
def sampled(tmp_path):
    """Thirty near-equal texts, the first of them twice."""
    rows = [(f"luva {size}", "21", "Luvas", 0.9, "coded", "21", size + 1, size + 1.5, "") for size in [0, *range(30)]]
    columns = ("text", *COLUMNS[2:], "sortal_row", "sortal_weight", "sortal_checked")
    return write(tmp_path / "sampled.csv", columns, rows)
