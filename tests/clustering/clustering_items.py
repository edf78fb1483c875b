"""Made-up items whose sizes, colours, makers and boilerplate say nothing of what they are."""

import random

PORTUGUESE = ["Luva cirúrgica", "Ônibus escolar", "Caneta esferográfica", "Cadeira giratória", "Seringa", "Martelo"]
ENGLISH = ["surgical gloves", "school bus", "ballpoint pen", "office chair", "syringe", "hammer"]
MAKERS = ["Acme", "Borealis", "Cobalt", "Dunmore", "Everest"]
BOILERPLATE = [
    "conforme especificações do termo de referência anexo ao edital",
    "garantia mínima de 12 meses, entrega imediata no almoxarifado central",
    "embalagem com dados de identificação do produto e marca do fabricante",
]
STYLES = {
    "boilerplate": "{pt}, tamanho {tamanho}, cor {cor}, {number} cm, {boilerplate}",
    "short": "{pt} {tamanho} {cor} {number}",
    "preamble": "Aquisição de {pt} {cor} {number}",
    "maker first": "{maker} {size} {colour} {en}, {number} pack",
    "qualities last": "{en} {size} {colour} {number}",
}


def items(style="boilerplate", each=30, seed=0):
    """Texts, and the kind of each."""
    draw, kinds = random.Random(seed), [kind for kind in range(len(ENGLISH)) for _ in range(each)]
    texts = [
        STYLES[style].format(
            pt=PORTUGUESE[kind],
            en=ENGLISH[kind],
            tamanho=draw.choice(["pequeno", "médio", "grande"]),
            size=draw.choice(["small", "medium", "large"]),
            cor=draw.choice(["azul", "branco", "verde"]),
            colour=draw.choice(["blue", "white", "green"]),
            maker=draw.choice(MAKERS),
            boilerplate=draw.choice(BOILERPLATE),
            number=draw.randint(1, 900),
        )
        for kind in kinds
    ]
    return texts, kinds


def same_grouping(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))
