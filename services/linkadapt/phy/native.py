"""The `native` back end: our own chain on real bits."""

import os
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray

from linkadapt.phy import scrambling
from linkadapt.phy.chain import send_blocks
from linkadapt.phy.interface import Backend, Sent
from linkadapt.phy.layout import block_layout
from linkadapt.phy.simd import LANES
from linkadapt.phy.workspace import block_buffer, stream_buffer, workspace

# Payload bits in one piece of a shared batch: about a millisecond, which pays for waking a thread.
_PIECE_BITS = 100_000


class NativeBackend(Backend):
    def __init__(self, mcs_table: int, tb_bits: int, max_transmissions: int) -> None:
        super().__init__(mcs_table, tb_bits, max_transmissions)
        orders = self.table.modulation_order
        formats = zip(orders.tolist(), self.table.code_rate.tolist(), strict=True)
        self._layouts = np.concatenate([block_layout(self.tb_bits, *pair) for pair in formats])
        symbols = self._layouts["coded_bits"] // orders
        words: list[NDArray] = []
        self._scrambling_start = np.zeros(len(orders), np.int64)
        for order in np.unique(orders).tolist():
            self._scrambling_start[orders == order] = sum(map(len, words))
            words.append(scrambling.by_symbol(int(symbols[orders == order].max()) + LANES, order))
        self._scrambling = np.concatenate(words)
        self._per_thread = threading.local()

    def _send(self, mcs: NDArray, snr_db: NDArray, keys: NDArray) -> Sent:
        count = len(mcs)
        results = np.empty(count, np.bool_), np.empty(count, np.int64), np.empty(count, np.int64)
        columns: tuple[NDArray, ...] = (mcs, snr_db, keys, *results)
        step = -(-_PIECE_BITS // self.tb_bits)
        if count <= step:
            send_blocks(*self._arguments(), *columns)
            return Sent(*results)

        # Numba's own thread pool spins between calls, on a core that the controller could use.
        starts = iter(range(0, count, step))

        def work() -> None:
            try:
                for start in starts:
                    send_blocks(*self._arguments(), *(c[start : start + step] for c in columns))
            finally:
                deque(starts, maxlen=0)  # after Ctrl-C, leave the other threads nothing to do

        helpers = [_pool(os.getpid()).submit(work) for _ in range(threads() - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return Sent(*results)

    def _arguments(self) -> tuple[NDArray, ...]:
        """What `send_blocks` needs beside the blocks, with memory that is this thread's alone."""
        if not hasattr(self._per_thread, "arguments"):
            self._per_thread.arguments = (
                self._layouts,
                self._scrambling,
                self._scrambling_start,
                workspace(),
                block_buffer(self._layouts),
                block_buffer(self._layouts),
                stream_buffer(self._layouts),
            )
        return self._per_thread.arguments


def threads() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """By process, as threads do not survive a fork."""
    return ThreadPoolExecutor(threads(), thread_name_prefix="phy")
