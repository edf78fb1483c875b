"""A real `sortal serve` process on loopback, with a model trained on the spot."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx
import pyarrow as pa
import pytest
from fastapi import HTTPException

import sortal
from sortal.api.model import classifier_of
from sortal.tables import write_table
from sortal.web.serve_answers import Service

TOKEN = "a-token-for-this-test"
MARKUP = '<img src=x onerror="alert(1)"> "tape"\\\n'
NODES = [
    ("F", None, "Food"),
    ("F1", "F", "Açúcar"),
    ("F2", "F", "Coffee"),
    ("S", None, "Stationery"),
    ("S1", "S", "Pens"),
    ("S2", "S", MARKUP + "rolls"),
]
WORDS = {"F1": "sugar cane refined", "F2": "coffee roasted beans", "S1": "pen ballpoint ink", "S2": "tape sticky roll"}
TEXTS = ["refined sugar", "sticky tape", "", None, "zzz", "pen coffee", "sugar beans", "AÇÚCAR\n\x00 咖啡 😀"]
RULES = [{"keyword": "zzz", "code": "S1", "name": "sleepy"}, {"keyword": "pen coffee", "code": "F", "action": "limit"}]


def labelled(rows, seed):
    chance = random.Random(seed)
    labels = chance.choices(list(WORDS), k=rows)
    texts = [" ".join([*chance.sample(WORDS[label].split(), 2), f"lot{chance.randrange(999)}"]) for label in labels]
    return pa.table({"text": texts, "label": labels})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    tree = sortal.Taxonomy.from_rows(*map(list, zip(*NODES, strict=True)))
    sortal.train(labelled(300, 0), taxonomy=tree).save(folder / "tiny.sortal")
    write_table(labelled(400, 1), folder / "checked.csv")
    write_table(labelled(20, 2), folder / "catalogue.csv")
    return folder


@contextmanager
def serving(folder, *options):
    line = [sys.executable, "-m", "sortal", "serve", "-m", folder / "tiny.sortal", "--port", "0", *options]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=folder) as process:
        try:
            address = urlsplit(process.stdout.readline().strip())
            assert address.netloc, "the server did not start"
            with httpx.Client(base_url=f"http://{address.netloc}", trust_env=False, timeout=60) as client:
                yield client
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def client(folder):
    with serving(folder, "--checked", "checked.csv", "--max-texts", "20000", "--max-megabytes", "1") as client:
        yield client


def classified(folder, texts, **options):
    table = sortal.load(folder / "tiny.sortal").classify(pa.table({"text": pa.array(texts, pa.string())}), **options)
    return table.drop_columns("text").to_pylist()


@pytest.mark.parametrize("copies", [0, 1, 40])
@pytest.mark.parametrize(
    "options",
    [{}, {"level": 1}, {"min_confidence": 0}, {"min_confidence": 0.95}, {"top": 3, "explain": True}, {"rules": RULES}],
)
def test_answers_are_those_of_classify(client, folder, options, copies):
    reply = client.post("/classify", json={"texts": TEXTS * copies, **options}).json()
    assert reply == {"model": "tiny.sortal", "results": classified(folder, TEXTS * copies, **options)}


def test_batches_sent_at_once_keep_their_own_order(client, folder):
    batches = [labelled(9000, seed)["text"].to_pylist() for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda texts: client.post("/classify", json={"texts": texts}).json(), batches))
    assert [reply["results"] for reply in replies] == [classified(folder, texts) for texts in batches]


def test_a_precision_is_promised_as_by_classify(client, folder):
    results = client.post("/classify", json={"texts": TEXTS, "precision": 0.9}).json()["results"]
    assert results == classified(folder, TEXTS, precision=0.9, checked=folder / "checked.csv")
    assert results[0]["sortal_code"] == "F1"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "Invalid JSON"),
        ('{"texts": ["a"', "Invalid JSON"),
        (b'{"texts": ["\xe7"]}', "Invalid JSON"),
        ('{"texts": ["\\ud800"]}', "Invalid JSON"),
        ('["a"]', "should be an object"),
        ('{"text": "a"}', "texts: Field required"),
        ('{"texts": "a"}', "texts: Input should be a valid array"),
        ('{"texts": ["a", 5]}', "texts[1]: Input should be a valid string"),
        ('{"texts": [], "min-confidence": 1}', "min-confidence: No such option"),
        ('{"texts": [], "min_confidence": 80}', "min_confidence: Input should be less than or equal to 1"),
        ('{"texts": [], "min_confidence": NaN}', "min_confidence"),
        ('{"texts": [], "level": 0}', "level"),
        ('{"texts": [], "top": 51}', "top"),
        ('{"texts": [], "precision": 0.9, "min_confidence": 0.5}', "not both"),
        ('{"texts": [], "precision": 0.9999}', "too small"),
        ('{"texts": [], "rules": "checked.csv"}', "rules: Input should be a valid array"),
        ('{"texts": [], "rules": [{"keyword": "a", "code": "Z9"}]}', "no code 'Z9'"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, body, cause):
    reply = client.post("/classify", content=body)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


def test_too_many_texts_or_answers_are_refused(client):
    for body, most in (({"texts": [""] * 20_001}, "20,000"), ({"texts": [""] * 401, "top": 50}, "400")):
        reply = client.post("/classify", json=body)
        assert reply.status_code == 413
        assert f"may hold {most} texts" in reply.json()["detail"]


def test_too_many_bytes_are_refused_before_they_are_sent(client):
    with closing(HTTPConnection("127.0.0.1", client.base_url.port, timeout=30)) as connection:
        connection.request("POST", "/classify", headers={"Content-Length": str(2 << 20)})
        assert connection.getresponse().status == 413
    assert client.post("/classify", content=iter([b" " * (1 << 20), b"{}"])).status_code == 413


@pytest.mark.parametrize("header", ["Host", "Origin"])
def test_foreign_pages_are_refused(client, header):
    value = "other.example" if header == "Host" else "http://other.example"
    assert client.post("/classify", json={"texts": []}, headers={header: value}).status_code == 403


def test_search_and_health(client):
    sugar = {"code": "F1", "name": "Açúcar", "level": 2, "leaf": True, "path": [{"code": "F", "name": "Food"}]}
    assert client.get("/taxonomy/search", params={"q": "acuc"}).json() == {"results": [sugar]}
    assert client.get("/taxonomy/search", params={"q": "a", "limit": 0}).json()["detail"].startswith("limit: ")
    assert client.get("/taxonomy/search").status_code == 422
    health = client.get("/health").json()
    assert (health["status"], health["model"], health["nodes"], health["max_texts"]) == ("ok", "tiny.sortal", 6, 20_000)


def test_a_server_with_a_token_and_a_catalogue_but_no_sample(folder):
    with serving(folder, "--token", TOKEN, "--catalogue", "catalogue.csv") as client:
        assert client.get("/health").status_code == 401
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        results = client.post("/classify", json={"texts": TEXTS}).json()["results"]
        assert results == classified(folder, TEXTS, catalogue=folder / "catalogue.csv")
        assert "checked sample" in client.post("/classify", json={"texts": [], "precision": 0.9}).json()["detail"]


def test_the_page_tries_calls_and_users_text_stays_text(client, visit):
    tab = visit(str(client.base_url))
    tab.click("form button")
    tab.wait_for("pre", '"sortal_code_2"')
    tab.click("input[name=q]")
    tab.press(*"rolls", "Enter")
    tab.wait_for("pre", "<img src=x")
    assert tab.texts("h2") == ["POST/classify", "GET/taxonomy/search", "GET/health"]
    assert "min_confidence" in tab.text("table") and not tab.texts("img") and tab.clipped() == []


def test_the_page_waits_for_a_slow_answer_and_shows_only_the_latest(client, visit):
    tab = visit(str(client.base_url))
    tab.click("form button")
    tab.wait_for("output", "200 OK")
    tab.js("""() => {
        const real = fetch;
        window.held = [];
        window.fetch = (...call) => real(...call).then((answer) => new Promise((go) => held.push(() => go(answer))));
    }""")
    tab.click("form button")
    assert (tab.text("output"), tab.text("pre")) == ("Waiting for the server…", "")
    tab.wait("() => held.length === 1")
    tab.js("() => { document.querySelector('textarea').value = '{}'; }")
    tab.click("form button")
    tab.wait("() => held.length === 2")
    tab.js("() => held[1]()")
    tab.wait_for("output", "422")
    tab.js("() => { held[0](); setTimeout(() => { window.settled = true; }, 200); }")
    tab.wait("() => window.settled")
    assert tab.text("output").startswith("422")


@pytest.fixture(scope="module")
def guarded(folder):
    """A server in Portuguese, with a token and a rule."""
    write_table(pa.Table.from_pylist(RULES[:1]), folder / "server-rules.csv")
    with serving(folder, "--token", TOKEN, "--language", "pt", "--rules", "server-rules.csv") as client:
        yield client


def test_the_page_asks_for_the_token_and_speaks_the_servers_language(guarded, visit):
    address = str(guarded.base_url.join("/docs"))
    assert visit(address).text("h1") == "A token is needed"
    assert "exige seu token" in guarded.get("/health", headers={"accept-language": "pt-BR,en"}).json()["detail"]
    tab = visit(f"{address}?token={TOKEN}")
    tab.wait_for("form button", "Enviar")
    english = guarded.get("/openapi.json", headers={"authorization": f"Bearer {TOKEN}"}).text
    shown = tab.js("() => [...document.querySelectorAll('section > p, td:last-child')].map((one) => one.textContent)")
    assert len(shown) > 30 and [text for text in shown if text and text in english] == []

    tab.js("""() => { document.querySelector("textarea").value = '{"texts": ["zzz"]}'; }""")
    tab.click("form button")
    tab.wait_for("pre", "sleepy")
    tab.js("""() => { document.querySelector("textarea").value = '{"texts": ["zzz"], "rules": []}'; }""")
    tab.click("form button")
    tab.wait_for("pre", '"sortal_status": "unknown"')


@pytest.mark.slow
def test_a_model_with_an_encoder_answers_as_classify_does(tmp_path):
    pytest.importorskip("sentence_transformers")
    texts, labels = ["apples", "pears", "boots", "sandals"], ["food", "food", "wear", "wear"]
    sortal.train(texts, labels, encoder="sentence-transformers/all-MiniLM-L6-v2").save(tmp_path / "tiny.sortal")
    asked = ["ripe fruit", "shoes"]  # No word of these was trained on.
    with serving(tmp_path) as client:
        results = client.post("/classify", json={"texts": asked}).json()["results"]
    assert [result["sortal_guess"] for result in results] == ["food", "wear"]
    assert results == classified(tmp_path, asked)


def test_refusals_are_in_the_servers_language(shop_model):
    service = Service(classifier_of(shop_model), "pt", max_texts=1, max_bytes=1000)
    with pytest.raises(sortal.InputError, match=r"texts\[0\]: O valor deve ser um texto\. top: .* igual a 1\. O corpo"):
        service.read(b'{"texts": [5], "top": 0}')
    with pytest.raises(HTTPException, match="pode ter 1 texto"):
        service.read(b'{"texts": ["a", "b"]}')
