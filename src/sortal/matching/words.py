"""Words that matching treats apart from the rest. The lists are model-written, in lower case and without accents."""

# They say nothing of the product. Catalogues and buyers name one attribute in many ways: "dosagem", "concentração".
_FILLERS = """de da do das dos em para por ou ao com no na the of for and with in del con el la las los les et und mit
    dosagem concentracao apresentacao composicao forma farmaceutica caracteristica caracteristicas adicional adicionais
    tipo uso indicacao aplicacao principio ativo aspecto fisico associado associada cor tamanho capacidade modelo
    comprimento largura altura espessura diametro dimensoes dimensao medindo numero quantidade unidade descricao
    especificacao codigo cod catmat catser br bps item sku ref code type color colour size model
    comprimido comprimidos comp cpr"""
FILLERS = frozenset(_FILLERS.split())

# The words of one line mean the same, and exclude those of the other lines: a black cartridge is not a cyan one.
_EXCLUSIVE = {
    "colour": """preto preta pretos pretas black negro noir schwarz черныи черная
        branco branca brancos brancas white blanco blanc weiss белыи белая
        azul azuis blue bleu blau синии синяя
        vermelho vermelha red rojo rouge rot красныи красная
        verde green vert grun зеленыи зеленая
        amarelo amarela yellow amarillo jaune gelb желтыи желтая
        cinza grey gray gris grau prata silver серыи серая
        marrom brown marron braun
        rosa pink
        roxo roxa purple
        ciano cyan
        magenta""",
    "form": """comprimido comprimidos cpr capsula capsulas dragea drageas
        injetavel ampola ampolas inj injection injectable
        creme pomada bisnaga
        xarope xpe gotas elixir colirio oftalmica""",
}
ATTRIBUTES = {
    word: (attribute, value)
    for attribute, lines in _EXCLUSIVE.items()
    for value, line in enumerate(lines.splitlines())
    for word in line.split()
}
