"""Cells as texts, codes and numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sortal.errors import InputError
from sortal.tables import codes_of, fold, numbers_of, open_table, texts_of, with_columns, write_table

NAN = float("nan")


def test_texts_of_any_type_are_valid_and_never_null():
    table = pa.table({"a": [b"p\xffn", None], "b": [7.0, NAN], "c": pa.array(["x", None]).dictionary_encode()})
    texts = texts_of(table, ["a", "b", "c"])
    assert (texts.type, texts.to_pylist()) == (pa.large_string(), ["p\ufffdn 7 x", ""])


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        (
            [" 0101\xa0", "", None, "NA", "'-9", "1704.90", "pa\u0303o"],
            ["0101", None, None, "NA", "-9", "1704.90", "pão"],
        ),
        ([101.0, NAN, 170490200000.0, 1.5], ["101", None, "170490200000", "1.5"]),
        ([101, None], ["101", None]),
        ([None], [None]),
    ],
)
def test_codes(cells, codes):
    assert codes_of(pa.array(cells)).to_pylist() == codes


def test_new_columns_replace_earlier_ones():
    batch = pa.record_batch({"sortal_code": ["old"], "text": ["pen"]})
    assert with_columns(batch, {"sortal_code": pa.array(["new"])}).to_pylist() == [
        {"text": "pen", "sortal_code": "new"}
    ]


def test_fold():
    assert fold(" AÇÚCAR ") == fold("ac\u0327u\u0301car") == "acucar"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.299,99", "1.000", "", None], [1299.99, 1000, NAN, NAN]),
        (["1,299.99", "1,000", "n/a"], [1299.99, 1000, NAN]),
        (["R$ 1.299,99", "-R$\xa05,00", "(2,5)", "3,5-", "R$ -"], [1299.99, -5, -2.5, -3.5, NAN]),
        (["1 234 567,5", "1,5E+03", "+2"], [1234567.5, 1500, 2]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0.125", "1.234"], [0.125, 1.234]),
        ([3, None], [3, NAN]),
        ([], []),
    ],
)
def test_numbers(cells, values):
    np.testing.assert_array_equal(numbers_of(open_table(pa.table({"n": cells})), "n"), values)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5", "1.234"], "line 3: '1.234' in the column 'valor' may have a decimal mark or a thousands mark"),
        (["1,5", "2.5", "3,5"], "line 3: '2.5' .* another decimal mark"),
        (["5", "about 6"], "line 3: 'about 6' .* is not a number"),
    ],
)
def test_doubtful_numbers_name_their_line(tmp_path, cells, cause):
    (tmp_path / "a.csv").write_text("text;valor\n" + "".join(f"pen;{cell}\n" for cell in cells))
    with pytest.raises(InputError, match=cause):
        numbers_of(open_table(tmp_path / "a.csv"), "valor")


def test_each_file_has_its_own_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text("text;valor\npen;1,5\nink;2\nTotal geral;3,5\n")
    (tmp_path / "b.csv").write_text("text,valor\npen,1.5\nink,2\nglue,3.5\n")
    np.testing.assert_array_equal(numbers_of(open_table(tmp_path), "valor"), [1.5, 2, 3.5, 1.5, 2, 3.5])


@pytest.mark.parametrize(
    ("content", "quantities"),
    [
        ("text;qtd;valor unitário\npen;12;8,90\npill;10.000;0,14\n", [12, 10000]),
        ("text;qtd;valor unitário\npen;12;8.90\npill;10.000;0.14\n", [12, 10]),
        ("item;text;qtd;peso\n1.1;pen;1.500;0,5\n", [1500]),
        ("text;qtd\npen;2\nink;Total:\n", [2, NAN]),
    ],
)
def test_any_column_may_show_the_files_decimal_mark(tmp_path, content, quantities):
    (tmp_path / "a.csv").write_text(content, encoding="utf-8")
    np.testing.assert_array_equal(numbers_of(open_table(tmp_path / "a.csv"), "qtd"), quantities)


def test_codes_and_confidences_do_not_show_the_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text("item;ncm;qtd;sortal_confidence\n1.1;1704.90;1.500;0,912345\n")
    with pytest.raises(InputError, match="may have a decimal mark or a thousands mark"):
        numbers_of(open_table(tmp_path / "a.csv"), "qtd")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
@pytest.mark.parametrize("names", ["br.csv float.parquet", "float.parquet br.csv", "br.csv us.csv", "us.csv br.csv"])
def test_joined_files_keep_their_numbers_when_written_and_read_again(tmp_path, names, suffix):
    amounts = {"br.csv": [1500, 2.5], "us.csv": [1200, 3.25], "float.parquet": [1.125]}
    (tmp_path / "br.csv").write_text("text;amount;ncm\nmilk;1.500;0401.10\ngloves;2,50;4015.19\n")
    (tmp_path / "us.csv").write_text('text,amount,ncm\nink,"1,200",3215.11\npen,3.25,9608.10\n')
    pq.write_table(pa.table({"text": ["tea"], "amount": [1.125], "ncm": ["0902.10"]}), tmp_path / "float.parquet")
    source = open_table([tmp_path / name for name in names.split()])
    write_table(source.read(), tmp_path / f"out{suffix}", source)
    again = open_table(tmp_path / f"out{suffix}")
    expected = [amount for name in names.split() for amount in amounts[name]]
    assert numbers_of(source, "amount").tolist() == numbers_of(again, "amount").tolist() == expected
    assert all(code[4] == "." for code in again.read()["ncm"].to_pylist())
