"""The verdicts, and the reason that is given for each."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sortal.core import Array

VERDICTS = ("ok", "suspect", "replace", "unjudged")
OK, SUSPECT, REPLACE, UNJUDGED = range(4)
SURE = 0.9  # A label is replaced only if the suggestion is this likely to be right.


class Reason(IntEnum):
    FITS = 0
    COARSE = 1
    PLAUSIBLE = 2
    ELSEWHERE = 3
    LEAK = 4
    LIKELIER = 5
    MISFIT = 6
    OUTLIER = 7
    NO_LABEL = 8
    NO_NODE = 9
    NO_TEXT = 10
    UNKNOWN = 11
    RARE = 12
    CONFIRMED = 13
    DECIDED = 14
    BY_RULE = 15
    FORCED = 16
    LIMITED = 17
    BARRED = 18


_REASONS = {
    Reason.FITS: (OK, "the text fits the label", "o texto condiz com o código"),
    Reason.COARSE: (OK, "the label is right but coarse", "o código está certo, mas é genérico"),
    Reason.PLAUSIBLE: (OK, "too little speaks against the label", "há pouco que pese contra o código"),
    Reason.ELSEWHERE: (
        REPLACE,
        "texts like this one belong to the suggested class",
        "textos assim são da classe sugerida",
    ),
    Reason.LEAK: (
        REPLACE,
        "rows of the suggested class often get this label",
        "itens da classe sugerida recebem muito este código",
    ),
    Reason.LIKELIER: (
        SUSPECT,
        "the suggested class fits the text better",
        "a classe sugerida condiz melhor com o texto",
    ),
    Reason.MISFIT: (SUSPECT, "the text does not fit the label", "o texto não condiz com o código"),
    Reason.OUTLIER: (SUSPECT, "the text is unlike the rest of its class", "o texto destoa do resto da classe"),
    Reason.NO_LABEL: (UNJUDGED, "no label", "sem código"),
    Reason.NO_NODE: (UNJUDGED, "the label is not in the taxonomy", "o código não está na taxonomia"),
    Reason.NO_TEXT: (UNJUDGED, "no text", "sem texto"),
    Reason.UNKNOWN: (UNJUDGED, "the words occur in no other row", "as palavras não ocorrem em outra linha"),
    Reason.RARE: (UNJUDGED, "the class has too few rows to judge", "a classe tem poucas linhas para julgar"),
    Reason.CONFIRMED: (OK, "a person confirmed the label", "uma pessoa confirmou o código"),
    Reason.DECIDED: (REPLACE, "a person decided on another label", "uma pessoa decidiu por outro código"),
    Reason.BY_RULE: (OK, "a rule gives this label", "uma regra dá este código"),
    Reason.FORCED: (REPLACE, "a rule gives another label", "uma regra dá outro código"),
    Reason.LIMITED: (
        REPLACE,
        "a rule bars the label, and the text fits the suggestion",
        "uma regra veda o código, e o texto condiz com a sugestão",
    ),
    Reason.BARRED: (SUSPECT, "a rule bars the label", "uma regra veda o código"),
}
_VERDICT_OF = np.array([_REASONS[reason][0] for reason in Reason])


def reasons_in(language: str | None) -> list[str]:
    is_portuguese = (language or "").lower().startswith("pt")
    return [_REASONS[reason][2] if is_portuguese else _REASONS[reason][1] for reason in Reason]


class Verdicts(NamedTuple):
    """The outcome for each row of a batch."""

    reasons: Array
    wrong: Array
    proven: Array
    suggestions: Array  # A node, or -1.
    confidences: Array

    @property
    def verdicts(self) -> Array:
        return _VERDICT_OF[self.reasons]

    def set(self, rows: Array, reason: Reason, **values: Array | float) -> None:
        """Give the chosen rows this reason, and these values of other fields."""
        self.reasons[rows] = reason
        for name, value in values.items():
            np.copyto(getattr(self, name), value, "unsafe", rows)
