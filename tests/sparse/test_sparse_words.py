import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sortal.core import KeyTable, duplicate_keys, exact_keys, folding_table, split_words
from sortal.core.tokeniser import MOST_WORDS, spellings

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def words_of(texts, most=MOST_WORDS):
    words = split_words(pa.array(texts) if isinstance(texts, list) else texts, folding_table(), most)
    ends = words.letter_starts
    spelt = ["".join(map(chr, words.letters[ends[i] : ends[i + 1]])) for i in range(len(words.hashes))]
    return [spelt[first:end] for first, end in zip(words.row_starts, words.row_starts[1:], strict=False)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('TUBO 3/4" PVC', ["tubo", "3", "4", "pvc"]),
        ("Ônibus ESCOLAR, fixação", ["onibus", "escolar", "fixacao"]),
        (unicodedata.normalize("NFD", "FIXAÇÃO"), ["fixacao"]),
        ("pa\xadpel\xa0A4\x00x", ["papel", "a4", "x"]),
        ("Крем-Пудра", ["крем", "пудра"]),
        ("USB电缆2m", ["usb", "电", "缆", "2m"]),
        ("ＡＢＣ🙂def", ["abc", "def"]),
        (" ... ", []),
    ],
)
def test_words_are_folded(text, words):
    assert words_of([text]) == words_of(text) == [words]


@seeded
@given(st.lists(st.text(max_size=60), min_size=1, max_size=6))
def test_a_text_splits_the_same_alone_in_a_batch_and_in_a_slice(texts):
    together = words_of(texts)
    assert together == [words_of(text)[0] for text in texts]
    for kind in (pa.string(), pa.large_string(), pa.string_view()):
        assert together[1:] == words_of(pa.array(["x"] * 20 + texts, kind)[21:])


@seeded
@given(st.text(max_size=30))
def test_typed_words_line_up_with_split_words(text):
    assert [words_of(word)[0] for word in spellings(text, folding_table())] == [[word] for word in words_of(text)[0]]


@seeded
@given(st.text("abcçãéõü ÁÇ-.1", max_size=40))
def test_case_and_decomposed_accents_change_nothing(text):
    assert words_of([text]) == words_of([unicodedata.normalize("NFD", text.upper())])


@seeded
@given(st.binary(max_size=40))
def test_broken_utf8_stays_inside_its_own_row(data):
    texts = pa.array([data, b"chair"], pa.large_binary()).view(pa.large_string())
    assert words_of(texts)[1] == ["chair"]


@pytest.mark.parametrize("word", ["a ", "电"])
def test_only_the_first_words_are_read(word):
    assert [len(row) for row in words_of([word * 500, word * 3])] == [MOST_WORDS, 3]


def test_duplicates_ignore_order_and_numbers_but_exact_keys_do_not():
    words = split_words(pa.array(["Blue pen 1", "pen, BLUE 2", "blue PEN: 1", "red pen 1"]), folding_table())
    assert np.unique(duplicate_keys(words), return_inverse=True)[1].tolist() in ([0, 0, 0, 1], [1, 1, 1, 0])
    exact = exact_keys(words)
    assert exact[0] == exact[2]
    assert len(set(exact)) == 3


def test_a_key_table_numbers_keys_as_they_come_and_stops_at_its_limit():
    keys, table = np.random.default_rng(0).integers(1 << 62, size=50_000).astype(np.uint64), KeyTable()
    for part in np.array_split(keys, 20):
        table.add(np.repeat(part, 2), limit=40_000)
    assert table.find(keys).tolist() == [*range(40_000), *[-1] * 10_000]
    assert table.is_sound()
