"""A tiny shop: its taxonomy, rows to train on and rows to review, and ways to open a review of them."""

import csv
import subprocess
import sys
from contextlib import contextmanager

import pyarrow as pa
from typer.testing import CliRunner

from sortal.api.reviewing import open_review
from sortal.cli import app
from sortal.reviewing import Reply, Reviewer
from sortal.web.review_views import Tab, Views

NODES = [
    ("1", None, "Escritório"),
    ("11", "1", "Papéis"),
    ("12", "1", "Canetas e lápis"),
    ("2", None, "Saúde"),
    ("21", "2", "Luvas"),
    ("22", "2", "Seringas"),
    ("3", None, "Alimentos"),
    ("31", "3", "Café"),
    ("32", "3", "Açúcar"),
]
KNOWN = {
    "11": ["papel sulfite", "papel cartão", "resma papel"],
    "12": ["caneta esferográfica", "lápis grafite", "caneta tinteiro"],
    "21": ["luva nitrílica", "luva látex", "luva cirúrgica"],
    "22": ["seringa descartável", "seringa agulha", "seringa insulina"],
    "31": ["café torrado", "café moído", "café grão"],
    "32": ["açúcar cristal", "açúcar refinado", "açúcar demerara"],
}
FILLERS = ["caixa", "unidade", "pacote", "grande", "pequeno", "comum", "extra", "novo"]
MARKUP = '<img src=x onerror="document.title=1"> luva </script>'
COLUMNS = ("text", "amount", "sortal_code", "sortal_name", "sortal_confidence", "sortal_status", "sortal_guess")
CODED = [
    *[("Marcador azul 2 mm", 1, "", "Canetas e lápis", 0.4, "unsure", "12")] * 5,
    *[("MARCADOR AZUL, 2 MM", 1, "", "Canetas e lápis", 0.4, "unsure", "12")] * 2,
    *[("azul marcador 5 mm", 1, "", "Canetas e lápis", 0.4, "unsure", "12")] * 3,
    *[("adoçante líquido", 2, "3", "Alimentos", 0.7, "coarse", "32")] * 6,
    *[("marcador permanente", 1, "", "Papéis", 0.3, "unsure", "11")] * 3,
    ("luva de papel", 900, "21", "Luvas", 0.6, "coded", "21"),
    (MARKUP, 1, "21", "Luvas", 0.8, "coded", "21"),
    *[("café torrado", 3, "31", "Café", 0.99, "coded", "31")] * 4,
]
AUDIT_COLUMNS = ("text", "label", "sortal_verdict", "sortal_wrong", "sortal_suggestion", "sortal_suggestion_name")
AUDITED = [
    *[("luva látex", "31", "replace", 0.95, "21", "Luvas", 0.97, "21")] * 2,
    *[("luva látex", "21", "ok", 0.01, "", "", "", "21")] * 5,
    ("papel de café", "31", "suspect", 0.6, "11", "Papéis", 0.55, "31"),
]
# A pair of classes with one exception, a buyer's bad batch, and rows that are in order.
SET_COLUMNS = ("text", "label", "buyer", *AUDIT_COLUMNS[2:], "sortal_label", "sortal_batch", "sortal_reason")
LIKELIER = "the suggested class fits the text better"
IN_SETS = [
    *[(f"luva {word}", "31", "north", "suspect", 0.8, "21", "Luvas", "31", "", LIKELIER) for word in FILLERS],
    *[("café luva", "31", "north", "suspect", 0.6, "21", "Luvas", "31", "", LIKELIER)] * 40,
    ("luva cirúrgica", "31", "north", "replace", 0.95, "21", "Luvas", "21", "", ""),
    *[
        (f"{KNOWN[code][0]} novo", "11", "south", "suspect", 0.7, code, "", "11", "south / 11", "")
        for code in ("12", "22", "32")
    ],
    ("zzz", "11", "south", "suspect", 0.7, "", "", "11", "south / 11", ""),
    ("café moído", "32", "east", "replace", 0.95, "31", "Café", "31", "", ""),
    ("luva caixa", "21", "east", "ok", 0.01, "21", "Luvas", "21", "", ""),
    ("café torrado", "31", "east", "ok", 0.01, "31", "Café", "31", "", ""),
]


def write(path, columns, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([columns, *rows])
    return path


def read(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def sortal(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def exported(path, what):
    output = path.with_name(f"{what}.csv")
    sortal("export", path, f"--{what}", output)
    return read(output)


opened = open_review


def shows(review, **tab):
    return Views(review).screen(Tab(**tab))


def about(review):
    return Views(review).about()


def card(review, **view):
    return shows(review, **view)["card"]


def text(shown):
    return "".join(piece for piece, _ in shown["pieces"])


def decide(review, code, shown=None, reviewer="first"):
    shown = shown or card(review)
    reply = Reply(review.card(shown["id"])._replace(version=shown["version"]), code and review.codebook.tree.node(code))
    return Views(review).history.decision(review.decide(reply, Reviewer(reviewer)), "en")


def card_with(review, text, label=None):
    return card(review, card=int(review.table.find(pa.array([text]), pa.array([label], pa.string()))[0]))


@contextmanager
def serving(*arguments):
    """The real command, as a process, and its address."""
    line = [sys.executable, "-m", "sortal", "review", "--port", "0", "--language", "en", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            yield process, address
        finally:
            process.kill()
