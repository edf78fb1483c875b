import pyarrow as pa
import pytest
from stand_in import serving

import sortal

ROWS = [
    *[("Zorblat", 1.0)] * 9,
    *[("quixen", 2.0)] * 5,
    *[("fruitish", 1.0)] * 3,
    *[("haircut", 1.0)] * 2,
    ("wumpus", 900.0),
    *[("copy paper white box", 1.0)] * 2,
    ("", 1.0),
]


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in ("SORTAL_LLM_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with serving() as stand_in:
        yield stand_in


@pytest.fixture
def coded(tmp_path, shop_model):
    """An output of classify, with five texts that the model does not know."""
    texts, paid = zip(*ROWS, strict=True)
    rows = pa.table({"text": texts, "paid": paid, "buyer": ["Private Buyer"] * len(texts)})
    shop_model.classify(rows, output=tmp_path / "coded.csv")
    return tmp_path / "coded.csv"


@pytest.fixture
def consult(coded, shop_model, server):
    """Runs consult on `coded` against the stand-in, and gives a row for each text."""

    def run(**options):
        table = sortal.consult(coded, shop_model, **{"llm": "stand-in", "url": server.url} | options)
        return {row["text"]: row for row in table.to_pylist()}

    return run
