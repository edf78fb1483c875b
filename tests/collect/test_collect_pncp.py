from dataclasses import replace

import pytest
from collect_server import THROTTLED, Reply

from sortal.collecting import CollectError
from sortal.errors import InputError

FIRST_ITEMS = r"2025/1/itens\?"


@pytest.fixture(autouse=True)
def few_modalities(server):
    """Each further one would only add empty replies."""
    server.modalities = [6, 8, 15]


def test_every_item_comes_with_the_federal_columns(server, fetch):
    server.largest = 5
    rows = fetch("pncp")
    assert len({row["item_id"] for row in rows}) == len(rows) == 30
    first, confidential, federal_code, own_code = rows[:4]
    assert first["item_id"] == "00000000000001-1-000001/2025-1"
    assert (first["text"], first["unit"], first["price_registration"]) == ("arroz agulhinha 1 kg", "PACOTE", True)
    assert (first["estimated_value"], first["awarded_value"], first["status"]) == (100.0, 50.0, "Homologado")
    assert (confidential["estimated_value"], confidential["awarded_value"]) == (None, None)
    assert (federal_code["label"], own_code["label"], own_code["catalogue_code"]) == ("MPAAAAE", None, None)
    assert rows[-1]["modality"] == "Chamada pública"
    assert not fetch.result.warnings
    assert list(first) == list(fetch("federal")[0])


@pytest.mark.parametrize("ignored", [False, True])
@pytest.mark.parametrize(
    ("scope", "buyers"),
    [
        ({"uf": "DF"}, {"DE", "FJ"}),
        ({"uf": "DF", "spheres": ["D"]}, {"DE"}),
        ({"municipality": "3599901"}, {"ME", "ML", "EE"}),
        ({"municipality": "sao  exemplo", "uf": "sp", "spheres": ["Municipal"]}, {"ME", "ML"}),
        ({"spheres": ["state,federal"]}, {"EE", "FJ"}),
    ],
)
def test_filters_hold_even_if_the_service_ignores_them(server, fetch, scope, buyers, ignored):
    server.ignores_filters = ignored
    assert {row["sphere"] + row["branch"] for row in fetch("pncp", scope=scope, awards=False)} == buyers
    assert not server.asked("resultados")


def test_a_long_span_is_cut_into_windows(fetch):
    town = {"municipality": "5300108"}
    assert fetch("pncp", scope=town | {"since": "2024-03-08"}) == fetch("pncp", scope=town)


def test_no_match_gives_the_columns_and_a_warning(fetch):
    assert fetch("pncp", scope={"uf": "AC"}) == []
    assert "No purchase matched" in str(fetch.result.warnings)


def test_a_loaded_service_changes_nothing(server, fetch):
    expected = fetch("pncp")
    server.largest = 5
    server.fault("Contratacao=8&pagina=1&", Reply(THROTTLED), Reply(status=404))
    server.fault("Contratacao=8&pagina=2&", Reply(status=422), Reply(status=204))
    server.fault("Contratacao=15&", Reply(status=204))
    server.fault(FIRST_ITEMS, Reply([]), Reply(status=503), lambda reply: replace(reply, body=reply.body[:2]))
    server.fault("2025/2/itens/quantidade", Reply(status=500))
    server.fault(r"2025/2/itens\?", lambda reply: replace(reply, body=reply.body[:1]))
    server.fault("resultados", Reply(status=429), Reply(status=204))
    assert fetch("pncp") == expected


def test_items_that_never_come_are_counted(server, fetch):
    server.fault(FIRST_ITEMS, lambda reply: replace(reply, body=reply.body[:10]), always=True)
    with pytest.raises(CollectError, match=r"items of purchase 0+1-1-000001/2025: .* 2 of its 12 records never came"):
        fetch("pncp")
    assert not fetch.output.exists()
    assert len(fetch("pncp", {"allow_missing": True})) == 28


def test_what_is_missing_can_be_allowed_and_fetched_later(server, fetch):
    server.fault("2025/[2-8]/itens", Reply(status=404), always=True)
    assert len(fetch("pncp", {"allow_missing": True})) == 16
    assert len(fetch.result.missing) == 7
    server.faults.clear()
    server.requests.clear()
    assert len(fetch("pncp")) == 30
    assert not server.asked("publicacao|2025/1/")
    assert not fetch.state.exists()


