"""WebSockets whose memory is bounded, however many there are."""

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame

from linkadapt.web.body import MAX_HELD_BYTES, SMALL_BYTES


class BoundedSocket(WebSocketsSansIOProtocol):
    """uvicorn limits each message, but not what all sockets hold of unfinished ones."""

    held_bytes = 0
    all_held_bytes = 0

    def data_received(self, data: bytes) -> None:
        self.held_bytes += len(data)
        BoundedSocket.all_held_bytes += len(data)
        if BoundedSocket.all_held_bytes > MAX_HELD_BYTES and self.held_bytes > SMALL_BYTES:
            self._release()
            self.transport.abort()
        else:
            super().data_received(data)

    # The parser holds its last frame until the next one, so an idle socket would keep the data.
    def handle_text(self, event: Frame) -> None:
        super().handle_text(event)
        event.data = b""

    def handle_bytes(self, event: Frame) -> None:
        super().handle_bytes(event)
        event.data = b""

    def handle_cont(self, event: Frame) -> None:
        super().handle_cont(event)
        event.data = b""

    def send_receive_event_to_app(self) -> None:
        self._release()
        super().send_receive_event_to_app()

    def connection_lost(self, exc: Exception | None) -> None:
        self._release()
        # The parser and its buffer form a cycle, which could wait long for the collector.
        self.conn.reader.buffer.clear()
        self.frames = []
        super().connection_lost(exc)

    def _release(self) -> None:
        BoundedSocket.all_held_bytes -= self.held_bytes
        self.held_bytes = 0
