"""Made-up catalogues and purchases, under the field names of the real services."""

import re

SUPPLIER, SUPPLIER_CPF = "FULANO DE TAL", "11122233344"
PEN = "CANETA ESFEROGRÁFICA, MATERIAL: PLÁSTICO , COR TINTA: AZUL"
TOWN, CAPITAL = ("SP", "São Exemplo", "3599901"), ("DF", "Brasília", "5300108")
BUYERS = [("M", "E", TOWN), ("M", "L", TOWN), ("E", "E", TOWN), ("D", "E", CAPITAL), ("F", "J", CAPITAL)]


def named(**levels):
    pairs = [((f"codigo{level}", code), (f"nome{level}", name)) for level, (code, name) in levels.items()]
    return {key: value for pair in pairs for key, value in pair}


def snake(record, **renamed):
    """A record as the bulk files have it: snake case, and whole numbers as floats."""
    row = {re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=descricao)(?=d)", "_", key).lower(): cell for key, cell in record.items()}
    row = {renamed.get(key, key): cell for key, cell in row.items()}
    return {key: float(cell) if type(cell) is int else cell for key, cell in row.items()}


class World:
    def __init__(self):
        office, food = (75, "ESCRITÓRIO  "), (89, "SUBSISTÊNCIA")
        classes = [named(Grupo=office, Classe=(7510, "ARTIGOS")), named(Grupo=food, Classe=(8920, "CEREAIS"))]
        leaves = [(0, (99, "CANETA ESFEROGRÁFICA")), (1, ("AAAAE", "ARROZ")), (1, (12345, "CEVADA"))]
        pdms = [classes[parent] | named(Pdm=leaf) for parent, leaf in leaves]
        self.materials = [pdms[0] | {"codigoItem": 116, "descricaoItem": PEN}]
        self.materials += [pdms[1] | {"codigoItem": 200 + n, "descricaoItem": f"ARROZ, TIPO: {n}"} for n in range(24)]
        self.services = [
            named(Grupo=(871, "REPAROS"), Classe=(8715, "REPAROS DE MÁQUINAS"), Servico=(116, "Reparo de elevador")),
            named(Grupo=(853, "LIMPEZA"), Classe=(None, None), Servico=(3557, "Limpeza predial")),
            named(Grupo=(-9, "NAO SE APLICA"), Classe=(-7, "INVALIDO"), Servico=(15377, "Operação de aeroporto")),
        ]
        self.lists = {
            "1_consultarGrupoMaterial": [named(Grupo=office), named(Grupo=food)],
            "2_consultarClasseMaterial": classes,
            "3_consultarPdmMaterial": pdms,
            "6_consultarItemServico": self.services,
        }
        rows = [
            ("01", "Animais vivos."),
            ("01.01", "<i>Equus</i>"),
            ("0101.2", "- Cavalos:"),
            ("0101.29.00", "-- Outros"),
        ]
        self.ncm = {"Nomenclaturas": [{"Codigo": code, "Descricao": name} for code, name in rows]}
        self.purchases = [purchase(n) for n in range(5)]
        self.items = [item(owner, number) for owner in self.purchases for number in range(1, 7)]
        self.tenders = [tender(f"07000005000{n}12018") for n in range(2)]
        self.tender_items = [tender_item(self.tenders[0], n, text) for n, text in enumerate(["caneta azul", ""], 1)]
        self.publications = [publication(n) for n in range(10)]
        ids = [record["numeroControlePNCP"] for record in self.publications]
        self.portal_items = {key: [portal_item(n + 1) for n in range(12 if key == ids[0] else 2)] for key in ids}
        self.results = {(key, 1): [result(30.0), result(20.0), result(999.0, situation=2)] for key in ids}


def purchase(n, day=None):
    sphere, branch, (state, town, town_code) = BUYERS[n % 5]
    modality = (5, 6, 7, 3, 20)[n % 5]
    return {
        "idCompra": f"07{n:04}{modality:02}900012025",
        "numeroControlePNCP": f"{n + 1:014}-1-000001/2025",
        "orgaoEntidadeCnpj": f"{n + 1:014}",
        "orgaoEntidadeRazaoSocial": f"ÓRGÃO {n}",
        "orgaoEntidadeEsferaId": sphere,
        "orgaoEntidadePoderId": branch,
        "unidadeOrgaoCodigoUnidade": f"07{n:04}",
        "unidadeOrgaoNomeUnidade": f"UNIDADE {n}",
        "unidadeOrgaoUfSigla": state,
        "unidadeOrgaoMunicipioNome": town.upper(),
        "unidadeOrgaoCodigoIbge": int(town_code),
        "codigoModalidade": modality,
        "modalidadeNome": "Pregão - Eletrônico",
        "srp": n == 0,
        "situacaoCompraNomePncp": "Divulgada no PNCP",
        "dataPublicacaoPncp": f"{day or f'2025-03-{n + 1:02}'}T07:00:00",
        "contratacaoExcluida": False,
        "numeroCompra": "90001",
        "dataAberturaPropostaPncp": "2025-03-20T08:00:00",
        **tender_totals(n),
    }


