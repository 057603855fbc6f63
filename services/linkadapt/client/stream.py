"""The client's end of /stream: one blocking socket, with no thread between a call and its reply."""

import socket
import ssl
from collections.abc import Mapping

from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.http11 import Response
from websockets.protocol import State
from websockets.uri import parse_uri


class Refused(Exception):
    """The server answered the handshake with this HTTP reply."""

    def __init__(self, status: int, body: bytes) -> None:
        self.status, self.body = status, body


class Stream:
    """Raises OSError when the connection fails, and must then be closed."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout_s: float) -> None:
        uri = parse_uri(url)
        self._protocol = ClientProtocol(uri, max_size=None)
        self._socket = socket.create_connection((uri.host, uri.port), timeout_s)
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if uri.secure:
                context = ssl.create_default_context()
                self._socket = context.wrap_socket(self._socket, server_hostname=uri.host)
            request = self._protocol.connect()
            request.headers.update(headers)
            self._protocol.send_request(request)
            while not (events := self._receive()):
                pass
            if isinstance(response := events[0], Response) and self._protocol.handshake_exc:
                raise Refused(response.status_code, bytes(response.body))
        except BaseException:
            self._socket.close()
            raise

    def exchange(self, message: bytes) -> bytes:
        if self._protocol.state is not State.OPEN:
            raise ConnectionError("the stream was closed")
        self._protocol.send_binary(message)
        reply = b""
        while True:
            for frame in self._receive():
                if not isinstance(frame, Frame) or frame.opcode is Opcode.CLOSE:
                    raise ConnectionError("the stream was closed")
                if frame.opcode <= Opcode.BINARY:
                    reply += frame.data
                    if frame.fin:
                        return reply

    def close(self) -> None:
        try:
            if self._protocol.state is State.OPEN:
                self._protocol.send_close(1000)
                self._socket.setblocking(False)
                self._socket.send(b"".join(self._protocol.data_to_send()))
        except OSError:
            pass  # the goodbye is a courtesy
        self._socket.close()

    def _receive(self) -> list:
        for data in self._protocol.data_to_send():
            if not data:
                raise ConnectionError("the reply was not a WebSocket's")
            self._socket.sendall(data)
        if not (data := self._socket.recv(1 << 16)):
            raise ConnectionError("the stream was closed")
        self._protocol.receive_data(data)
        return self._protocol.events_received()
