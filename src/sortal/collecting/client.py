"""HTTP at a polite pace, with retries of the failures that may pass."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx

from sortal.errors import InputError

T = TypeVar("T")
Query = Mapping[str, str | int]

COMPRAS = "https://dadosabertos.compras.gov.br"
FILES = "https://repositorio.dados.gov.br"
PNCP = "https://pncp.gov.br"
SISCOMEX = "https://portalunico.siscomex.gov.br"

MAX_BACK_OFF = 60.0
MAX_WAIT = 900.0
_TRANSIENT = (404, 408, 422, 425, 429)  # PNCP sends 404 and 422 under load too.


class CollectError(RuntimeError):
    """A service failed or changed. The message says what is missing; the command exits with status 1."""


class Unavailable(CollectError):
    """One request or list could not be had in full, though others may be."""

    def __init__(self, message: str, status: int = 0, refused: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.refused = refused


@dataclass
class TransientError(Exception):
    """One try failed in a way that may pass."""

    reason: str
    status: int = 0
    wait: float = 0.0


class Client:
    """One pace for all threads: a wait that a service asks of one of them holds back the rest."""

    def __init__(self, base_url: str | None, pace: float, retries: int, say: Callable[[str], None]) -> None:
        self._base_url = _checked(base_url) if base_url is not None else None
        self._pace = pace
        self._retries = retries
        self._say = say
        self._next_turn = 0.0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self.http = httpx.Client(
            headers={"User-Agent": "sortal"}, timeout=httpx.Timeout(120, connect=20), follow_redirects=True
        )

    def close(self) -> None:
        """End the waits of other threads and drop the connections."""
        self._closed.set()
        self.http.close()

    def url(self, host: str, path: str, query: Query | None = None) -> str:
        """An address on a service, or on the base URL that stands in for all of them."""
        return str(httpx.URL((self._base_url or host) + path, params=query or None))

    def json(self, url: str, may_be_empty: bool = False, retries: int | None = None) -> Any:
        """A parsed reply, or None for an empty one where that is an answer."""
        return self.retrying(url, lambda: _parsed(self.http.get(url), may_be_empty), retries)

    def retrying(self, url: str, attempt: Callable[[], T], retries: int | None = None) -> T:
        """Try a request until it works, waiting twice as long each time, or as long as the service asks."""
        retries = self._retries if retries is None else retries
        failures = 0
        while True:
            self._take_turn()
            try:
                return attempt()
            except httpx.RequestError as error:
                if failures == self._retries and isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    raise CollectError(f"Cannot reach {url}: {error}. Check the network and the address.") from error
                busy = TransientError(f"the connection failed ({str(error) or type(error).__name__})")
            except TransientError as error:
                busy = error
            if busy.wait > MAX_WAIT:
                raise CollectError(f"{url} asks for a wait of {busy.wait / 60:,.0f} minutes. Try again after that.")
            failures += 1
            if failures > retries:
                self._hold(busy.wait)
                raise Unavailable(f"{url}: {busy.reason}, in {failures} tries", busy.status)
            wait = max(busy.wait, min(max(self._pace, 0.001) * 2 ** min(failures, 20), MAX_BACK_OFF))
            self._say(f"{httpx.URL(url).path}: {busy.reason}. Trying again in {wait:.0f} s.")
            self._hold(wait)

    def _hold(self, seconds: float) -> None:
        with self._lock:
            self._next_turn = max(self._next_turn, time.monotonic() + seconds)

    def _take_turn(self) -> None:
        wait = 0.0
        while not self._closed.wait(wait):
            with self._lock:
                wait = self._next_turn - time.monotonic()
                if wait <= 0:
                    self._next_turn = time.monotonic() + self._pace
                    return
        raise CollectError("The collection was stopped.")


def check_status(reply: httpx.Response) -> None:
    """Raise `TransientError` for a failure that may pass, and `Unavailable` for a refusal."""
    if reply.is_success:
        return
    reply.read()
    status, message = reply.status_code, _message(reply)
    reason = f"status {status}" + (f" ({message!r})" if message else "")
    invalid = status == 422 and re.search("inv[aá]lid", message, re.IGNORECASE)
    if invalid or not (status in _TRANSIENT or reply.is_server_error or "Retry-After" in reply.headers):
        raise Unavailable(f"{reply.url}: refused with {reason}", status, refused=True)
    raise TransientError(reason, status, _asked_wait(reply, message))


def _parsed(reply: httpx.Response, may_be_empty: bool) -> Any:
    check_status(reply)
    if may_be_empty and not reply.content.strip():
        return None
    try:
        parsed = reply.json()
    except ValueError:
        raise TransientError("the reply is a web page or is cut short, not JSON", wait=_asked_wait(reply, "")) from None
    if isinstance(parsed, dict) and "message" in parsed:
        raise TransientError(f"the reply is a notice ({_message(reply)!r})", wait=_asked_wait(reply, _message(reply)))
    return parsed


def _message(reply: httpx.Response) -> str:
    try:
        return str(reply.json()["message"])[:200]
    except (ValueError, KeyError, TypeError):
        return ""


def _asked_wait(reply: httpx.Response, message: str) -> float:
    """`Retry-After` holds seconds or a date. Compras.gov.br puts the seconds in its message instead."""
    header = reply.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    seconds = re.search(r"(\d+(?:\.\d+)?)\s*(?:s\b|se[cg])", message) if reply.status_code in (200, 429) else None
    return float(seconds[1]) if seconds else 0.0


def _checked(base_url: str) -> str:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(base_url)
        if url.scheme in ("http", "https") and url.host and not url.query and not url.fragment:
            return base_url.rstrip("/")
    raise InputError(f"`base_url=` {base_url!r} is not a web address. Write it like http://127.0.0.1:8000.")
