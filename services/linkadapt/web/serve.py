"""Running a service under uvicorn until SIGTERM or Ctrl-C, which let open requests finish."""

import errno
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import LOGGING_CONFIG
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

from linkadapt.errors import InputError, UserError
from linkadapt.web.access import Access
from linkadapt.web.sockets import BoundedSocket

DRAIN_S = 5
# Above the body limit, so that a message somewhat too large gets a problem and the socket lives.
MAX_MESSAGE_BYTES = 16 << 20
# Longer than clients keep an idle connection, so that they are the ones to close it.
KEEP_ALIVE_S = 75
WORKER_START_S = 120
MAX_HEAD_BYTES = 1 << 20


def serve(
    factory: Callable[[], ASGIApp],
    host: str,
    port: int,
    *,
    workers: int = 1,
    exit_with_stdin: bool = False,
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Serve `factory()`; once ready, print "Listening on URL" and call `on_ready(URL)`.

    With several workers each calls `factory`, which must then be picklable.
    """
    with _bind(host, port) as listener:
        url = _url(listener)

        def announce() -> None:
            print(f"Listening on {url}", flush=True)
            if on_ready:
                on_ready(url)

        if exit_with_stdin:
            _stop_after(_stdin_closed)
        if workers == 1:
            server = _Server(_config(factory()), announce)
            # uvicorn passes each signal on to the earlier handler, which would skip clean-up.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: setattr(server, "should_exit", True))
            server.run([listener])
        else:
            config = _config(partial(_worker_app, factory), workers)
            supervisor = _Supervisor(config, [listener])
            supervisor.announce = announce
            supervisor.run()


def _bind(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}: choose one up to 65535, or 0 for any.")
    try:
        found = socket.getaddrinfo(host or None, port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE)
        family, *_, address = min(found)  # IPv4 first
        Access.from_environment().check_bind(str(address[0]))
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(
                f"Port {port} on {host} is already in use. "
                "Stop the program that has it, or choose another with --port."
            ) from error
        raise UserError(f"Cannot listen on {host}:{port}: {error}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Connections inherit this, and so those of a caller that vanished end in time.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _config(app: ASGIApp | Callable[[], ASGIApp], workers: int = 1) -> uvicorn.Config:
    ours = {"linkadapt": {"handlers": ["default"], "level": "INFO", "propagate": False}}
    return uvicorn.Config(
        app,
        factory=workers > 1,
        workers=workers,
        http=_Http,
        ws=BoundedSocket,
        lifespan="on",
        log_config={**LOGGING_CONFIG, "loggers": {**LOGGING_CONFIG["loggers"], **ours}},
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        # A caller that is busy or paused answers no pings, and must not lose its stream for that.
        ws_ping_interval=None,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=DRAIN_S,
        timeout_worker_healthcheck=WORKER_START_S,
    )


class _Http(HttpToolsProtocol):
    """uvicorn's fast parser would buffer endless headers, before any token is checked."""

    head_bytes = 0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # The scope gets its path once the headers are complete.
        self.head_bytes = self.head_bytes + len(data) if "path" not in (self.scope or ()) else 0
        if self.head_bytes > MAX_HEAD_BYTES:
            self.send_400_response("The request's headers are too large.")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, announce: Callable[[], None]) -> None:
        super().__init__(config)
        self.announce = announce

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.announce()


class _Supervisor(Multiprocess):
    announce: Callable[[], None]

    def init_processes(self) -> None:
        super().init_processes()
        if all(process.wait_until_ready(WORKER_START_S) for process in self.processes):
            self.announce()
            return
        self.terminate_all()
        self.join_all()
        raise UserError("A worker failed to start; its message is above.")


def _worker_app(factory: Callable[[], ASGIApp]) -> ASGIApp:
    # uvicorn's workers would outlive a killed parent, and keep its port.
    if parent := multiprocessing.parent_process():
        _stop_after(parent.join)
    try:
        return factory()
    except UserError as error:
        raise SystemExit(str(error)) from None


def _stdin_closed() -> None:
    while os.read(0, 4096):
        pass


def _stop_after(wait: Callable[[], None]) -> None:
    def watch() -> None:
        wait()
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
