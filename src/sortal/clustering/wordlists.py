"""Words that never name an item, in Portuguese and English. The lists are model-written."""

# A phrase that ends with its noun, as English ones do, is closed by one of these or by punctuation.
PHRASE_ENDS = "with for in by from featuring"

ENGLISH = """the of and or to on at an is
    black white blue red green yellow grey gray pink purple brown navy colour color
    small medium large size sizes pack each"""

PORTUGUESE = """de da do das dos em na nas nos com sem para pra por ou ao aos um uma que se ate entre tipo
    preto preta branco branca azul vermelho vermelha verde amarelo amarela cinza marrom cor cores
    pequeno pequena medio media grande tamanho medindo unidade unidades
    aquisicao compra conforme"""

UNITS = (
    "mm cm km mt mts ml lt lts kg mg mcg gr un und unid pct cx pc pcs oz lb lbs ft ct pk fl xl xxl no as os item lote"
)
