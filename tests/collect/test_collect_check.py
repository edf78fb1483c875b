"""`collect check`, and certificates."""

import shutil
import ssl
import subprocess
import threading

import pytest
from collect_server import Reply, Services
from typer.testing import CliRunner

from sortal import collect
from sortal.cli import app


@pytest.fixture
def check(server):
    server.publish("catalogo_cnbs/catser.csv", server.world.services)
    return lambda: CliRunner().invoke(app, ["collect", "check", "--base-url", server.url], catch_exceptions=False)


def test_each_service_is_asked_once(server, check):
    result = check()
    assert (result.exit_code, result.stdout.count(": ok. The "), len(server.requests)) == (0, 5, 5)


def test_each_difference_is_named_and_the_other_services_are_still_checked(server, check):
    for record in server.world.items:
        record["descricao_longa"] = record.pop("descricaodetalhada")
    for record in server.world.services:
        del record["nomeGrupo"]
    server.publish("catalogo_cnbs/catser.csv", server.world.services)
    server.fault("publicacao", Reply(status=503))
    result = check()
    compras, files, search, details, siscomex = result.stdout.splitlines()
    assert (result.exit_code, len(server.requests)) == (1, 5)
    assert "FAILED" in compras and "'descricaodetalhada' is absent" in compras
    assert "'nomeGrupo' is absent" in files and "status 503" in search
    assert ": ok." in details and ": ok." in siscomex


def test_a_lesser_field_is_only_remarked_on(server, check):
    for record in server.world.publications:
        del record["srp"]
    result = check()
    assert result.exit_code == 0 and "PNCP's search: ok. Some replies lack the field 'srp'" in result.stdout


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH")
def test_a_proxys_certificate_is_refused_until_it_is_trusted(tmp_path, monkeypatch):
    line = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    names = ["-subj", "/CN=proxy", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*line.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Services() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        options = collect.Options(base_url=server.url.replace("http", "https"))
        try:
            with pytest.raises(collect.CollectError, match=r"does not trust the certificate.*SSL_CERT_FILE"):
                collect.catser(tmp_path / "out.csv", options=options)
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
            assert collect.catser(tmp_path / "out.csv", options=options).rows == {str(tmp_path / "out.csv"): 6}
        finally:
            server.shutdown()
