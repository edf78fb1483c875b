"""The public services on loopback, with made-up records and their documented quirks."""

import csv
import io
import json
import random
import re
import threading
import zipfile
from dataclasses import dataclass, field
from datetime import date
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from collect_records import World

THROTTLED = b"<html><body>Muitas requisicoes</body></html>"


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: int | None = None  # The connection drops after this many bytes of the body.


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    time: float

    @property
    def line(self):
        return self.path + "?" + "&".join(f"{name}={value}" for name, value in self.query.items()) + "&"


class Clock:
    """Stands in for the module `time` in the client and the server, so that waiting takes no time."""

    def __init__(self):
        self.now = 1000.0

    def monotonic(self):
        return self.now

    def time(self):
        return 1.8e9 + self.now

    def sleep(self, seconds):
        self.now += seconds


@dataclass
class Limit:
    """So many requests in so many seconds. One more starts a block, and a request during the block renews it."""

    requests: int
    seconds: float
    block: float
    reply: Reply
    times: list = field(default_factory=list)
    blocked_until: float = 0

    def refuses(self, now):
        self.times = [*(earlier for earlier in self.times if now - earlier < self.seconds - 1e-6), now]
        if refused := now < self.blocked_until or len(self.times) > self.requests:
            self.blocked_until = now + self.block
        return refused


def limits():
    """PNCP's are those that its support is reported to give. That of Compras.gov.br is unconfirmed."""
    notice = {"statusCode": 429, "message": "Rate limit is exceeded. Try again in 60 seconds."}
    return {
        "/api/consulta/": Limit(5, 15, 40, Reply(THROTTLED, 429)),
        "/api/pncp/": Limit(150, 10, 40, Reply(THROTTLED, 429)),
        "/modulo-": Limit(100, 60, 60, Reply(notice, 429)),
    }


