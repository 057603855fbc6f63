"""Binding, stopping and the token, on real processes."""

import socket
import subprocess
import sys

import httpx
import pytest

from linkadapt.errors import UserError
from linkadapt.web.access import Access
from linkadapt.web.serve import serve
from tests.support import environment, running

SLOW_SERVICE = """
import asyncio
from linkadapt.web.app import Service
from linkadapt.web.serve import serve

async def slow(body):
    print("working", flush=True)
    await asyncio.sleep(0.5)
    return body

app = Service()
app.shortcuts["/slow"] = slow
serve(lambda: app, "127.0.0.1", 0, exit_with_stdin=True)
print("cleaned up")
"""


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in ("TOKEN", "ALLOW_ANONYMOUS"):
        monkeypatch.delenv(f"LINKADAPT_{name}", raising=False)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_an_open_address_is_refused_without_a_token(host, monkeypatch):
    monkeypatch.setenv("LINKADAPT_TOKEN", "")
    with pytest.raises(UserError, match="LINKADAPT_TOKEN"):
        serve(pytest.fail, host, 0)


@pytest.mark.parametrize("name", ["LINKADAPT_TOKEN", "LINKADAPT_ALLOW_ANONYMOUS"])
def test_a_token_or_the_opt_out_allows_an_open_address(name, monkeypatch):
    with pytest.raises(UserError):
        Access.from_environment().check_bind("0.0.0.0")
    monkeypatch.setenv(name, "1")
    Access.from_environment().check_bind("0.0.0.0")


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match=f"Port {port} .* already in use"):
            serve(pytest.fail, "127.0.0.1", port)


@pytest.mark.parametrize("stop", ["terminate", "close stdin"])
def test_stopping_answers_the_open_request_and_logs_nothing(stop):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", SLOW_SERVICE]
    with running(command, env=environment(), text=True, **pipes) as process:
        url = httpx.URL(process.stdout.readline().removeprefix("Listening on ").strip())
        with socket.create_connection((url.host, url.port), 60) as caller:
            caller.sendall(b"POST /slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n42")
            assert process.stdout.readline() == "working\n"
            process.terminate() if stop == "terminate" else process.stdin.close()
            assert caller.makefile("rb").read().endswith(b"\r\n\r\n42")
        assert process.wait(60) == 0
        assert (process.stdout.read(), process.stderr.read()) == ("cleaned up\n", "")
