"""What both servers share: who may call them, how much may be sent, and how they start."""

import errno
import html
import ipaddress
import json
import os
import re
import secrets
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import parse_qs

from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sortal.errors import InputError, with_flags
from sortal.messages import Messages

LOOPBACK = "127.0.0.1"
MAX_BODY = 1 << 20
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = (
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
)
_HOST = re.compile(r"\[([0-9a-f:.]+)\](?::\d+)?|([\w.-]+)(?::\d+)?")
_TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,}")
_REFUSAL_PAGE = (
    '<!doctype html><html lang="{language}"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<title>{title}</title><h1>{title}</h1><p>{detail}</p></html>"
)
Headers = dict[bytes, bytes]


class Guard:
    """ASGI middleware for a server that listens on `host`.

    It refuses a foreign Host or Origin and a body over `max_body` bytes. Off loopback it asks for a token, and makes
    one if none is given. The token comes as `Authorization: Bearer`, or once as `?token=`, which sets a cookie.
    `names` are further host names by which the server is reached, and `policy` is its Content-Security-Policy.
    """

    def __init__(
        self,
        app: ASGIApp,
        host: str = LOOPBACK,
        token: str | None = None,
        max_body: int = MAX_BODY,
        names: Sequence[str] = (),
        policy: str = POLICY,
    ) -> None:
        if token and not _TOKEN.fullmatch(token):
            raise InputError("A token is at least 16 letters, digits, dots, dashes or underscores. Give a longer one.")
        self._app, self._max_body, self._local = app, max_body, is_loopback(host)
        self.token = token or (None if self._local else secrets.token_urlsafe(24))
        own = () if self._local else (host, socket.gethostname())
        self._names = {name.lower() for name in ("localhost", *own, *names)}
        self._headers = [*_HEADERS, (b"content-security-policy", policy.encode())]
        self._known_host: bytes | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *self._headers]
            await send(message)

        headers: Headers = dict(scope["headers"])
        if key := self._refusal(headers):
            return await _refuse(secured, headers, 403, key)
        if self.token and not self._has_token(scope, headers):
            return await self._ask_for_token(scope, headers, secured)
        length = headers.get(b"content-length", b"0")
        fits = len(length) < 20 and length.isdigit() and int(length) <= self._max_body
        body = await self._buffered_body(receive) if fits and b"transfer-encoding" in headers else receive
        if not fits or body is None:
            return await _refuse(secured, headers, 413, "too_large", n=self._max_body)
        return await self._app(scope, body, secured)

    def _refusal(self, headers: Headers) -> str | None:
        """The key of the message that refuses a foreign request, if this is one."""
        host, origin = headers.get(b"host", b"").lower(), headers.get(b"origin")
        if host != self._known_host:
            if not self._is_own_host(host.decode("latin-1")):
                return "foreign_host"
            self._known_host = host
        other_origin = origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host)
        other_site = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if other_origin or (other_site and headers.get(b"sec-fetch-mode") != b"navigate"):
            return "foreign_origin"
        return None

    def _is_own_host(self, host: str) -> bool:
        """Whether a Host header names this server. DNS rebinding needs a name, so off loopback any address passes."""
        if not (found := _HOST.fullmatch(host)):
            return False
        name = found[1] or found[2]
        return name in self._names or is_loopback(name) or (not self._local and _address(name) is not None)

    def _has_token(self, scope: Scope, headers: Headers) -> bool:
        scheme, _, bearer = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
        if scheme.lower() == "bearer":
            return self._is_token(bearer.strip())
        return self._is_token(cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(_cookie(scope), ""))

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), str(self.token).encode())

    async def _ask_for_token(self, scope: Scope, headers: Headers, send: Send) -> None:
        given = parse_qs(scope["query_string"].decode("latin-1")).get("token", [""])[0]
        if scope["method"] == "GET" and self._is_token(given):
            cookie = f"{_cookie(scope)}={self.token}; Path=/; HttpOnly; SameSite=Lax"
            path = "/" + re.sub(r"[^A-Za-z0-9/._-]", "", scope["path"]).lstrip("/")
            return await _send(send, 303, "", {"set-cookie": cookie, "location": path})
        return await _refuse(send, headers, 401, "needs_token")

    async def _buffered_body(self, receive: Receive) -> Receive | None:
        """Read a body of unstated length, to hand on whole. None as soon as it is too long."""
        body, message = bytearray(), {"more_body": True}
        while message.get("more_body"):
            message = await receive()  # type: ignore[assignment]
            body += message.get("body", b"")  # type: ignore[arg-type]
            if len(body) > self._max_body:
                return None
        waiting: list[Message] = [{**message, "body": bytes(body)}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return replay


def is_loopback(host: str) -> bool:
    """Whether only this computer can reach the address."""
    address = _address(host)
    return host.lower() == "localhost" or (address is not None and address.is_loopback)


def listen(host: str = LOOPBACK, port: int = 0) -> socket.socket:
    """Take a port, or any free one for 0. Call it before slow work, so that a busy port is refused at once."""
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Give `port=` a number up to 65535, or 0 for any that is free.")
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)  # With its protocol named, asyncio turns off Nagle's delay.
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host!r}: {error}. Give `host=` an address of this computer.") from error
    try:
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise _bind_error(host, port, error) from error
    return listener


def run(guard: Guard, listener: socket.socket, announce: Callable[[str], object], path: str = "/") -> None:
    """Serve until Ctrl-C. `announce` is given the address to open, with any token, once connections are taken."""
    import uvicorn

    config = uvicorn.Config(
        guard, log_config=None, access_log=False, server_header=False, proxy_headers=False, timeout_graceful_shutdown=3
    )
    host, port = listener.getsockname()[:2]
    with listener, suppress(KeyboardInterrupt):
        try:
            listener.listen(config.backlog)
        except OSError as error:  # Another server was starting on the same port.
            raise _bind_error(host, port, error) from error
        config.load()
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        announce(f"http://{shown}:{port}{path}" + (f"?token={guard.token}" if guard.token else ""))
        uvicorn.Server(config).run([listener])


def _bind_error(host: str, port: int, error: OSError) -> InputError:
    if error.errno == errno.EADDRINUSE:
        return InputError(f"Port {port} is in use. Stop what is using it, or choose another with `port=`.")
    return InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Check `host=` and `port=`.")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _cookie(scope: Scope) -> str:
    """Browsers share cookies between ports, so each server names its own."""
    return f"sortal_{(scope.get('server') or ('', 0))[1]}"


async def _refuse(send: Send, headers: Headers, status: int, key: str, **values: int) -> None:
    """Say why, in the caller's language: as a page to a browser that asked for one, and otherwise as JSON."""
    say = Messages("guard", "pt" if headers.get(b"accept-language", b"").lower().startswith(b"pt") else "en")
    detail, more = with_flags(say(key, **values)), {"www-authenticate": "Bearer"} if status == 401 else {}
    if b"text/html" not in headers.get(b"accept", b""):
        return await _send(send, status, json.dumps({"detail": detail}), more | {"content-type": "application/json"})
    title = say("token_title") if status == 401 else say("refused_title")
    page = _REFUSAL_PAGE.format(language=say.language, title=title, detail=html.escape(detail))
    return await _send(send, status, page, more | {"content-type": "text/html; charset=utf-8"})


async def _send(send: Send, status: int, text: str, headers: dict[str, str]) -> None:
    body = text.encode()
    encoded = [
        (name.encode(), value.encode()) for name, value in (headers | {"content-length": str(len(body))}).items()
    ]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})