class Services(ThreadingHTTPServer):
    """`largest` caps pages, so that a few records make many. `fault` spoils replies whose address matches.

    `unsteady` is the share of a Compras.gov.br list's records that change places at each request.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.world, self.requests, self.faults, self.files = World(), [], [], {}
        self.largest, self.ignores_filters, self.modalities = 500, False, range(1, 21)
        self.clock, self.limits, self.refused = Clock(), limits(), 0
        self.unsteady, self.chance = 0, random.Random(0)
        self.lock = threading.Lock()

    def handle_error(self, request, client_address):
        """Killed clients are expected."""

    def fault(self, pattern, *replies, always=False):
        """Each reply is used once, or else `always`. A function gets the true reply and gives another."""
        self.faults.append((pattern, list(replies), always))

    def asked(self, pattern):
        return [request for request in self.requests if re.search(pattern, request.line)]

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            for prefix, limit in self.limits.items():
                if request.path.startswith(prefix) and limit.refuses(request.time):
                    self.refused += 1
                    return limit.reply
            reply, fault = self.route(request), None
            for pattern, replies, always in self.faults:
                if replies and re.search(pattern, request.line):
                    fault = replies[0] if always else replies.pop(0)
                    break
        return (fault(reply) if callable(fault) else fault) or reply

    def route(self, request):
        path, query = request.path, request.query
        if path.startswith("/modulo-"):
            return self.compras(path.rsplit("/", 1)[1], query)
        if path.startswith("/api/") and not request.headers.get("User-Agent", "").startswith("Mozilla/"):
            return Reply(status=403)
        if path == "/api/pncp/v1/modalidades":
            return Reply([{"id": n, "nome": f"Modalidade {n}", "statusAtivo": n != 15} for n in self.modalities])
        if path == "/api/consulta/v1/contratacoes/publicacao":
            return self.publications(query)
        if parts := re.fullmatch(r"/api/pncp/v1/orgaos/(\d+)/compras/(\d+)/(\d+)/itens(.*)", path):
            return self.details(f"{parts[1]}-1-{int(parts[3]):06}/{parts[2]}", parts[4], query)
        if path == "/classif/api/publico/nomenclatura/download/json" and query == {"perfil": "PUBLICO"}:
            return Reply(self.world.ncm)
        return self.file(request)

    def compras(self, endpoint, query):
        size = int(query.get("tamanhoPagina", 10))
        if not 10 <= size <= 500:
            return Reply({"message": "tamanhoPagina deve estar entre 10 e 500"}, 400)
        try:
            records = self.compras_records(endpoint, query)
        except KeyError:
            return Reply({"statusCode": 404, "message": "Resource not found"}, 404)
        except ValueError:
            return Reply({"message": "Período maior que 365 dias"}, 400)
        records = list(records)
        moved = self.chance.sample(range(len(records)), round(self.unsteady * len(records)))
        for place, record in zip(sorted(moved), [records[place] for place in moved], strict=True):
            records[place] = record
        page = self.page(records, query, size)
        return Reply({"resultado": page, "totalRegistros": len(records), "totalPaginas": 0, "paginasRestantes": 1})

    def compras_records(self, endpoint, query):
        world = self.world
        match endpoint:
            case "4_consultarItemMaterial":
                wanted = None if self.ignores_filters else query.get("codigoItem")
                return [item for item in world.materials if wanted in (None, str(item["codigoItem"]))]
            case "2_consultarItensContratacoes_PNCP_14133":
                return dated(world.items, "dataInclusaoPncp", query)
            case "1_consultarContratacoes_PNCP_14133":
                modality = int(query["codigoModalidade"])
                return [
                    p for p in dated(world.purchases, "dataPublicacaoPncp", query) if p["codigoModalidade"] == modality
                ]
            case "1.1_consultarContratacoes_PNCP_14133_Id":
                return [purchase for purchase in world.purchases if purchase[query["tipo"]] == query["codigo"]]
            case "1_consultarLicitacao":
                return dated(world.tenders, "data_publicacao", query, ("_inicial", "_final"))
            case "2.1_consultarItemLicitacao_Id":
                return [item for item in world.tender_items if item["idCompra"] == query["id_compra"]]
        return world.lists[endpoint]

    def page(self, records, query, size):
        size, number = min(size, self.largest), int(query.get("pagina", 1))
        return records[(number - 1) * size : number * size]

    def publications(self, query):
        first, last = (date.fromisoformat(query[name]) for name in ("dataInicial", "dataFinal"))
        size, modality = int(query.get("tamanhoPagina", 50)), int(query["codigoModalidadeContratacao"])
        if size > 50 or "pagina" not in query or (last - first).days > 364:
            return Reply({"message": "Consulta inválida"}, 400)
        if modality not in self.modalities:
            return Reply({"message": "Código da modalidade inválido"}, 422)
        place = (
            {} if self.ignores_filters else {"ufSigla": query.get("uf"), "codigoIbge": query.get("codigoMunicipioIbge")}
        )
        records = [
            record
            for record in self.world.publications
            if record["modalidadeId"] == modality
            and str(first) <= record["dataPublicacaoPncp"][:10] <= str(last)
            and all(given in (None, record["unidadeOrgao"][name]) for name, given in place.items())
        ]
        if page := self.page(records, query, size):
            return Reply({"data": page, "totalRegistros": len(records), "totalPaginas": -(-len(records) // size)})
        return Reply(status=204 if modality % 2 else 200)

    def details(self, purchase, rest, query):
        if (items := self.world.portal_items.get(purchase)) is None:
            return Reply({"message": "Contratação não cadastrada."}, 404)
        if rest == "/quantidade":
            return Reply(len(items))
        if rest:
            results = self.world.results.get((purchase, int(rest.split("/")[1])))
            return Reply(results) if results else Reply(status=204)
        paged = "pagina" in query and "tamanhoPagina" in query
        return Reply(self.page(items, query, int(query["tamanhoPagina"])) if paged else items[:10])

    def publish(self, path, records, delimiter=";"):
        """Put records in the repository, as a CSV file or a zipped one."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list(records[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(records)
        data = text.getvalue().encode()
        if path.endswith(".zip"):
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                archive.writestr("inner.csv", data)
            data = packed.getvalue()
        self.files[f"/seges/comprasgov/{path}"] = data

    def file(self, request):
        if (data := self.files.get(request.path)) is None:
            return Reply(b"<html>Not found</html>", 404)
        headers = {"ETag": f'"{sha1(data).hexdigest()}"', "Content-Type": "text/csv"}
        if request.headers.get("If-Range") != headers["ETag"]:
            return Reply(data, 200, headers)
        start = int(re.search(r"\d+", request.headers["Range"])[0])
        if start >= len(data):
            return Reply(status=416)
        return Reply(data[start:], 206, headers | {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"})


def dated(records, name, query, ends=("Inicial", "Final")):
    """The final date stands for its first moment, so that day is left out."""
    first, last = (query[name + end] for end in ends)
    if (date.fromisoformat(last) - date.fromisoformat(first)).days > 365:
        raise ValueError
    return [record for record in records if first <= record[name] <= last]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        request = Request(url.path, dict(parse_qsl(url.query)), dict(self.headers), self.server.clock.monotonic())
        reply = self.server.answer(request)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        kind = "text/html" if body.startswith(b"<") else "application/json"
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: reply.cut])
        self.close_connection = reply.cut is not None

    def log_message(self, *arguments):
        pass
