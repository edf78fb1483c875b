"""`serve` and `review` off loopback, called from another network namespace.

The test makes both namespaces and joins them to each other alone, so nothing listens on this computer's own network.
"""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest

import sortal

pytestmark = pytest.mark.slow

SERVER, CLIENT, PORT = "192.0.2.1", "192.0.2.2", 8000
TOKEN = "a-token-of-enough-length"
HOLD = ["sh", "-c", "echo ready; exec cat"]  # Keeps a namespace alive until its input is closed.
REQUEST = """
import http.client, json, sys
host, port, path, headers, body = json.loads(sys.argv[1])
connection = http.client.HTTPConnection(host, port, timeout=60)
try:
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
except ConnectionRefusedError:
    print(json.dumps({"status": None}))
else:
    reply = connection.getresponse()
    print(json.dumps({"status": reply.status, "cookie": reply.getheader("set-cookie"), "body": reply.read().decode()}))
"""


@contextmanager
def namespace(*line):
    """Gives the pid of a process in a new namespace, and the words that run a command there."""
    with subprocess.Popen([*line, *HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "ready\n":
            pytest.skip("network namespaces cannot be made here")
        yield str(holder.pid), ["nsenter", "--target", str(holder.pid), "--user", "--net", "--preserve-credentials"]


class Network:
    def __init__(self, in_server, in_client, folder):
        self.in_server, self.in_client, self.folder = in_server, in_client, folder

    @contextmanager
    def running(self, *arguments):
        """Runs a command on the server's side, and gives the address that it prints."""
        line = [*self.in_server, sys.executable, "-m", "sortal", *arguments, "-m", "tiny.sortal", "--port", str(PORT)]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=self.folder) as process:
            try:
                yield urlsplit(process.stdout.readline().strip())
            finally:
                process.terminate()

    def ask(self, path, token=None, body=None, **headers):
        headers |= {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        line = [*self.in_client, sys.executable, "-I", "-c", REQUEST, json.dumps([SERVER, PORT, path, headers, body])]
        return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("unshare, nsenter or ip is not on PATH")
    with (
        namespace("unshare", "--user", "--map-root-user", "--net") as (_, in_server),
        namespace(*in_server, "unshare", "--net") as (client_pid, in_client),
    ):
        link = f"ip link add server type veth peer name client netns {client_pid}"
        if subprocess.run([*in_server, *link.split()], check=False).returncode:
            pytest.skip("network namespaces cannot be joined here")
        for inside, name, address in ((in_server, "server", SERVER), (in_client, "client", CLIENT)):
            for step in (f"address add {address}/24 dev {name}", f"link set {name} up", "link set lo up"):
                subprocess.run([*inside, "ip", *step.split()], check=True)
        folder = tmp_path_factory.mktemp("namespaces")
        model = sortal.train(["red apple", "green apple", "blue pen", "black pen"], ["food", "food", "desk", "desk"])
        model.save(folder / "tiny.sortal")
        model.classify(["apple pen", "stapler"], output=folder / "coded.csv")
        yield Network(in_server, in_client, folder)


@pytest.mark.parametrize(
    ("command", "page", "call"), [(["serve"], "/docs", "/health"), (["review", "coded.csv"], "/", "/api/about")]
)
def test_another_computer_needs_the_token_and_a_name_that_is_allowed(network, monkeypatch, command, page, call):
    monkeypatch.delenv("SORTAL_TOKEN", raising=False)
    with network.running(*command) as address:
        assert (address.hostname, address.query, network.ask(call)["status"]) == ("127.0.0.1", "", None)

    with network.running(*command, "--host", "0.0.0.0", "--allow-host", "sortal.example") as address:
        (token,) = parse_qs(address.query)["token"]
        assert [network.ask(call, given)["status"] for given in (None, TOKEN, token)] == [401, 401, 200]
        hosts = address.netloc, f"sortal.example:{PORT}", f"other.example:{PORT}"
        assert [network.ask(call, token, Host=host)["status"] for host in hosts] == [200, 200, 403]
        assert network.ask(call, Host=hosts[1])["status"] == 401
        assert network.ask(call, token, Origin="http://other.example")["status"] == 403
        signed_in = network.ask(f"{address.path}?{address.query}")
        cookie = signed_in["cookie"].partition(";")[0]
        assert signed_in["status"] == 303
        assert [network.ask(path, Cookie=cookie)["status"] for path in (page, call)] == [200, 200]


def test_another_computer_classifies_with_the_token_that_was_given(network):
    with network.running("serve", "--host", SERVER, "--token", TOKEN) as address:
        assert (address.hostname, address.query) == (SERVER, f"token={TOKEN}")
        assert network.ask("/classify", body={"texts": ["apple"]})["status"] == 401
        reply = network.ask("/classify", TOKEN, {"texts": ["apple"]})
        assert json.loads(reply["body"])["results"][0]["sortal_guess"] == "food"
