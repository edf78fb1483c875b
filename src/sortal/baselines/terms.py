"""The words that the methods without labels match: singular, and without stop words or units."""

from functools import lru_cache

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sortal.baselines.text import words_of

_PORTUGUESE = """a ao aos as com como da das de do dos e em entre exceto inclusive mesmo na nao nas no nos o os ou outra
outras outro outros para pela pelo por que se sem seu seus sob sobre sua suas tipo um uma"""
_UNITS = """caixa caixas cm cx dz duzia embalagem fardo fl fr frasco g gr grama gramas kg l lata lb litro litros lt m
mcg metro metros mg ml mm oz pack pacote pacotes pc pcs pct peca quilo rolo ui un und unid unidade unidades unit x"""
STOP_WORDS = frozenset(ENGLISH_STOP_WORDS).union(_PORTUGUESE.split(), _UNITS.split())

# The first step of RSLP (Orengo and Huyck, 2001), without accents: ending, shortest stem, new ending, exceptions.
_PLURALS = (
    ("ns", 1, "m", ""),
    ("oes", 3, "ao", ""),
    ("aes", 1, "ao", "maes"),
    ("ais", 1, "al", "cais mais pais"),
    ("eis", 2, "el", ""),
    ("ois", 2, "ol", "depois"),
    ("is", 2, "il", "lapis cais mais pais crucis biquinis pois depois dois leis"),
    ("les", 3, "l", ""),
    ("res", 3, "r", "arvores"),
    (
        "s",
        2,
        "",
        "alias pires lapis cais mais mas menos ferias fezes crucis gas atras atraves pais apos ambos depois dois",
    ),
)


@lru_cache(1 << 16)
def singular(word: str) -> str:
    """A folded Portuguese word without its plural ending."""
    for ending, shortest, replacement, exceptions in _PLURALS:
        if word.endswith(ending) and len(word) - len(ending) >= shortest and word not in exceptions.split():
            return word.removesuffix(ending) + replacement
    return word


def terms_of(text: str, plurals: bool = False, stop_words: bool = True) -> list[str]:
    """A text's words that are not numbers, with `plurals` reduced and `stop_words` dropped as asked."""
    words = [word for word in words_of(text) if not word[0].isdigit() and not (stop_words and word in STOP_WORDS)]
    return [singular(word) for word in words] if plurals else words
