"""Columns are found under the headings that real exports use."""

import pytest

from sortal.errors import InputError
from sortal.model.labelled import Labelled
from sortal.tables import open_table

# Each export's headings, with the role that a heading must get after an equals sign. No other role may be found.
EXPORTS = {
    "NF-e items": "CHAVE DE ACESSO;NATUREZA DA OPERAÇÃO;DATA EMISSÃO=date;CPF/CNPJ Emitente;"
    "RAZÃO SOCIAL EMITENTE=supplier;UF EMITENTE;CNPJ DESTINATÁRIO;NOME DESTINATÁRIO=buyer;NÚMERO PRODUTO;"
    "DESCRIÇÃO DO PRODUTO/SERVIÇO=text;CÓDIGO NCM/SH;NCM/SH (TIPO DE PRODUTO);QUANTIDADE=quantity;UNIDADE=unit;"
    "VALOR UNITÁRIO=unit_price;VALOR TOTAL=amount",
    "Transparência contracts": "Código Órgão;Nome Órgão=buyer;Nome UG;Código Item Compra;"
    "Descrição Complementar Item Compra;Descrição Item Compra=text;Quantidade Item=quantity;Valor Item=amount",
    "Compras.gov.br": "idCompra;descricaoResumida;materialOuServicoNome;descricaodetalhada=text;unidadeMedida=unit;"
    "quantidade=quantity;valorUnitarioEstimado;valorUnitarioResultado=unit_price;valorTotalResultado=amount;"
    "codFornecedor;nomeFornecedor=supplier;dataAtualizacaoPncp;dataResultado=date;descricaoNCM",
    "LicitaCon": "CD_ORGAO=buyer;NR_ITEM;DS_ITEM=text;QT_ITENS=quantity;SG_UNIDADE_MEDIDA=unit;VL_UNITARIO_ESTIMADO;"
    "VL_TOTAL_ESTIMADO;DT_REF_VALOR_ESTIMADO;PC_BDI_ESTIMADO;DS_FONTE_REFERENCIA;VL_UNITARIO_HOMOLOGADO=unit_price;"
    "VL_TOTAL_HOMOLOGADO=amount",
    "a town's sheet": "Objeto;Unidade Gestora=buyer;Especificação do Material=text;Unid.=unit;Qtde.=quantity;"
    "Vlr. Unit. (R$)=unit_price;Total (%);Valor do ICMS;Vlr. Total (R$)=amount",
    "United Kingdom": "Entity=buyer;Date of Payment=date;Expense Type;Supplier=supplier;Transaction number;"
    "Narrative=text;VAT amount;Amount in Sterling=amount",
    "USAspending": "federal_action_obligation=amount;action_date=date;awarding_agency_code;awarding_agency_name=buyer;"
    "recipient_name=supplier;naics_description;product_or_service_code_description;transaction_description=text",
}
ROLES = ("text", "amount", "quantity", "unit", "unit_price", "buyer", "supplier", "date")


@pytest.mark.parametrize("export", EXPORTS)
def test_each_role_is_found(export):
    columns = [column.partition("=") for column in EXPORTS[export].split(";")]
    source = open_table({heading: ["x"] for heading, _, _ in columns})
    assert {role: source.find(role) for role in ROLES if source.find(role)} == {r: h for h, _, r in columns if r}


def test_the_only_column_of_words_is_the_text(caplog):
    caplog.set_level("INFO", "sortal")
    table = {"ref": ["SKU1"], "what": ["blue pen"], "when": ["2024-01-02"], "supplier": ["Acme"], "paid": ["R$ 5"]}
    assert open_table(table).text_columns() == ["what"]
    assert caplog.messages == ["the table: took 'what' as the text."]
    with pytest.raises(InputError, match="no text column"):
        open_table(table | {"why": ["for school"]}).text_columns()


def test_a_first_item_is_not_lost_as_a_header(tmp_path):
    (tmp_path / "a.csv").write_text("milk;10,00\npen;20,00\n")
    with pytest.raises(InputError, match="no text column"):
        open_table(tmp_path / "a.csv", ["text"]).text_columns()


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ({"label": ["pens", "food"]}, {}, "no text column"),
        ({"amount": [1.5], "label": ["pens"]}, {}, "no text column"),
        ({"n": [1, 2], "kind": ["pens", "food"]}, {"label": "kind"}, "no text column"),
        ({"text": ["pen"], "label": ["pens"]}, {"text": "label"}, "both the text and the label"),
    ],
)
def test_the_label_is_never_also_the_text(table, options, cause):
    with pytest.raises(InputError, match=cause):
        Labelled(table, **options)
