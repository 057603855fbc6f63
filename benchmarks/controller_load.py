"""Closed-loop callers on bare sockets, light enough not to be the limit. They check each reply."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson
import uvloop

from linkadapt.client.stream import Stream

Post = Callable[[bytes, Any], Awaitable[Any]]
Caller = Callable[[Post], Callable[[], Awaitable[int]]]


class Run(NamedTuple):
    loops_per_s: float
    latencies_s: list[float]  # of each request, sorted


class _Http(asyncio.Protocol):
    """One keep-alive connection, with one request at a time."""

    def connection_made(self, transport: Any) -> None:
        self.transport, self.data = transport, b""

    def post(self, path: bytes, body: bytes) -> asyncio.Future[bytes]:
        self.reply: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self.transport.write(
            b"POST %s HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
            b"content-length: %d\r\n\r\n%s" % (path, len(body), body)
        )
        return self.reply

    def data_received(self, data: bytes) -> None:
        self.data += data
        head, found, body = self.data.partition(b"\r\n\r\n")
        if found and len(body) == int(head.partition(b"content-length: ")[2].partition(b"\r")[0]):
            self.data = b""
            if head.startswith(b"HTTP/1.1 200"):
                self.reply.set_result(body)
            else:
                self.reply.set_exception(RuntimeError(body.decode()))


def _acked(decision: dict[str, Any], cqi: int) -> dict[str, Any]:
    return {"decision_id": decision["decision_id"], "ack": decision["mcs"] < 2 * cqi - 2}


def single_calls(fields: dict[str, Any]) -> Caller:
    """Each connection is a UE that calls /decide and then /feedback."""
    ues = itertools.count()

    def start(post: Post) -> Callable[[], Awaitable[int]]:
        ue, cqis = next(ues), itertools.cycle(range(3, 16))

        async def loop() -> int:
            cqi = next(cqis)
            decision = await post(b"/decide", {**fields, "ue": ue, "cqi": cqi})
            assert await post(b"/feedback", _acked(decision, cqi)) == {"status": "applied"}
            return 1

        return loop

    return start


def rows_for(agents: Sequence[str], ues: range) -> list[dict[str, Any]]:
    return [{"agent": agent, "ue": ue, "cqi": 3 + ue % 13} for agent in agents for ue in ues]


def steps(batches: Iterator[list[dict[str, Any]]]) -> Caller:
    """Each /step has the next batch of decide rows, and the feedback for the last."""

    def start(post: Post) -> Callable[[], Awaitable[int]]:
        feedback: list[dict[str, Any]] = []

        async def loop() -> int:
            rows = next(batches)
            reply = await post(b"/step", {"feedback": feedback, "decide": rows})
            assert reply["feedback"] == [{"status": "applied"}] * len(feedback)
            feedback[:] = [
                _acked(d, r["cqi"]) for d, r in zip(reply["decisions"], rows, strict=True)
            ]
            return len(rows)

        return loop

    return start


def measure(
    port: int, caller: Caller, seconds: float, connections: int = 1, stream: bool = False
) -> Run:
    """Run the callers on loopback for `seconds`, after a warm-up."""
    return uvloop.run(_measure(port, caller, seconds, connections, stream))


async def _measure(
    port: int, caller: Caller, seconds: float, connections: int, stream: bool
) -> Run:
    latencies_s: list[float] = []
    closers = []

    async def open_connection() -> Post:
        if stream:
            # The project's own stream, as runs use it. It blocks, so it suits one connection.
            socket = Stream(f"ws://127.0.0.1:{port}/stream", {}, 120)
            closers.append(socket.close)

            async def exchange(_: bytes, body: bytes) -> Any:
                return socket.exchange(body)
        else:
            loop = asyncio.get_running_loop()
            transport, http = await loop.create_connection(_Http, "127.0.0.1", port)
            closers.append(transport.close)
            exchange = http.post

        async def post(path: bytes, body: Any) -> Any:
            data, started_s = orjson.dumps(body), time.perf_counter()
            reply = await exchange(path, data)
            latencies_s.append(time.perf_counter() - started_s)
            return orjson.loads(reply)

        return post

    async def repeat(loop: Callable[[], Awaitable[int]], until_s: float) -> int:
        done = await loop() + await loop()
        while time.perf_counter() < until_s:
            done += await loop()
        return done

    loops = [caller(await open_connection()) for _ in range(connections)]
    for span_s in (seconds / 5, seconds):
        latencies_s.clear()
        started_s = time.perf_counter()
        work = asyncio.gather(*(repeat(loop, started_s + span_s) for loop in loops))
        done = sum(await asyncio.wait_for(work, span_s + 120))
    elapsed_s = time.perf_counter() - started_s
    for close in closers:
        close()
    return Run(done / elapsed_s, sorted(latencies_s))
