"""The CRCs of TS 38.212 5.1, 32 bits a step."""

import numpy as np
from numpy.typing import NDArray

from linkadapt.phy.simd import LANES, full, inline, load, pack, routine, store, unpack, where

CRC16, CRC24A, CRC24B = range(3)
CRC_BITS = (16, 24, 24)
_EXPONENTS = ((12, 5, 0), (23, 18, 17, 14, 11, 10, 7, 6, 5, 4, 3, 1, 0), (23, 6, 5, 1, 0))


def _tables(kind: int) -> NDArray[np.uint32]:
    """[byte of the word, its value]: what it adds to the remainder. Earlier bits are lower."""
    polynomial = sum(1 << (CRC_BITS[kind] - 1 - exponent) for exponent in _EXPONENTS[kind])
    state = np.arange(256) << 8 * np.arange(4)[:, None]
    for _ in range(32):
        state = (state >> 1) ^ (state & 1) * polynomial
    return state.astype(np.uint32)


_TABLES = np.stack([_tables(kind) for kind in (CRC16, CRC24A, CRC24B)])


@routine
def remainder(kind: int, bits: NDArray, count: int) -> int:
    """The CRC of the first `count` bits, which is zero if they end in their own CRC."""
    # Leading zeros change nothing, so they make up the first word.
    head = count % LANES
    state = _advance(kind, pack(load(bits, 0) < 0) << (LANES - head))
    for at in range(head, count, LANES):
        state = _advance(kind, state ^ pack(load(bits, at) < 0))
    return state


@inline
def attach(kind: int, bits: NDArray, count: int) -> None:
    """Write the CRC after the first `count` bits, and zeros up to the 32nd place."""
    store(bits, count, where(unpack(remainder(kind, bits, count)), full(-1, np.int16), 0))


@inline
def _advance(kind: int, word: int) -> int:
    state = 0
    for byte in range(4):
        state ^= _TABLES[kind, byte, (word >> 8 * byte) & 255]
    return state
