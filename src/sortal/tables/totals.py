"""Recognises the rows of a sheet that are not items, by their words: totals, subtotals and footers.

The words are Portuguese or English, and must make up the whole cell, so "Total geral" is a total and "Total station"
is an item. Rows that only their amounts give away are found in `subtotals.py`.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.tables.cells import decoded, filled, is_text, strings_of, texts_of, whole
from sortal.tables.names import fold

Mask = NDArray[np.bool_]

# The patterns apply to a cell's words: in lower case, without accents, with one space for any punctuation.
_MONTHS = (
    "jan|janeiro|january|fev|feb|fevereiro|february|mar|marco|march|abr|apr|abril|april|maio?|may|jun|junho|june|jul|"
    "julho|july|ago|aug|agosto|august|set|sept?|setembro|september|out|oct|outubro|october|nov|novembro|november|"
    "dez|dec|dezembro|december"
)
# What may follow "total" in a total. Any other word, as in "total station", makes it an item.
_QUALIFIER = (
    rf"(?:\d+[oa]?|[ivx]+|[a-z]|q[1-4]|{_MONTHS}|geral|gerais|global|final|parcial|acumulad[oa]|anual|mensal|liquido|"
    "bruto|estimado|homologado|adjudicado|contratado|orcado|previsto|empenhado|liquidado|pago|pagar|gasto|devido|"
    "com|sem|em|no|na|por|bdi|icms|ipi|iss|impostos?|descontos?|frete|reais|brl|usd|eur|gbp|us|"
    "lotes?|grupos?|item|itens|etapa|pagina|folha|mes|ano|periodo|trimestre|semestre|orcamento|proposta|pedido|nota|"
    "nf|compras?|despesas?|servicos|produtos|materiais|transportar|transportado|"
    "credor|fornecedor|empenhos?|orgao|secretaria|unidade|setor|dotacao|conta|contrato|dia|obra|registros|"
    "supplier|vendor|department|account|contract|day|week|records|rows|"
    "general|overall|amount|value|costs?|price|due|paid|payable|spent|spend|spending|expenses?|expenditures?|purchases|"
    "net|gross|estimated|awarded|before|after|with|without|incl|including|excl|excluding|tax|taxes|vat|to|date|pay|"
    "this|all|items|lots?|group|section|page|month|year|quarter|period|order|invoice|budget|carried|brought|forward)"
)
_BEFORE = (
    "valor|vlr?|preco|custo|soma|quantidade|qtde?|grand|sum|net|gross|overall|running|page|section|group|order|invoice|"
    "monthly|annual|estimated"
)
_TOTAL = re.compile(
    rf"(?:\d+ )*(?:(?:{_BEFORE}) )?(?:(?:sub ?)?tota(?:l|is|ls)|totalizacao|valor global)"
    rf"(?: {_QUALIFIER})*(?: (?:d[aeo]s?|dest[ae]|para|of|for) (?:\D.*|\d+(?: \w+)?))?"
    r"(?: .+ (?:reais|centavos))?"  # The amount in words.
    r"|t o t a l(?: g e r a l)?"
    rf"|(?:sub ?)?tot(?: {_QUALIFIER}){{1,3}}|(?:balance|amount) (?:due|payable)|valor (?:a pagar|liquido)"
    r"|valor d[oa] (?:lote|grupo|proposta|orcamento|pedido|nota)(?: \d+| [ivx]+| r)*"
    r"|sub ?tota(?:l|is|ls) (?!\w*(?:ectom|resec)).+"  # A subtotal gastrectomy is surgery.
    rf"|(?:soma|somas|somatori[oa]|sum)(?: (?:d[aeo]s?|of|valores|{_QUALIFIER}))*"
    r"|(?:(?:valor|saldo) )?(?:a transportar|transportado)(?: \d+| r)*|de transporte|saldo anterior"
    r"|transporte d[ae] (?:folha|pagina)(?: anterior| \d+)?"
    r"|(?:(?:balance|amount) )?(?:carried|brought) (?:forward|over)(?: (?:to|from) .+| \d+)*"
)
SIGNATURE = re.compile(
    r"(?:assinatura|visto)(?: e carimbo)? d[oa] (?:responsavel|ordenador|secretari[oa]|prefeit[oa]|pregoeir[oa]|"
    r"gestor|fiscal|representante|diretor)\w*(?: .+)?|assinatura e carimbo|assinado (?:digitalmente |eletronicamente )?"
    r"por .+|signed by .+|signature(?: of .+| and stamp)?|authori[sz]ed signat(?:ure|ory)"
)
_FOOTER = re.compile(
    r"(?:page|pagina|pag|folha|fls?) \d+ (?:of|de) \d+|(?:page|pagina|pag) \d+(?: \d+)?"
    r"|(?:(?:relatorio|documento|report) )?(?:impresso|emitido|gerado|exportado|printed|generated|exported|issued) "
    rf"(?:em|on|at) (?:\d+ (?:\d+|de|{_MONTHS})|(?:{_MONTHS}) \d+)(?: .+)?"
    r"|\d+ (?:registros?|linhas?|rows?|records?)(?: s)? "
    r"(?:encontrad|listad|selecionad|affected|selected|found)\w*(?: s)?"
    rf"|(?:fim do relatorio|end of (?:the )?report)|{SIGNATURE.pattern}"
)
# How each of those patterns begins. Arrow looks for this first, so that Python sees only a few cells of a large table.
_BEGINNING = (
    rf"(?i)^[^a-z]*((({_BEFORE}|pre..?o)[^a-z]+)?(sub[^a-z]*)?(tot|t o t)|valor (gl|a |tr|d|l)|"
    r"soma|sum|saldo|a transp|de transp|"
    r"transport(ado|e d. (fo|p))|balance|amount|carried|brought|assina|visto|sign|authori|p.{1,3}g(e|ina)?[^a-z]|"
    r"(folha|fls?)[^a-z]*[0-9]|relat|docum|report|impresso em|emitido|gerado|exporta?.d|printed|"
    r"generated|issued|fim d|end of|(registro|linha|row|record)[s()]* (enc|lis|sel|aff|fou))"
)
# Beside a description, "Total" in another column may be a brand or a kind of delivery. These cannot be.
_UNMISTAKABLE = [
    spelling(word) + colon
    for word in ("Subtotal", "Sub-total", "Sub total", "Total geral", "Grand total")
    for spelling in (str, str.lower, str.upper, str.title)
    for colon in ("", ":")
]
_LONGEST_LABEL, _LONGEST_NUMBER, _FEW_CELLS = 200, 20, 32


def words_of(cell: str) -> str:
    """A cell as the patterns see it: `TOTAL (R$):` is `total r`."""
    return " ".join(re.findall(r"[^\W_]+", fold(cell)))


def is_total(cell: str) -> bool:
    """Whether a cell is the label of a total, a subtotal, a sum carried forward or a footer."""
    if len(cell) > _LONGEST_LABEL:
        return False
    words = words_of(cell)
    return bool(_TOTAL.fullmatch(words) or _FOOTER.fullmatch(words))


def total_cells(cells: pa.Array) -> Mask:
    """`is_total` for each cell of a string array."""
    if len(cells) <= _FEW_CELLS:
        return np.array([is_total(cell) for cell in _listed(cells)], np.bool_)
    found = matching(cells, _BEGINNING)
    if found.any():
        distinct = pc.filter(cells, found).dictionary_encode()
        found[found] = np.array([is_total(cell) for cell in _listed(distinct.dictionary)])[distinct.indices.to_numpy()]
    return found


def item_texts(batch: pa.RecordBatch, text: Sequence[str]) -> pa.Array:
    """Each row's text. That of a total or a footer is emptied, since it names no item."""
    texts = texts_of(batch, text)
    return pc.if_else(total_rows(batch, text), pa.scalar("", texts.type), texts)