def tender_totals(n):
    return {"objetoCompra": f"Aquisição {n}", "valorTotalEstimado": 1000.0 + n, "valorTotalHomologado": 900.0}


def item(owner, number, **changes):
    kind, code, text = {
        1: ("M", 116, "Caneta esferografica, cor tinta azul,material plastico"),
        2: ("M", 116, "caneta azul ponta fina"),
        3: ("S", 116, "conserto do elevador social"),
        4: ("S", 3557, None),
        5: ("M", None, "=parafuso"),
    }.get(number, ("M", 999999, "item que saiu do catálogo"))
    return {
        **{name: owner[name] for name in ("idCompra", "orgaoEntidadeCnpj", "unidadeOrgaoCodigoUnidade")},
        "idCompraItem": f"{owner['idCompra']}{number:05}",
        "numeroItemCompra": number,
        "descricaoResumida": "Limpeza Predial Limpeza Predial" if number == 4 else "Resumo",
        "descricaodetalhada": text,
        "materialOuServico": kind,
        "codItemCatalogo": code,
        "unidadeMedida": "Unidade ",
        "quantidade": 10.0,
        "valorUnitarioEstimado": 2.5,
        "valorTotal": 25.0,
        "valorTotalResultado": 12.0,
        "situacaoCompraItemNome": "Homologado",
        "codFornecedor": SUPPLIER_CPF,
        "nomeFornecedor": SUPPLIER,
        "dataInclusaoPncp": owner["dataPublicacaoPncp"],
        "dataAtualizacaoPncp": "2025-04-01T10:00:00",
    } | changes


def tender(key):
    return {
        "id_compra": key,
        "data_publicacao": "2018-05-02",
        "nome_modalidade": "PREGÃO",
        "situacao_aviso": "Publicado",
    }


def tender_item(owner, number, text):
    return {
        "idCompra": owner["id_compra"],
        "idCompraItem": f"{owner['id_compra']}{number:05}",
        "uasg": 70000,
        "nomeUasg": "UNIDADE 0",
        "descricaoItem": text,
        "codigoItemMaterial": 116,
        "nomeMaterial": "CANETA ESFEROGRÁFICA, MATERIAL",
        "codigoItemServico": 0,
        "nomeServico": None,
        "quantidade": 10,
        "unidade": "UNIDADE",
        "valorEstimado": 25.0,
        "cpfVencedor": SUPPLIER_CPF,
        "nomeVencedorPf": SUPPLIER,
    }


def publication(n):
    sphere, branch, (state, town, town_code) = BUYERS[n % 5]
    cnpj = f"{n % 5 + 1:014}"
    unit = {
        "ufSigla": state,
        "municipioNome": town,
        "codigoIbge": town_code,
        "codigoUnidade": "1",
        "nomeUnidade": "Sede",
    }
    return {
        "numeroControlePNCP": f"{cnpj}-1-{n + 1:06}/2025",
        "anoCompra": 2025,
        "sequencialCompra": n + 1,
        "dataPublicacaoPncp": f"2025-03-{n + 1:02}T07:00:00",
        "orgaoEntidade": {"cnpj": cnpj, "razaoSocial": f"ÓRGÃO {n % 5}", "esferaId": sphere, "poderId": branch},
        "unidadeOrgao": unit,
        "modalidadeId": 15 if n == 9 else 8,
        "modalidadeNome": "Chamada pública" if n == 9 else "Dispensa",
        "situacaoCompraNome": "Divulgada no PNCP",
        "srp": n == 0,
        "usuarioNome": SUPPLIER,
        "numeroCompra": f"{90001 + n}",
        "dataAberturaProposta": "2025-03-20T08:00:00",
        **tender_totals(n),
    }


def portal_item(number):
    return {
        "numeroItem": number,
        "descricao": f"<p>arroz&nbsp;agulhinha</p> {number} kg",
        "materialOuServico": "M",
        "quantidade": 4.0,
        "unidadeMedida": "PACOTE ",
        "valorUnitarioEstimado": 0 if number == 2 else 25.0,
        "valorTotal": 0 if number == 2 else 100.0,
        "situacaoCompraItemNome": "Homologado" if number == 1 else "Fracassado",
        "temResultado": number == 1,
        "catalogo": {3: {"id": 1, "nome": "Catálogo do Compras.gov.br"}, 4: {"id": 2, "nome": "Outros"}}.get(number),
        "catalogoCodigoItem": "200" if number in (3, 4) else None,
    }


def result(value, situation=1):
    supplier = {"niFornecedor": SUPPLIER_CPF, "nomeRazaoSocialFornecedor": SUPPLIER}
    return {"valorTotalHomologado": value, "situacaoCompraItemResultadoId": situation, **supplier}
