"""Which column holds the text, the amount, the buyer and so on, judged by its heading.

A heading has a role if it is one of the role's usual names, or if it fits the role's pattern. For a pattern, each word
of the heading is first replaced by its meaning, so `VL_TOTAL_HOMOLOGADO` and `Awarded total value` are alike.
The word lists are model-written, from the headings of Brazilian, British, US and EU spending files.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from sortal.tables.names import key

# Likeliest first, written as `key` gives them.
USUAL_NAMES = {
    role: tuple(names.split(", "))
    for role, names in {
        "text": "text, texto, description, descricao, item description, descricao item, product description, "
        "descricao produto, descricao servico, descricao material, discriminacao, especificacao, product name, "
        "nome produto",
        "label": "label, rotulo, etiqueta, class, classe, category, categoria, classification, classificacao, "
        "code, codigo",
        "amount": "amount, valor total, total value, total amount, total price, preco total, total, valor, value, "
        "montante, v total, p total",
        "quantity": "quantity, quantidade, qty, qtd, qtde, quant",
        "unit": "unit, unidade medida, unidade fornecimento, unidade, unid, und, un, uom, ucom",
        "unit_price": "unit price, valor unitario, preco unitario, vuncom, v unit, v unitario, p unit, p unitario",
        "buyer": "buyer, comprador, orgao, nome orgao",
        "supplier": "supplier, fornecedor",
        "date": "date, data",
        "exclude": "repeats_catalogue",
        "code": "code, codigo, cod, id",
        "parent": "parent, parent code, parent id, pai, codigo pai",
        "name": "name, nome, title, titulo, description, descricao",
    }.items()
}
# Tried after the patterns: beside a description, such a column holds a tender's subject or a product's number.
LAST_RESORTS = {"text": ("objeto", "product", "produto")}

_SYNONYMS = {
    "description": "descricao descricoes descr descri desc ds dsc descriptions descripcion discriminacao especificacao "
    "especificacoes specification narrative designacao designation beschreibung bezeichnung descrizione libelle xprod",
    "detailed": "detalhada detalhado completa completo full long",
    "short": "resumida resumido sucinta reduzida brief complementar",
    "item": "itens items produto produtos prod product products servico servicos service services material materiais "
    "mercadoria mercadorias goods bem bens insumo insumos artigo article line commodity",
    "purchase": "compra contratacao contrato contract licitacao objeto object transaction order po pedido invoice nota "
    "nf nfe fiscal despesa expenditure spend spending payment pagamento empenho documento prime base federal action",
    "name": "nome nm no nom razao social legal title",
    "value": "valor vl vlr vr val amount amt montante importe montant betrag importo obligation vprod",
    "price": "preco precio prix preis cost custo",
    "total": "tot global extended subtotal",
    "unit": "unitario unitaria unidade unid und un unitaire",
    "measure": "medida med measurement fornecimento comercial sigla sg issue",
    "quantity": "quantidade qtd qtde qtdade qt qte qty quant qde cantidad quantite menge qcom",
    "awarded": "award homologado homologada homologacao adjudicado adjudicada contratado contratada resultado final "
    "fin negociado",
    "paid": "pago paga liquidado liquidada empenhado empenhada obligated ordered comprada",
    "estimated": "estimado estimada est estimate orcado referencia previsto maximo medio solicitada",
    "net": "liquido gross bruto bdi com sem",
    "currency": "r rs brl reais usd dollars eur euro euros gbp sterling pounds",
    "buyer": "comprador compradora orgao entidade entity agency department authority contracting awarding purchaser "
    "contratante destinatario ug uasg gestora gerenciadora secretaria prefeitura body organisation organization cae",
    "supplier": "fornecedor vendor emitente vencedor credor favorecido recipient payee contractor seller winner win "
    "beneficiary merchant",
    "date": "data dt dh datum fecha dhemi",
    "issued": "emissao publicacao publication published assinatura signed abertura inclusao hora time pncp",
    "code": "codigo cod cd co id numero num nr nu n number cnpj cpf ni ncm cpv sku nbs catmat catser ref",
    "": "e ou dos das em in or and the per por",
}
_MEANINGS = {word: meaning for meaning, words in _SYNONYMS.items() for word in words.split()}
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=descricao)(?=detalhada)")


class Pattern(NamedTuple):
    """A heading fits if it has every meaning in `needs`, and no others but those in `allows`, likeliest first."""

    needs: str
    allows: str = ""


_STAGE = "item currency awarded paid net purchase estimated"
_PATTERNS = {
    "text": (
        Pattern("description detailed", "item purchase"),
        Pattern("description item", "name purchase short"),
        Pattern("description", "short awarded purchase"),
        Pattern("name item"),
    ),
    "amount": (
        Pattern("total", f"value price {_STAGE}"),
        Pattern("value", _STAGE),
    ),
    "quantity": (Pattern("quantity", f"total measure {_STAGE} supplier"),),
    "unit": (Pattern("unit", "measure item name description"),),
    "unit_price": (
        Pattern("unit price", _STAGE),
        Pattern("unit value", _STAGE),
        Pattern("price", _STAGE),
    ),
    "buyer": (Pattern("buyer", "name unit description code"),),
    "supplier": (Pattern("supplier", "name awarded code"),),
    "date": (Pattern("date", "purchase paid issued awarded item"),),
}
NUMBER_ROLES = ("amount", "unit_price", "quantity")


@lru_cache(maxsize=4096)
def meanings(heading: str) -> frozenset[str]:
    """What a heading's words mean. A word that is not listed stands for itself, and digits are left out."""
    words = key(_CAMEL_CASE.sub(" ", heading)).split()
    return frozenset(_MEANINGS.get(word, word) for word in words if not word.isdigit()) - {""}


def fitting(role: str, headings: Iterable[str]) -> list[str]:
    """The headings that fit a role's patterns, likeliest first."""
    ranks = {heading: rank for heading in headings if (rank := _rank(role, meanings(heading)))}
    return sorted(ranks, key=ranks.__getitem__)


def has_role(heading: str, *roles: str) -> bool:
    """Whether a heading is a usual name of one of the roles, or fits one."""
    return any(key(heading) in USUAL_NAMES[role] or _rank(role, meanings(heading)) for role in roles)


def names_a_code(heading: str) -> bool:
    """Whether a column's digits may be a code or an item's number, such as 1704.90 or 1.2, and not a measure."""
    words = meanings(heading)
    return has_role(heading, "label", "parent") or "code" in words or words == {"item"}


def _rank(role: str, words: frozenset[str]) -> tuple[int, ...]:
    """Lower is likelier: the first pattern that fits, then the least likely word. Empty if none fits."""
    for index, pattern in enumerate(_PATTERNS.get(role, ())):
        needs, allows = set(pattern.needs.split()), pattern.allows.split()
        if needs <= words <= {*needs, *allows}:
            return index, max(map(allows.index, words - needs), default=-1)
    return ()
