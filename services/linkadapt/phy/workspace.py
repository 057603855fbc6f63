"""The memory in which one thread codes one code block at a time.

Bits and log-likelihood ratios (LLRs) are both int16, and negative means 1: a bit is 0 or -1.
"""

import threading

import numpy as np
from numpy.typing import NDArray

from linkadapt.phy.layout import MAX_COLUMNS, MAX_EDGES, MAX_LIFTING
from linkadapt.phy.simd import LANES, Lanes, inline, lane_numbers, load, store, where

LLR_SCALE = 32  # steps in one nat
LLR_LIMIT = 1000  # for channel values and messages; a column adds 31 at most, which int16 holds

_CODEWORD = MAX_COLUMNS * MAX_LIFTING + LANES
WORKSPACE = np.dtype(
    [
        ("guard", "i2", MAX_LIFTING),  # `rotated` reads up to a column before an array
        ("codeword", "i2", _CODEWORD),
        ("soft", "i2", _CODEWORD),  # the HARQ buffer: LLRs summed over all transmissions
        ("decided", "i2", _CODEWORD),
        ("belief", "i2", _CODEWORD),
        ("message", "i2", MAX_EDGES * MAX_LIFTING),
        ("checks", "i2", 3 * MAX_LIFTING),
        ("turn", "i4", MAX_COLUMNS),
        ("offset", "i4", MAX_COLUMNS),
    ],
    align=True,
)
_threads = threading.local()


def workspace() -> NDArray[np.void]:
    """This thread's WORKSPACE record, which starts on a cache line."""
    if not hasattr(_threads, "workspace"):
        memory = np.zeros(WORKSPACE.itemsize + 64, np.uint8)
        start = -memory.ctypes.data % 64
        _threads.workspace = memory[start : start + WORKSPACE.itemsize].view(WORKSPACE)
    return _threads.workspace


@inline
def rotated(array: NDArray, start: int, size: int, offset: int) -> Lanes:
    """Lanes from `offset` (under 2 x size) on, of the ring array[start : start + size]."""
    if offset >= size:
        offset -= size
    before_end = lane_numbers(np.int16) < size - offset
    return where(before_end, load(array, start + offset), load(array, start + offset - size))


@inline
def store_first(array: NDArray, at: int, lanes: Lanes, count: int) -> None:
    """Store at most `count` lanes, and keep what lies after them."""
    if count < LANES:
        lanes = where(lane_numbers(np.int16) < count, lanes, load(array, at))
    store(array, at, lanes)


@inline
def first_bits(word: int, count: int) -> int:
    """The lowest `count` bits of a packed mask."""
    return word if count >= LANES else word & ((1 << count) - 1)


@inline
def copy(source: NDArray, start: int, target: NDArray, at: int, count: int) -> None:
    """Copy `count` entries, and spoil up to 31 after them."""
    for done in range(0, count, LANES):
        store(target, at + done, load(source, start + done))


@inline
def fill(array: NDArray, start: int, stop: int, value: int) -> None:
    """Set array[start:stop], and up to 31 entries after it."""
    for at in range(start, stop, LANES):
        store(array, at, value)


def block_buffer(layouts: NDArray[np.void]) -> NDArray[np.int16]:
    """Room for a transport block of any of these layouts, with its CRC."""
    return np.zeros((layouts["code_blocks"] * layouts["share_bits"]).max() + LANES, np.int16)


def stream_buffer(layouts: NDArray[np.void]) -> NDArray[np.int16]:
    """Room for what is sent of one code block of any of these layouts."""
    group = layouts["modulation_order"] * layouts["layers"]
    longest = (layouts["coded_bits"] // layouts["code_blocks"] + group).max()
    return np.zeros(longest + LANES, np.int16)
