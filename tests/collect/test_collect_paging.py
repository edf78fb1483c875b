import logging
import random
import socket
from dataclasses import replace
from email.utils import formatdate
from itertools import pairwise

import pytest
from collect_records import item
from collect_server import THROTTLED, Reply

from sortal.collecting import CollectError

ITEMS = "2_consultarItens"


def with_records(change):
    return lambda reply: replace(reply, body=reply.body | {"resultado": change(reply.body["resultado"])})


FAULTS = [
    Reply(THROTTLED),
    Reply({"message": "Limite excedido"}),
    Reply(),
    *(Reply(status=status) for status in (204, 404, 422, 429, 500, 502)),
    lambda reply: replace(reply, cut=20),
    with_records(lambda records: records[:3]),
    with_records(lambda records: []),
    Reply({"resultado": [], "totalRegistros": 0, "totalPaginas": 0, "paginasRestantes": 0}),
]


@pytest.fixture
def expected(server, fetch):
    rows = fetch("federal")
    fetch.output.unlink()
    server.largest = 7
    server.requests.clear()
    return rows


@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_is_taken_for_the_end(server, fetch, expected, fault):
    for page in (1, 3, 5):
        server.fault(f"{ITEMS}.*pagina={page}&", fault)
    assert fetch("federal") == expected


@pytest.mark.parametrize("seed", range(8))
def test_random_faults_give_every_row_or_no_file(server, fetch, expected, seed):
    chance = random.Random(seed)
    server.fault("", *(chance.choice(FAULTS[:-1]) if chance.random() < 0.3 else None for _ in range(40)))
    for _ in range(10):
        try:
            assert fetch("federal") == expected
            return
        except CollectError:
            assert not fetch.output.exists()
    pytest.fail("the collection never finished")


def test_a_list_that_shrinks_while_it_is_read(server, fetch, expected):
    server.fault(f"{ITEMS}.*pagina=2&", lambda reply: server.world.items.pop(0) and reply)
    assert fetch("federal") == expected[1:]


def test_a_list_that_moves_between_runs_with_the_same_total(server, fetch, expected):
    server.fault(f"{ITEMS}.*pagina=3&", *[Reply(status=500)] * 3)
    with pytest.raises(CollectError):
        fetch("federal")
    server.world.items.append(server.world.items.pop(0))
    assert fetch("federal") == expected


def test_a_record_that_the_service_holds_twice(server, fetch):
    expected = fetch("catmat")
    items = server.world.materials
    items += [items[1] | {"codigoItem": 1000 + n} for n in range(500)] + [items[0]]
    assert fetch("catmat") == expected
    assert min(fetch.result.rows.values()) == 7 and max(fetch.result.rows.values()) == 525


def test_a_service_that_ignores_the_page_number(server, fetch, expected):
    server.fault(ITEMS, with_records(lambda _: server.world.items[:7]), always=True)
    with pytest.raises(CollectError, match=r"items of 2025-03-01 to 2025-03-10: .* 23 of its 30 records never came"):
        fetch("federal")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda record: {k: v for k, v in record.items() if k != "descricaodetalhada"},
            "'descricaodetalhada' is absent",
        ),
        (lambda record: record | {"quantidade": "dez"}, "'quantidade' holds another kind"),
        (lambda record: record | {"dataInclusaoPncp": "01/03/2025"}, "'dataInclusaoPncp' holds another kind"),
        (lambda record: record | {"unidadeMedida": {"nome": "UN"}}, "'unidadeMedida' holds a list or an object"),
    ],
)
def test_a_changed_field_is_named(server, fetch, change, message):
    server.world.items = server.world.items[:1]
    server.fault(ITEMS, with_records(lambda records: list(map(change, records))))
    with pytest.raises(CollectError, match=message):
        fetch("federal")


@pytest.mark.parametrize("name", ["resultado", "totalRegistros"])
def test_a_changed_envelope_is_named(server, fetch, name):
    server.fault("", lambda reply: Reply({key: value for key, value in reply.body.items() if key != name}))
    with pytest.raises(CollectError, match=f"'{name}' is absent"):
        fetch("catser")


def test_a_lesser_field_that_is_gone_leaves_a_warning(server, fetch):
    for purchase in server.world.purchases:
        del purchase["srp"]
    assert {row["price_registration"] for row in fetch("federal")} == {None}
    assert "'srp'" in str(fetch.result.warnings)


