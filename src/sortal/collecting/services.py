"""The public services, and the pace that each allows. docs/collect.md gives the source of each limit."""

from typing import NamedTuple


class PublicService(NamedTuple):
    name: str
    host: str
    pace: float  # Seconds from the end of one reply to the next request.
    block: float = 0  # Seconds for which it refuses a client that went too fast, if its 429 does not say.


COMPRAS = PublicService("Compras.gov.br", "https://dadosabertos.compras.gov.br", 0.6)
FILES = PublicService("The file repository", "https://repositorio.dados.gov.br", 1.0)
FILES_ROOT = "/seges/comprasgov/"
# The limit is 5 requests in 15 s.
PNCP_SEARCH = PublicService("PNCP's search", "https://pncp.gov.br", 3.1, block=40)
# The limit is 150 requests in 10 s, but PNCP asks for more than a second between calls.
PNCP_DETAILS = PublicService("PNCP's details", "https://pncp.gov.br", 1.1, block=40)
SISCOMEX = PublicService("Siscomex", "https://portalunico.siscomex.gov.br", 1.0)
