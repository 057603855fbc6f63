"""The scrambling sequence of the shared channel: TS 38.211 7.3.1.1 and 5.2.1."""

import numpy as np
from numpy.typing import NDArray

_WARM_UP = 1600  # Nc


def sequence(length: int, rnti: int = 1, scrambling_id: int = 1) -> NDArray[np.uint8]:
    """The Gold sequence c(n) of a UE's first codeword."""
    start = (rnti << 15) + scrambling_id
    total = _WARM_UP + length
    return (_register(1, (0, 3), total) ^ _register(start, (0, 1, 2, 3), total))[_WARM_UP:]


def by_symbol(symbols: int, modulation_order: int) -> NDArray[np.int16]:
    """The sequence with one word a symbol, whose bit i scrambles the symbol's bit i."""
    bits = sequence(symbols * modulation_order).reshape(symbols, modulation_order)
    words = np.zeros(symbols, np.int16)
    for place in range(modulation_order):
        words |= bits[:, place].astype(np.int16) << place
    return words


def _register(start: int, taps: tuple[int, ...], length: int) -> NDArray[np.uint8]:
    """x(n + 31) = the sum of x(n + tap).

    Squaring the polynomial shows that the rule also holds with every distance doubled, so the
    steps can grow with what is already known.
    """
    x = np.zeros(length, np.uint8)
    x[:31] = start >> np.arange(31) & 1
    known = 31
    while known < length:
        scale = 1 << (known // 31).bit_length() - 1
        count = min(28 * scale, length - known)
        for tap in taps:
            x[known : known + count] ^= x[known - (31 - tap) * scale :][:count]
        known += count
    return x
