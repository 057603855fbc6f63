"""Concurrent requests share a commit, and none waits for a timer.

The work runs on the event loop itself. While it does, further requests gather in their sockets,
and they make up the next round. So rounds grow with the load, and a lone caller waits for nothing.
"""

import asyncio

from linkadapt.api.limits import MAX_QUEUED_REQUESTS, MAX_QUEUED_ROWS
from linkadapt.api.problem import Problem
from linkadapt.engine.batch import Batch
from linkadapt.local.cache import Cache
from linkadapt.local.run import run_batches

# Larger rounds gain nothing, and hold the store up for other replicas.
_ROUND_ROWS = 10_000


class Batcher:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._waiting: list[tuple[Batch, asyncio.Future[None]]] = []
        self._rows = 0

    def check_room(self) -> None:
        """Refuse a request, before it is parsed, if too many are waiting."""
        if len(self._waiting) >= MAX_QUEUED_REQUESTS or self._rows >= MAX_QUEUED_ROWS:
            raise Problem(429, "Too many requests are waiting. Try again shortly, or add replicas.")

    def run(self, batch: Batch) -> asyncio.Future[None]:
        """Done once the request has been committed, or has its error."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._round)
        done: asyncio.Future[None] = loop.create_future()
        self._waiting.append((batch, done))
        self._rows += batch.rows
        return done

    def _round(self) -> None:
        count, rows = len(self._waiting), self._rows
        while count > 1 and rows > _ROUND_ROWS:
            count -= 1
            rows -= self._waiting[count][0].rows
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        self._rows -= rows
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._round)
        try:
            run_batches(self._cache, [batch for batch, _ in taken])
        except Exception as error:
            for batch, _ in taken:
                batch.error = error
        for _, done in taken:
            if not done.cancelled():
                done.set_result(None)
