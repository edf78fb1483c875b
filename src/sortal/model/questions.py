"""What a text would have to say to settle its code: the phrases in which the names of the rival nodes differ."""

import re
from collections import Counter
from collections.abc import Mapping

from sortal.tables import fold
from sortal.taxonomy import Taxonomy

_MOST_QUESTIONS, _MOST_WORDS = 4, 7
_CLAUSE_BREAK = re.compile(r"[;:)]|\((?!other than)|,\s")
_NEGATION = re.compile(r"^(?:not|não) ")
# A clause that qualifies the goods, and does not merely list another kind of them.
_QUALIFIER = re.compile(
    r"^(?:of|for|with|without|containing|in|d[eao]s?|com|sem|para|em)\s|'s |\w{3}ed\b|[ai]d[oa]s?\b"
)
_SAYS_NOTHING = re.compile(
    r"^(?:other|outr[oa]s?|n\.e\.c|whether|mesmo|includ|inclu[ií]|exc[el]|e\.g|por exemplo|and )"
)


def questions(tree: Taxonomy, rivals: Mapping[int, float], settled: int, text: str) -> list[str]:
    """A few questions, such as "knitted or crocheted, or not?", that divide the rivals' probability most evenly.

    `settled` is the node that is already sure, or -1. A phrase that the text has is not asked about.
    """
    total, said = sum(rivals.values()), set(re.findall(r"\w+", fold(text)))
    shares: Counter[str] = Counter()
    stated: set[str] = set()
    for node, probability in rivals.items():
        names = [tree.names[step].as_py() for step in tree.path(node) if step > settled]
        clauses = dict.fromkeys(clause for name in names for clause in _clauses(name))
        stated.update(clauses)
        shares.update(dict.fromkeys(clauses, probability / total))

    def worth(clause: str) -> float:
        return min(shares[clause], 1 - shares[clause]) * (3 if _QUALIFIER.search(clause) else 1)

    def joins_others(clause: str) -> bool:
        parts = _NEGATION.sub("", clause).split(" or ")
        return len(parts) > 1 and stated.issuperset(parts)

    asked: dict[str, str] = {}
    for clause in sorted((clause for clause in shares if not joins_others(clause)), key=worth, reverse=True):
        plain = _NEGATION.sub("", clause)
        if worth(clause) > 0.01 and not set(re.findall(r"\w{4,}", fold(plain)) or ["?"]) <= said:
            asked.setdefault(plain, f"{plain}, or not?" if f"not {plain}" in stated else f"{plain}?")
    return list(asked.values())[:_MOST_QUESTIONS]


def _clauses(name: str) -> list[str]:
    clauses = (clause.replace("(", "").strip(" .-").lower() for clause in _CLAUSE_BREAK.split(name))
    return [clause for clause in clauses if 0 < len(clause.split()) <= _MOST_WORDS and not _SAYS_NOTHING.match(clause)]
