"""Random bits and white noise, as pure functions of a key and a position."""

import math

import numpy as np

from linkadapt.phy.simd import Lanes, convert, inline, lane_numbers, magnitude, sqrt, view, where

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


@inline
def _mix(state: Lanes) -> Lanes:
    """SplitMix64's output function (Steele, Lea and Flood, 2014), on a scalar or on lanes."""
    state = (state ^ (state >> np.uint64(30))) * _FIRST
    state = (state ^ (state >> np.uint64(27))) * _SECOND
    return state ^ (state >> np.uint64(31))


@inline
def draw(key: np.uint64, position: int) -> np.uint64:
    """64 random bits, which may serve as the key of another sequence."""
    return _mix(key + np.uint64(position + 1) * _STEP)


@inline
def normal_pairs(key: np.uint64, position: int) -> tuple[Lanes, Lanes]:
    """Two standard normal values for each of 32 positions, by Box and Muller, out to 6.6 sigma."""
    word = _mix(lane_numbers(np.uint64) * _STEP + (key + np.uint64(position + 1) * _STEP))
    uniform = (convert(convert(word >> 33, np.int32), np.float32) + 0.5) * 2.0**-31
    radius = sqrt(magnitude(_log(uniform) * 2.0))
    # Half a turn from 31 bits; the last bit picks the half.
    low = convert(word, np.int32)
    angle = convert(low, np.float32) * (math.pi * 2.0**-32)
    radius = where((low << 31) < 0, radius * -1.0, radius)
    square = angle * angle
    sine = (((square * (1 / 362880) - 1 / 5040) * square + 1 / 120) * square - 1 / 6) * square + 1.0
    cosine = (((square * (1 / 40320) - 1 / 720) * square + 1 / 24) * square - 1 / 2) * square + 1.0
    return radius * cosine, radius * sine * angle


@inline
def _log(x: Lanes) -> Lanes:
    """The natural logarithm, from x = 2^e m with m near 1 and ln m = 2 atanh((m-1) / (m+1))."""
    bits = view(x, np.int32)
    exponent = (bits - _SQRT_HALF_BITS) >> 23
    mantissa = view(bits - (exponent << 23), np.float32)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    series = (square * (2 / 5) + 2 / 3) * square + 2.0
    return series * ratio + convert(exponent, np.float32) * math.log(2)