@pytest.mark.parametrize("status", [404, 503])
def test_a_service_that_is_down_ends_the_run_early(server, fetch, status):
    server.fault("", Reply(status=status), always=True)
    with pytest.raises(CollectError, match="seems to be down"):
        fetch("pncp")
    assert not server.asked("Contratacao=19")


def test_every_listed_modality_is_asked_for(server, fetch):
    server.modalities = [*range(1, 21), 23]
    server.world.publications[1]["modalidadeId"], server.world.publications[2]["modalidadeId"] = 20, 23
    assert len(fetch("pncp")) == 30 and not fetch.result.warnings


def test_without_the_list_of_modalities_the_known_ones_are_asked_for(server, fetch):
    server.modalities = range(1, 21)
    server.fault("modalidades", Reply(status=502), always=True)
    server.world.publications[1]["modalidadeId"] = 20
    assert len(fetch("pncp")) == 30 and "did not list its modalities" in str(fetch.result.warnings)
    server.modalities = range(2, 21)
    with pytest.raises(CollectError, match="in modality 1: "):
        fetch("pncp")


def test_a_towns_companies_under_sphere_n_are_kept(server, fetch):
    company, other = (server.world.publications[n]["orgaoEntidade"] for n in (1, 2))
    company |= {"esferaId": "N", "razaoSocial": "EMPRESA MUNICIPAL DE URBANISMO"}
    other |= {"esferaId": "N", "razaoSocial": "ÁGUAS DO EXEMPLO S.A."}

    def unfiled(**scope):
        return {row["buyer_name"] for row in fetch("pncp", scope=scope, awards=False) if row["sphere"] == "N"}

    assert unfiled(municipality="3599901", spheres=["M"]) == {company["razaoSocial"], other["razaoSocial"]}
    assert fetch.result.counts["Rows of bodies that are filed under no sphere (N)"] == 4
    assert unfiled(uf="SP", spheres=["M"]) == {company["razaoSocial"]}
    assert unfiled(municipality="3599901", spheres=["E"]) == set()


SECOND = {"numeroCompra": "90002/2025", "usuarioNome": "Sistema próprio"}
SAME_PURCHASE = {"objetoCompra": "Aquisição 1", "valorTotalEstimado": 1001.0}


@pytest.mark.parametrize(
    ("first", "second", "marked"),
    [
        ({}, SECOND, [7]),
        ({}, SECOND | {"dataPublicacaoPncp": "2025-05-02T07:00:00"}, [7]),
        ({"valorTotalHomologado": None}, SECOND, [2]),
        ({"situacaoCompraNome": "Revogada"}, SECOND, []),
        ({}, SECOND | {"dataAberturaProposta": "2025-03-21T08:00:00"}, []),
        ({}, {"numeroCompra": "90002"}, []),  # Another unit of the same body, on the same platform.
        ({"dataAberturaProposta": None}, SECOND | {"dataAberturaProposta": None}, []),
        ({"dataAberturaProposta": None}, SECOND | {"dataAberturaProposta": None} | SAME_PURCHASE, [7]),
    ],
)
def test_one_copy_of_a_tender_that_was_published_twice_is_marked(server, fetch, first, second, marked):
    server.world.publications[1] |= first
    server.world.publications[6] |= second
    server.world.publications[6]["unidadeOrgao"]["codigoUnidade"] = "2"
    rows = fetch("pncp", scope={"until": "2025-05-10"}, awards=False)
    assert len(rows) == 30
    assert [int(row["pncp_id"][-11:-5]) for row in rows if row["duplicate_tender"]] == marked * 2


@pytest.mark.parametrize(
    ("scope", "message"),
    [
        ({"since": "01/03/2025"}, "is not a date"),
        ({"since": "2025-04-01"}, "is after `until=`"),
        ({"since": "2018-01-01", "until": "2019-01-01"}, "starts in 2021.*legacy"),
        ({"since": "2999-01-01", "until": "2999-02-01"}, "in the future"),
        ({"uf": "XX"}, "no state 'XX'"),
        ({"spheres": ["town"]}, "no sphere 'town'"),
        ({"municipality": "Bom Jesus"}, "needs `uf=`"),
        ({"municipality": "350600"}, "seven digits"),
        ({"municipality": "3506003", "uf": "RJ"}, "is in SP, not RJ"),
    ],
)
def test_a_bad_scope_is_refused(fetch, scope, message):
    with pytest.raises(InputError, match=message):
        fetch("pncp", scope=scope)
