"""An audit's `sortal_reason`. It is a sentence of messages/reasons.toml, in the audit's language."""

from functools import cache

from sortal.messages import LANGUAGES, entries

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
    """A reason in a language. One that the catalogue lacks stays as it is."""
    return sentences(language).get(_keys().get(reason, ""), reason)


def of_decided_rows() -> set[str]:
    """Every sentence of `DECIDED`, in every language."""
    return {sentences(language)[key] for language in LANGUAGES for keys in DECIDED.values() for key in keys}


def language_of(reasons: list[str | None]) -> str:
    """The language that a table's reasons are in."""
    return "pt" if set(reasons) & set(sentences("pt").values()) else "en"


@cache
def _keys() -> dict[str, str]:
    return {sentence: key for language in LANGUAGES for key, sentence in sentences(language).items()}
