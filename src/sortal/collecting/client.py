"""HTTP, one request at a time and at each service's pace, with retries of transient failures."""

import os
import re
import ssl
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, TypeVar

import httpx
import truststore

from sortal.collecting.services import FILES, PNCP_DETAILS, PNCP_SEARCH, PublicService
from sortal.errors import InputError

T = TypeVar("T")
Query = Mapping[str, str | int]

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
    """One try failed, but another may succeed."""

    reason: str
    status: int = 0
    wait: float = 0.0


class Client:
    """`pace`, if given, replaces every service's own, and `base_url` every service's host."""

    def __init__(self, base_url: str | None, pace: float | None, retries: int, say: Callable[[str], None]) -> None:
        if not 0 <= (pace or 0) <= 3600 or retries < 0:
            raise InputError("`pace=` must be from 0 to 3600, and `retries=` 0 or more.")
        self._base_url = _checked(base_url) if base_url is not None else None
        self._pace = pace
        self._retries = retries
        self._say = say
        self._next_turn = defaultdict[PublicService, float](float)
        self.http = httpx.Client(
            # PNCP is reported to refuse some agents that do not begin as a browser's does.
            headers={"User-Agent": f"Mozilla/5.0 (compatible; Sortal/{version('sortal')})"},
            timeout=httpx.Timeout(120, connect=20),
            follow_redirects=True,
            verify=_system_certificates(),
        )

    def close(self) -> None:
        self.http.close()

    def pace(self, service: PublicService) -> float:
        """The seconds between a reply of this service and the next request to it."""
        return service.pace if self._pace is None else self._pace

    def url(self, service: PublicService, path: str, query: Query | None = None) -> str:
        return str(httpx.URL((self._base_url or service.host) + path, params=query or None))

    def json(self, service: PublicService, url: str, retries: int | None = None) -> Any:
        """A parsed reply. PNCP answers "nothing" with an empty one, which gives None."""
        may_be_empty = service in (PNCP_SEARCH, PNCP_DETAILS)
        return self.retrying(service, url, lambda: _parsed(self.http.get(url), may_be_empty), retries)

    def retrying(self, service: PublicService, url: str, attempt: Callable[[], T], retries: int | None = None) -> T:
        """Try a request until it works, waiting twice as long each time, or as long as the service asks or blocks."""
        retries, pace = self._retries if retries is None else retries, self.pace(service)
        failures = 0
        while True:
            time.sleep(max(self._next_turn[service] - time.monotonic(), 0))
            try:
                return attempt()
            except httpx.RequestError as error:
                failure = _connection_failure(url, error, is_last_try=failures == self._retries)
            except TransientError as error:
                failure = error
            finally:
                self._next_turn[service] = time.monotonic() + pace
            wait = failure.wait or (service.block + 1 if failure.status == 429 and service.block else 0)
            if wait > MAX_WAIT:
                raise CollectError(f"{url} asks for a wait of {wait / 60:,.0f} minutes. Try again after that.")
            self._next_turn[service] += wait
            failures += 1
            if failures > retries or (service == FILES and failure.status == 404):  # A file's 404 is final.
                tries = f", in {failures} tries" if failures > 1 else ""
                raise Unavailable(f"{url}: {failure.reason}{tries}", failure.status)
            wait = max(wait, min(max(pace, 0.001) * 2 ** min(failures, 20), MAX_BACK_OFF))
            self._say(f"{httpx.URL(url).path}: {failure.reason}. Trying again in {wait:.0f} s.")
            self._next_turn[service] = max(self._next_turn[service], time.monotonic() + wait)


def _system_certificates() -> ssl.SSLContext:
    """Trust what the operating system trusts, which includes an office's proxy, and any file in `SSL_CERT_FILE`."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            context.load_verify_locations(file)
        except OSError as error:
            raise InputError(
                f"Cannot read certificates from {file}: {error}. Correct or unset SSL_CERT_FILE."
            ) from error
    return context


def _connection_failure(url: str, error: httpx.RequestError, is_last_try: bool) -> TransientError:
    """A failure to try again after. A host that is not trusted, or still not reached, ends the run instead."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        raise CollectError(
            f"This computer does not trust the certificate of {url}: {error}. Behind a proxy, have the proxy's "
            "certificate installed in the system, or set SSL_CERT_FILE to its file."
        ) from error
    if is_last_try and isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        raise CollectError(f"Cannot reach {url}: {error}. Check the network and the address.") from error
    return TransientError(f"the connection failed ({str(error) or type(error).__name__})")


def check_status(reply: httpx.Response) -> None:
    """Raise `TransientError` for a failure that is worth a retry, and `Unavailable` for a refusal."""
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
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    seconds = re.search(r"(\d+(?:\.\d+)?)\s*(?:s\b|se[cg])", message) if reply.status_code in (200, 429) else None
    return float(seconds[1]) if seconds else 0.0


def _checked(base_url: str) -> str:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(base_url)
        if url.scheme in ("http", "https") and url.host and not url.query and not url.fragment:
            return base_url.rstrip("/")
    raise InputError(f"`base_url=` {base_url!r} is not a web address. Write it like http://127.0.0.1:8000.")
