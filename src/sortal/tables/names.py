"""Column names: how they are compared, and what each role is usually called."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# Likeliest first, written as `key` gives them.
USUAL_NAMES = {
    role: tuple(names.split(", "))
    for role, names in {
        "text": "text, texto, description, descricao, item description, descricao item, product description, "
        "descricao produto, descricao servico, descricao material, discriminacao, especificacao, product name, "
        "nome produto, objeto, product, produto",
        "label": "label, rotulo, etiqueta, class, classe, category, categoria, classification, classificacao, "
        "code, codigo",
        "amount": "amount, valor total, total value, total amount, total price, preco total, total, valor, value, "
        "montante",
        "quantity": "quantity, quantidade, qty, qtd, qtde, quant",
        "code": "code, codigo, cod, id",
        "parent": "parent, parent code, parent id, pai, codigo pai",
        "name": "name, nome, title, titulo, description, descricao",
    }.items()
}
_LINKING_WORDS = {"de", "do", "da", "of"}


def fold(text: str) -> str:
    """Lower case, without accents or outer spaces."""
    if text.isascii():
        return text.lower().strip()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf")).lower().strip()


def key(name: str) -> str:
    """A name without its punctuation: `Descrição do Item` and `descricao_item` have the same key."""
    words = re.findall(r"[^\W_]+", fold(name.replace("R$", "")))
    return " ".join(word for word in words if word not in _LINKING_WORDS) or fold(name)


def keys_for(wanted: Iterable[str]) -> set[str]:
    """The keys of the given column names, and of the usual names of those that are roles."""
    return {key(name) for one in wanted if one for name in USUAL_NAMES.get(one, (one,))}


def distinct(headings: Sequence[str]) -> list[str]:
    """A name of its own for each column, although headings may be blank or repeated."""
    reserved = set(headings)
    names: dict[str, None] = {}
    for position, heading in enumerate(headings, 1):
        name = heading
        if not heading.strip() or heading in names:
            name = f"{heading.strip() or 'column'}_{position}"
            while name in reserved or name in names:
                name += "_"
        names[name] = None
    return list(names)


def listed(names: Sequence[str], most: int = 30) -> str:
    """Names for a message: quoted, and cut short if there are many."""
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
