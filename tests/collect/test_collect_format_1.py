"""Progress that Sortal 0.1.0 saved resumes whole.

`format-1.zip` holds the folders that version left when the stand-in server failed it part way through each collection.
They record the address of their service, so the stand-in is reached as the proxy for an address that never resolves.
"""

import zipfile
from pathlib import Path

import pytest
from test_collect_federal import publish

MIRROR = {"base_url": "http://mirror.invalid"}


@pytest.mark.parametrize(
    ("name", "source", "arguments", "saved"),
    [
        ("pncp", "pncp", {}, r"publicacao.*Contratacao=(8|15)&|2025/[12]/itens"),
        ("federal", "federal", {}, "2_consultarItens.*pagina=[12]&"),
        ("yearly", "federal", {"source": "yearly"}, "COMPRA-2025"),
        ("catmat", "catmat", {}, "Grupo|Classe|Pdm|ItemMaterial.*pagina=1&"),
    ],
)
def test_saved_progress_is_used_and_gives_every_row(server, fetch, monkeypatch, name, source, arguments, saved):
    monkeypatch.setenv("http_proxy", server.url)
    publish(server)
    server.largest = 7
    expected = fetch(source, MIRROR, **arguments)
    assert server.asked(saved)
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as stored:
        stored.extractall(fetch.output.parent)
    (fetch.output.parent / name).rename(fetch.state)
    server.requests.clear()
    assert fetch(source, MIRROR, **arguments) == expected
    assert not server.asked(saved) and not fetch.state.exists()
    assert ("An earlier Sortal" in str(fetch.result.warnings)) == (name != "catmat")
    if name == "yearly":
        assert [request.headers["Range"] for request in server.asked("_ITEM-")] == ["bytes=900-"]
