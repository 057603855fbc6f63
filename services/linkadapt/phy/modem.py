"""Scrambling, QAM by TS 38.211 5.1, white noise and soft demapping, 32 symbols at a time.

A square QAM symbol is two Gray-coded amplitudes, with the even bits on I and the odd bits on Q.
Amplitudes are kept as odd integers, and the noise is scaled to match.
"""

import math

import numpy as np
from numpy.typing import NDArray

from linkadapt.phy.draws import normal_pairs
from linkadapt.phy.simd import (
    LANES,
    Lanes,
    convert,
    full,
    inline,
    load,
    magnitude,
    maximum,
    minimum,
    routine,
    view,
    where,
)
from linkadapt.phy.workspace import LLR_LIMIT, LLR_SCALE, store_first

_ROUNDER = 1.5 * 2**23  # adding it to a float32 leaves the nearest integer in the low bits


@routine
def send_symbols(
    stream: NDArray,
    symbols: int,
    order: int,
    scrambling: NDArray,
    scrambling_at: int,
    snr_db: float,
    key: np.uint64,
) -> None:
    """Replace the bits in `stream`, as `order` rows of `symbols`, by the LLRs that arrive."""
    symbol_energy = 2 * ((1 << order) - 1) / 3
    variance = symbol_energy / 2 * math.exp(-snr_db * (math.log(10) / 10))  # on each axis
    deviation, gain = math.sqrt(variance), 2 / variance * LLR_SCALE
    for at in range(0, symbols, LANES):
        scrambler = load(scrambling, scrambling_at + at)
        noise = normal_pairs(key, at)
        for axis in range(2):
            received = amplitude(stream, symbols, order, at, axis, scrambler)
            received += (noise[1] if axis else noise[0]) * deviation
            demap(stream, symbols, order, at, axis, scrambler, received, gain)


@inline
def amplitude(
    stream: NDArray, symbols: int, order: int, at: int, axis: int, scrambler: Lanes
) -> Lanes:
    """(1 - 2 b0)(4 - (1 - 2 b2)(2 - (1 - 2 b4))) for 64QAM's I, and so on, from the inside."""
    level, span = full(0, np.int16), 1
    for place in range(order - 2 + axis, -1, -2):
        bit = load(stream, place * symbols + at) ^ (scrambler << 15 - place)
        level = where(bit < 0, level - span, full(span, np.int16) - level)
        span *= 2
    return convert(level, np.float32)


@inline
def demap(
    stream: NDArray,
    symbols: int,
    order: int,
    at: int,
    axis: int,
    scrambler: Lanes,
    received: Lanes,
    gain: float,
) -> None:
    """Each bit is a sign, once the axis is folded about the bits before it.

    With 2j + 1 the nearest amplitude to |x|, the max-log LLR is 2 (j + 1)(|x| - j) / variance.
    The second nearest amplitude on each side corrects it, which gains up to 0.15 dB.
    """
    span = 1 << order // 2 - 1  # amplitudes on each side
    for place in range(axis, order, 2):
        distance = magnitude(received)
        nearest = minimum(distance * 0.5 - 0.5 + _ROUNDER - _ROUNDER, span - 1)
        strength = (nearest + 1.0) * (distance - nearest) * gain
        if span > 1:
            border = minimum(maximum(distance * 0.5 + _ROUNDER - _ROUNDER, 1), span - 1) * 2.0
            strength += _runner_up(magnitude(distance - border), gain)
            strength -= _runner_up(distance + 2.0, gain)
        llr = convert(view(minimum(strength, LLR_LIMIT) + _ROUNDER, np.int32), np.int16)
        flip = (received < 0.0) ^ ((scrambler << 15 - place) < 0)
        llr = where(flip, full(0, np.int16) - llr, llr)
        store_first(stream, place * symbols + at, llr, symbols - at)
        received = full(span, np.float32) - distance
        span //= 2


@inline
def _runner_up(past_border: Lanes, gain: float) -> Lanes:
    """What the second nearest amplitude adds: ln(1 + e^-x), taken as (2.5 - x) / 4 or 0."""
    return maximum(past_border * (gain * -0.25) + 0.625 * LLR_SCALE, 0)
