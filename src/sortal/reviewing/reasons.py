"""An audit's `sortal_reason`. It is a sentence of messages/reasons.toml, in the audit's language."""

import re
from functools import cache

from sortal.messages import LANGUAGES, PLACEHOLDER, Messages, entries

# For each `sortal_decided`: the reason for a kept label, for a replaced one, and for one that no code fits.
_BY_PERSON = ("reason_confirmed", "reason_decided", "reason_no_code")
DECIDED = {
    "person": _BY_PERSON,
    "bulk": _BY_PERSON,
    "rule": ("reason_by_rule", "reason_forced"),
    "llm": ("reason_llm_confirmed", "reason_llm_decided", "reason_llm_no_code"),
    "learnt": ("reason_learnt_confirmed", "reason_learnt_decided"),
}


@cache
def sentences(language: str) -> dict[str, str]:
    """Each reason's sentence, by its key."""
    return {key: entry[language] for key, entry in entries("reasons").items()}


def translated(reason: str, language: str) -> str:
    """A reason in a language, with the evidence that may follow its colon. What the catalogue lacks stays as it is."""
    sentence, colon, evidence = reason.partition(": ")
    for pattern, key in _evidence_patterns():
        if found := pattern.search(evidence):
            evidence = evidence[: found.start()] + Messages("reasons", language)(key, **found.groupdict())
            break
    return sentences(language).get(_keys().get(sentence, ""), sentence) + colon + evidence


def of_decided_rows() -> set[str]:
    """Every sentence of `DECIDED`, in every language."""
    return {sentences(language)[key] for language in LANGUAGES for keys in DECIDED.values() for key in keys}


def language_of(reasons: list[str | None]) -> str:
    """The language that a table's reasons are in."""
    portuguese = set(sentences("pt").values())
    return "pt" if any(reason and reason.partition(": ")[0] in portuguese for reason in reasons) else "en"


@cache
def _evidence_patterns() -> list[tuple[re.Pattern[str], str]]:
    """The phrases that name a similar row, each as a pattern with a group for every placeholder, and its key."""
    phrases = [(phrase, key) for key in ("similar_row", "similar_entry") for phrase in entries("reasons")[key].values()]
    return [(re.compile(PLACEHOLDER.sub(r"(?P<\1>.*)", phrase), re.S), key) for phrase, key in phrases]


@cache
def _keys() -> dict[str, str]:
    return {sentence: key for language in LANGUAGES for key, sentence in sentences(language).items()}
