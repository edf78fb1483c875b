"""Cleaning the names of nodes, to show them and to train on them."""

import html

import pyarrow as pa
import pyarrow.compute as pc

from sortal.tables import fold
from sortal.taxonomy.tree import strings

# What follows one of these, up to the end of its clause, is what the node does not hold.
_EXCLUDING = (
    r"other than|excluding|excl\.|except|but not|not including|not containing|not elsewhere|n\.e\.[cs]\b|"
    r"excep?to|exclu[ií](?:nd|d)[oa]s?|salvo|com exce[cç][aã]o d\w+|com exclus[aã]o d\w+|que n[aã]o contenham?|"
    r"n[aã]o (?:especificad|classificad)[oa]s?|n\.c\.p\b"
)
_EXCLUSIONS = (
    rf"(?i)\(\s*(?:{_EXCLUDING}|not)\b(?:[^()]|\([^()]*\))*\)?",
    rf"(?i)(?:^|[\s,;:])(?:of )?(?:{_EXCLUDING})(?:[\s.,](?:[^;:()]|\([^()]*\))*|$)",
)
_REFERENCE = (
    r"(?i)\b(?:(?:of|in|d[ao]s?|n[ao]s?) )?(?:(?:sub-?)?(?:headings?|posi[cç](?:ão|ões))|chapters?|cap[ií]tulos?|item)"
    r"(?: nos?\.?)? \d[\d.]*(?:(?:,| or| and| to| ou| e| a) \d[\d.]+)*"
)
_OTHER = r"(?:all others?|others?|outr[oa]s?|otr[oa]s?|l[oa]s dem[aá]s|demais|autres|divers[oa]s|miscellaneous|misc)"
_RESIDUAL = rf"(?i)^(?:{_OTHER}\PL*)*$"
_FRAGMENT = (
    r"(?i)^(?:of|for|with|without|containing|in|not|d[eao]s?|com|sem|para|em|que|contendo|parts|partes)(?:[\s,]|$)"
    rf"|^{_OTHER}(?:,| \S+(?: \S+)?$)"
)


def name_key(name: str) -> str:
    """A name as it is compared: without case, accents, stray spaces or a final full stop."""
    return " ".join(fold(name).replace("_", " ").split()).strip("-.: ")


def without_markup(names: pa.Array) -> pa.Array:
    """Names without HTML, and without the dashes that indent a tariff's lines."""
    names = pc.replace_substring_regex(names, r"(?i)</?(?:br|p|div|li)\b[^<>]*>", " ")
    names = pc.replace_substring_regex(names, r"</?[a-zA-Z]+(?:\s+[a-zA-Z-]+=[^<>]*)?\s*/?>", "")
    if pc.any(pc.match_substring_regex(names, r"&#?\w+;")).as_py():
        names = strings([html.unescape(name) for name in names.to_pylist()])
    return pc.replace_substring_regex(names, r"^[-–—\s\x{a0}]+|[:\s\x{a0}]+$", "")


def without_footnote_marks(names: pa.Array) -> pa.Array:
    """Names without the raised T that ends many NAICS titles: "Crop ProductionT"."""
    unmarked = pc.replace_substring_regex(names, r"([\p{Ll})])T$", r"\1")
    return unmarked if pc.not_equal(unmarked, names).true_count >= max(2, 0.1 * len(names)) else names


def training_texts(names: pa.Array) -> pa.Array:
    """Each name without markup, exclusions ("other than owls") or references to other codes."""
    names = pc.replace_substring(without_markup(names), "_", " ")
    for pattern in (*_EXCLUSIONS, _REFERENCE):
        names = pc.replace_substring_regex(names, pattern, " ")
    names = pc.replace_substring_regex(names, r"\s[-–—\s]*\s", " ")
    return pc.utf8_trim(pc.replace_substring_regex(names, r"[ ,]+([,;])", r"\1"), " ,;:.")


def is_residual(texts: pa.Array) -> pa.Array:
    """Whether each text says nothing but "Other"."""
    return pc.match_substring_regex(texts, _RESIDUAL)


def mentions_residue(texts: pa.Array) -> pa.Array:
    """Whether each name is that of a remainder: "Outros", "Other pumps", "Pumps; n.e.c."."""
    return pc.match_substring_regex(texts, rf"(?i)^{_OTHER}(?:\PL|$)|\bn\.e\.[cs]\b|not elsewhere|não especificad")


def is_fragment(texts: pa.Array) -> pa.Array:
    """Whether each text only continues its parent's name, as "Of cotton" does."""
    return pc.match_substring_regex(texts, _FRAGMENT)
