"""From a generated sheet with titles, sections, stray quotes and footers come the items put in, or a refusal."""

import csv
import random

import numpy as np
import openpyxl
import pytest

from sortal.errors import InputError
from sortal.tables import numbers_of, open_table
from sortal.tables.money import usual_money
from sortal.tables.totals import total_rows

TEXTS = ["leite", "Produto", "luva 7,5", "caneta, azul", 'TUBO 3/4"', 'monitor 24"', '"Bic" azul', '"Bic azul']
TITLES = [["Prefeitura de Exemplo"], ["Objeto:", "Material"], ["Exercício", "2024"], ["Produto"], []]
HEADINGS = {"n": "Item", "text": "Descrição", "amount": "Valor", "note": "Obs"}


def generated(rng, mark):
    """A sheet's rows, and its items as pairs of text and amount."""
    rows, items = rng.sample(TITLES, rng.randint(0, 3)), []
    layout = []
    for section in range(rng.randint(1, 3)):
        if section:
            rows += [[]] * rng.randint(0, 1)
        if not section or rng.random() < 0.15:
            layout = ["text", "amount", *rng.sample(["n", "note"], rng.randint(0, 2))]
            rng.shuffle(layout)
            rows.append([HEADINGS[column] for column in layout])
        elif rng.random() < 0.7:
            rows.append([HEADINGS[column].upper() for column in layout])
        added = [(rng.choice(TEXTS), rng.randint(1, 9999) / 100) for _ in range(rng.randint(1, 4))]
        items += added
        footers = [("Subtotal", sum(amount for _, amount in added))] * rng.randint(0, 1)
        for text, amount in added + footers:
            cells = {"n": str(len(rows)), "text": text, "amount": f"{amount:.2f}".replace(".", mark), "note": ""}
            rows.append([cells[column] for column in layout])
    return rows + [["Impresso em 02/01/2024"]] * rng.randint(0, 1), items


def save(rows, path, form):
    if form == "sheet":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif form == "typed":  # By hand, or by a program that knows nothing of quotes.
        path.write_text("".join(";".join(row) + "\n" for row in rows), encoding="utf-8")
    else:
        with path.open("w", newline="", encoding="cp1252") as file:
            csv.writer(file).writerows(rows)


@pytest.mark.parametrize(("form", "sheets"), [("typed", 300), ("quoted", 150), ("sheet", 60)])
def test_the_items_that_come_out_are_those_put_in(tmp_path, form, sheets):
    read = 0
    for seed in range(sheets):
        rng, path = random.Random(seed), tmp_path / ("a.xlsx" if form == "sheet" else "a.csv")
        rows, items = generated(rng, rng.choice(".,"))
        save(rows, path, form)
        try:
            source = open_table(path, ["text"])
            table, amounts = source.read(), numbers_of(source, source.column("amount"))
        except InputError as error:
            assert ", line " in str(error) or ", row " in str(error), seed
            continue
        (text,) = source.text_columns()
        kept = np.flatnonzero(~total_rows(table, [text]))
        assert list(zip(table[text].take(kept).to_pylist(), amounts[kept], strict=True)) == items, seed
        read += 1
    assert read > sheets * (0.4 if form == "typed" else 0.8)  # Refusing everything would be no success.


@pytest.mark.parametrize(
    "lines",
    [
        "Prefeitura;;\nValor total;;35,00\nDescrição;Qtd;Valor\nLuva;1;15,00\nSeringa;2;20,00",
        "Entidade;Prefeitura\nExercício;2025\n\nDescrição;Valor\nLuva;15,00\nSeringa;20,00",
        "Prefeitura;;02/01/2025;1\nItem;Descrição;Qtd;Valor\n1;Luva;1;15,00\n2;Seringa;2;20,00",
        "Descrição;Qtd;Valor\n;(un);(R$)\nLuva;1;15,00\nSeringa;2;20,00\n;;=======",
        "Descrição;Qtd;V. Unit.;V. Total\nLuva;1;15,00;15,00\nSeringa;2;10,00;20,00",
        "Descrição;Qtd;P. Unit.\nLuva;1;15,00\nSeringa;2;10,00",
        "Descrição;Qtd;Valor;Subtotal\nLuva;1;15,00;15,00\nSeringa;2;10,00;20,00",
        "Descrição;Qtd;Valor;Vl. Total\nLuva;1;15,00;15,00\nSeringa;2;10,00;20,00",
    ],
)
def test_captions_rules_and_short_headings_leave_the_money_as_it_is(tmp_path, lines):
    (tmp_path / "in.csv").write_text(lines, "utf-8")
    money = usual_money(open_table(tmp_path / "in.csv", ["text"])).read()
    assert money[~np.isnan(money)].tolist() == [15, 20]
