"""Input far past each limit, against a controller that has little memory to spare."""

import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from linkadapt.api import limits
from tests.support import need, service

SPARE_BYTES = 700 << 20


@pytest.fixture(scope="module")
def http():
    need(hasattr(resource, "prlimit"), "needs Linux's prlimit")
    with (
        service("controller") as controller,
        httpx.Client(base_url=controller.url, trust_env=False, timeout=120) as http,
    ):
        http.post("/decide", json={})
        data_pages = int(Path(f"/proc/{controller.pid}/statm").read_text().split()[5])
        cap = data_pages * resource.getpagesize() + SPARE_BYTES
        resource.prlimit(controller.pid, resource.RLIMIT_DATA, (cap, cap))
        yield http
        assert http.get("/agents/default").json()["stats"]["decisions"] == 1


def repeated(head, item, tail, size):
    return head + item * ((size - 200) // len(item)) + tail


BODY, IMPORT = limits.MAX_BODY_BYTES, limits.MAX_IMPORT_BYTES
CASES = {
    "rows": ("/step", b'{"decide":[', b"{},", b"{}]}", BODY),
    "name": ("/decide", b'{"ue":"', b"x", b'"}', BODY),
    "depth": ("/step", b'{"decide":', b"[", b"", BODY),
    "digits": ("/decide", b'{"cqi":', b"9", b"}", BODY),
    "import depth": ("/agents/a/import", b'{"table":', b"[", b"", IMPORT),
    "import rows": ("/agents/a/import", b'{"ues":[', b"{},", b"{}]}", IMPORT),
    "import table": ("/agents/a/import", b'{"table":[', b"0,", b"0]}", IMPORT),
}


@pytest.mark.parametrize("case", CASES)
def test_the_largest_bad_body_gets_a_short_refusal(http, case):
    path, *shape = CASES[case]
    refusal = http.post(path, content=repeated(*shape))
    assert refusal.status_code in (413, 422)
    assert len(refusal.content) < 10_000


@pytest.mark.parametrize("path", ["/decide", "/agents/a/import"])
def test_a_flood_of_unknown_fields_gets_a_short_refusal(http, path):
    refusal = http.post(path, content=b"{%s}" % b",".join(b'"%x":0' % i for i in range(400_000)))
    assert refusal.status_code == 422
    assert len(refusal.content) < 10_000


def test_endless_bodies_from_many_callers_are_cut_off(http):
    def send(_):
        return http.post("/step", content=(bytes(1 << 20) for _ in range(64))).status_code

    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(send, range(16))) == {413}


def test_endless_headers_are_cut_off(http):
    with socket.create_connection((http.base_url.host, http.base_url.port), 60) as caller:
        caller.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ")
        with pytest.raises(ConnectionError):
            caller.sendall(b"x" * (64 << 20))


def test_a_stream_outlives_a_message_over_the_limit(http):
    with open_stream(http) as stream:
        stream.send(" " * (BODY + 1))
        assert '"status":413' in stream.recv()
        stream.send("{}")
        assert '"decisions":[]' in stream.recv()


def test_many_streams_cannot_fill_memory_with_unfinished_messages(http):
    size = 15 << 20
    # A masked binary frame that is announced a byte longer than it is.
    frame = b"\x82\xff" + (size + 1).to_bytes(8) + bytes(4 + size)
    dropped = 0
    with ExitStack() as stack:
        for _ in range(24):
            stream = stack.enter_context(open_stream(http))
            stack.callback(hang_up, stream)
            try:
                stream.socket.sendall(frame)
            except OSError:
                dropped += 1
        assert 0 < dropped < 12
        with open_stream(http) as stream:
            stream.send("{}")
            assert '"decisions":[]' in stream.recv()


def test_idle_streams_do_not_keep_their_last_message(http):
    with ExitStack() as stack:
        for _ in range(SPARE_BYTES // (15 << 20) + 4):
            stream = stack.enter_context(open_stream(http))
            stream.send(bytes(15 << 20))
            assert b'"status":413' in stream.recv()


def open_stream(http):
    return connect(f"ws://{http.base_url.netloc.decode()}/stream", proxy=None)


def hang_up(stream):
    with suppress(OSError):
        stream.socket.shutdown(socket.SHUT_RDWR)
