"""The guard's policy, through its arguments: nothing here binds any address but loopback."""

import asyncio

import httpx
import pytest

from sortal.errors import InputError
from sortal.web.guard import Guard, listen

TOKEN = "a-token-of-some-length"


async def echo(scope, receive, send):
    body, message = b"", {"more_body": True}
    while message.get("more_body"):
        message = await receive()
        body += message["body"]
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": body})


def call(guard, method="GET", path="/", **options):
    async def go():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(guard), base_url="http://127.0.0.1:8000") as client:
            return await client.request(method, path, follow_redirects=True, **options)

    return asyncio.run(go())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "LOCALHOST:9000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": "http://127.0.0.1:8000"}, 200),
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}, 200),
        ({"host": ""}, 403),
        ({"host": "other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "localhost@other.example"}, 403),
        ({"host": "192.0.2.1"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors"}, 403),
    ],
)
def test_only_own_hosts_and_origins_are_answered(headers, status):
    answer = call(Guard(echo), headers=headers)
    assert answer.status_code == status
    assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_any_other_address_needs_a_token():
    guard = Guard(echo, "192.0.2.1", names=["office.example"])
    bearer = {"authorization": f"Bearer {guard.token}"}
    assert Guard(echo).token is None
    assert call(guard).status_code == call(guard, path="/?token=é").status_code == 401
    assert call(guard, headers={"authorization": "Bearer wrong"}).status_code == 401
    hosts = {"192.0.2.1:8000": 200, "office.example": 200, "other.example": 403}
    assert {host: call(guard, headers=bearer | {"host": host}).status_code for host in hosts} == hosts


def test_a_token_in_the_address_becomes_a_cookie():
    answer = call(Guard(echo, token=TOKEN), path=f"/docs?token={TOKEN}")
    assert (answer.status_code, str(answer.url)) == (200, "http://127.0.0.1:8000/docs")
    assert "HttpOnly" in answer.history[0].headers["set-cookie"]
    with pytest.raises(InputError, match="at least 16"):
        Guard(echo, token="short")


def test_an_oversized_body_is_refused_before_it_ends():
    sent = []

    async def chunks(count):
        for _ in range(count):
            sent.append(1)
            yield b"x" * 40

    guard = Guard(echo, max_body=100)
    assert call(guard, "POST", content=b"x" * 100).status_code == 200
    assert call(guard, "POST", content=b"x" * 101).status_code == 413
    assert call(guard, "POST", content=chunks(1000)).status_code == 413
    assert len(sent) == 3
    assert call(guard, "POST", content=chunks(2)).content == b"x" * 80


def test_a_busy_port_is_named():
    with listen() as first:
        first.listen()
        port = first.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is in use"):
            listen(port=port)