def gaps(server):
    return [later.time - earlier.time for earlier, later in pairwise(server.requests)]


def test_waits_are_as_long_as_the_service_asks(server, fetch):
    server.fault(
        "",
        Reply(status=429, headers={"Retry-After": "10"}),
        Reply({"statusCode": 429, "message": "Rate limit is exceeded. Try again in 20 seconds."}, 429),
        lambda _: Reply(status=503, headers={"Retry-After": formatdate(server.clock.time() + 31, usegmt=True)}),
    )
    assert len(fetch("catser", {"retries": 3})) == 6
    assert all(gap >= least for gap, least in zip(gaps(server), (10, 20, 30), strict=True))


def test_waits_double(server, fetch):
    server.fault("", *[Reply(status=500)] * 3)
    fetch("catser", {"retries": 3, "pace": 2})
    assert all(gap >= least for gap, least in zip(gaps(server), (4, 8, 16), strict=True))


def test_the_default_pace_keeps_within_every_limit(server, fetch):
    server.largest = 2
    assert len(fetch("pncp")) == len(fetch("federal")) == 30
    assert server.refused == 0 and len(server.asked("/api/consulta/")) > 40
    assert min(later.time - earlier.time for earlier, later in pairwise(server.asked("/api/pncp/"))) > 1


def test_a_block_is_waited_out_in_full(server, fetch):
    assert len(fetch("pncp", {"pace": 0.6})) == 30
    searches = [request.time for request in server.asked("/api/consulta/")]
    waits = [later - earlier for earlier, later in pairwise(searches) if later - earlier > 1]
    assert len(waits) == server.refused > 0 and min(waits) >= 40


def test_the_time_is_told_before_it_is_spent(server, fetch, caplog):
    told = []
    with caplog.at_level(logging.INFO, "sortal"):
        logging.getLogger("sortal").addHandler(caplog.handler)
        server.fault("publicacao", lambda reply: told.append(caplog.text) or reply)
        server.fault("quantidade", lambda reply: told.append(caplog.text) or reply)
        try:
            fetch("pncp", awards=False)
        finally:
            logging.getLogger("sortal").removeHandler(caplog.handler)
    assert "Listing the purchases: about 40 requests, which take at least 2 minutes." in told[0]
    assert "Items of 10 purchases: about 20 requests, which take at least 22 seconds." in told[1]
    assert (len(server.asked("publicacao")), len(server.asked("/itens"))) == (38, 20)


@pytest.mark.parametrize(("count", "unsteady", "seed"), [(12_000, 0.01, 0), (1500, 0.03, 1), (1500, 0.03, 2)])
def test_repeated_rows_and_unsteady_paging_lose_nothing(server, fetch, count, unsteady, seed):
    server.unsteady, server.chance = unsteady, random.Random(seed)
    items = server.world.items = [item(server.world.purchases[0], 2, idCompraItem=f"{n:022}") for n in range(count)]
    for repeated in server.chance.sample(items, 5):
        items.insert(server.chance.randrange(count), repeated)
    assert [row["item_id"] for row in fetch("federal")] == [f"{n:022}" for n in range(count)]


def test_repeats_do_not_hide_records_that_never_come(server, fetch):
    items = server.world.items = [item(server.world.purchases[0], 2, idCompraItem=f"{n:022}") for n in range(700)]
    items.append(items[0])
    server.unsteady = 0.01
    server.fault(ITEMS, with_records(lambda records: [one for one in records if one is not items[600]]), always=True)
    with pytest.raises(CollectError, match="of its 701 records never came"):
        fetch("federal")


@pytest.mark.parametrize(
    ("reply", "message"),
    [(Reply(status=429, headers={"Retry-After": "7200"}), "wait of 120 minutes"), (Reply(status=403), "refused")],
)
def test_a_refusal_or_a_long_wait_is_not_retried(server, fetch, reply, message):
    server.fault("", reply)
    with pytest.raises(CollectError, match=message):
        fetch("catser")
    assert len(server.requests) == 1


def test_a_service_that_cannot_be_reached_ends_the_run(fetch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(CollectError, match="Cannot reach"):
            fetch("catmat", {"base_url": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