def total_rows(batch: pa.RecordBatch | pa.Table, text: Sequence[str]) -> Mask:
    """Which rows are totals or footers, each judged by its own cells. `text` names the columns of the description.

    The label may be the description, or stand in any other column of a row that has no description.
    """
    texts = texts_of(batch, text, checked=False)
    found, undescribed = total_cells(texts), undescribed_rows(texts)
    for name, cells in string_columns(batch).items():
        if name not in text:
            found |= _mask(pc.is_in(cells, pa.array(_UNMISTAKABLE, cells.type)))
            if len(undescribed):
                found[undescribed] |= total_cells(cells.take(undescribed))
    return found


def undescribed_rows(texts: pa.Array) -> NDArray[np.intp]:
    """The positions of the texts that are empty, or hold only something like a number."""
    short = np.flatnonzero(pc.binary_length(texts).to_numpy() <= _LONGEST_NUMBER)
    return short[~has_words(texts.take(short))]


def string_columns(batch: pa.RecordBatch | pa.Table) -> dict[str, pa.Array]:
    """The user's own columns that hold text, without those that Sortal added."""
    columns = {name: batch.column(name) for name in batch.schema.names if not name.startswith("sortal_")}
    return {name: strings_of(cells) for name, cells in columns.items() if is_text(decoded(whole(cells)[:0]).type)}


def has_words(cells: pa.Array) -> Mask:
    """Which cells have two letters in a row, unlike `12`, `-` and `R$ 5`."""
    return matching(cells, r"[A-Za-z][A-Za-z]|[^\x00-\xbf][^\x00-\x40]|[A-Za-z][^\x00-\xbf]")


def matching(cells: pa.Array, pattern: str) -> Mask:
    """Which cells a regular expression is found in. It is matched against bytes, which need not be valid UTF-8."""
    return _mask(pc.match_substring_regex(strings_of(cells).cast(pa.large_binary()), pattern))


def _mask(found: pa.Array) -> Mask:
    return np.array(found.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)


def _listed(cells: Any) -> list[str]:
    return [cell.decode(errors="replace") for cell in filled(strings_of(cells)).cast(pa.large_binary()).to_pylist()]
