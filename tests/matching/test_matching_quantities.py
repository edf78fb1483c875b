"""Quantities are read as quantities, however they are written."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sortal.matching.spelling import WordCorrector
from sortal.matching.tokens import read_token, split_tokens


def read(text):
    tokens = split_tokens(pa.array([text]))
    found = (quantity for token in tokens.ids for quantity in read_token(tokens.distinct[token]).quantities)
    return [(quantity.dimension, pytest.approx(quantity.value)) for quantity in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,5 g", [("mass", 0.5)]),
        ("DOSAGEM:500MG", [("mass", 0.5)]),
        ("diazepam10mg", [("mass", 0.01)]),
        ("3,125 mg", [("mass", 0.003125)]),
        ("1,500 kg", [("mass", 1500)]),
        ("1.000 ML", [("volume", 1000)]),
        ("1,000 ml", [("volume", 1000)]),
        ("250 mg / 5 ml", [("concentration", 0.05)]),
        ("0,9 %", [("concentration", 0.009)]),
        ("5.000 UI/0,25 ML", [("activity/volume", 20_000)]),
        ("50/12,5 mg", [("mass", 0.05), ("mass", 0.0125)]),
        ("50 mg/12,5 mg", [("mass", 0.05), ("mass", 0.0125)]),
        ("45 MG + 5 MG/ML", [("concentration", 0.045), ("concentration", 0.005)]),
        ("10CMX4,5M", [("length", 100), ("length", 4500)]),
        ("30 x 40 cm", [("length", 300), ("length", 400)]),
        ('1 1/4"', [("length", 31.75)]),
        ("12x500ml", [("count", 12), ("volume", 500)]),
        ("CX C/ 100", [("count", 100)]),
        ("pack of 6", [("count", 6)]),
        ("nº 12", [("size", 12)]),
        ("tamanho: M", [("letter size", 2)]),
        ("молоко 900 мл", [("volume", 900)]),
        ("牛奶250ml", [("volume", 250)]),
        ("5 lâminas", [("", 5)]),
        ("kx-tg8232b", [("series kxtg", 8232)]),
        ("010-10823-01", []),
        ("equipo_x000D_ soro", []),
    ],
)
def test_quantities(text, expected):
    assert read(text) == expected


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*'0019.,/x+-% "²٣\x01\x02º', "mg", "ml", "cx ", "c/", "nº", "a", "9" * 30]), max_size=14)
)
def test_any_text_can_be_read(pieces):
    assert all(value.expected >= 0 for _, value in read("".join(pieces)))


def test_misspelt_and_shortened_words_are_corrected_but_other_words_are_not():
    speller = WordCorrector(["paracetamol", "prednison", "parafus"])
    assert {speller.corrected(word) for word in ("paracetamool", "baracetamol", "paracetmaol", "paracet")} == {
        "paracetamol"
    }
    assert speller.corrected("prednisolon") == "prednisolon"
