"""A layered LDPC decoder, with the checks of a lifted row side by side in int16 lanes.

The check rule is approximate min* (Jones, Valles, Smith and Villasenor, 2003): the weakest input
gets the box-plus of all the others, and every other input the box-plus of all. Unlike scaled or
offset min-sum it needs no tuning by rate.

A column's beliefs stay rotated as its last row left them, by `work.turn`, so stores are aligned.
"""

import numpy as np

from linkadapt.phy import crc
from linkadapt.phy.layout import CORE_ROWS
from linkadapt.phy.simd import (
    LANES,
    Lanes,
    Record,
    count_ones,
    excess,
    full,
    inline,
    load,
    magnitude,
    maximum,
    minimum,
    pack,
    routine,
    store,
    where,
)
from linkadapt.phy.workspace import (
    LLR_LIMIT,
    LLR_SCALE,
    copy,
    fill,
    first_bits,
    rotated,
    store_first,
)

ITERATIONS = 11  # layered, which matches 20 flooding iterations of sum-product
_KNEE = round(2.5 * LLR_SCALE)


@routine
def decode_block(layout: Record, work: Record, rows: int) -> bool:
    """Decode `work.soft` into `work.decided`, by the rows in the bit mask. Did the CRC pass?"""
    size = layout.lifting
    stride = (size + LANES - 1) & -LANES
    for at in range(layout.block_bits, layout.info_columns * size, LANES):  # fillers are surely 0
        store_first(work.soft, at, full(LLR_LIMIT, np.int16), layout.info_columns * size - at)
    for column in range(layout.info_columns + CORE_ROWS):
        copy(work.soft, column * size, work.belief, column * stride, size)
        work.turn[column] = 0

    for iteration in range(ITERATIONS):
        for place in range(layout.rows):
            row = layout.row_order[place]
            if rows >> row & 1:
                _update_row(layout, work, row, stride, iteration == 0)
        # Each try of a 16-bit CRC on a wrong word may pass by chance, so it waits for the checks.
        # At the end a few may still fail, through parity bits that nobody needs.
        last = iteration == ITERATIONS - 1
        settled = _core_holds(layout, work, stride, size // 2 if last else 0)
        if settled or last:
            _decide(layout, work, stride)
        if settled and crc.remainder(layout.block_crc, work.decided, layout.block_bits) == 0:
            return True
    return False


@inline
def _update_row(layout: Record, work: Record, row: int, stride: int, fresh: bool) -> None:
    size, belief, message = layout.lifting, work.belief, work.message
    first, stop = layout.row_start[row], layout.row_start[row + 1]
    # Past the core, a row's last column is in no other row, and needs no message back.
    lone_parity = row >= CORE_ROWS
    degree = stop - first - lone_parity
    _align(layout, work, first, degree)
    base = first * stride
    if fresh:
        fill(message, base, base + degree * stride, 0)

    # All inputs first: the outputs overwrite what other lanes of the row still have to read.
    for at in range(0, size, LANES):
        signs, weakest = full(0, np.int16), full(0x7FFF, np.int16)
        others = full(LLR_LIMIT, np.int16)
        if lone_parity:
            signs = load(work.soft, layout.column[stop - 1] * size + at)
            weakest = magnitude(signs)
        for i in range(degree):
            slot = base + at * degree + i * LANES
            value = rotated(belief, layout.column[first + i] * stride, size, work.offset[i] + at)
            value -= load(message, slot)
            store(message, slot, value)
            signs ^= value
            strength = magnitude(value)
            others = _box_plus(others, maximum(weakest, strength))
            weakest = minimum(weakest, strength)
        store(work.checks, 3 * at, signs)
        store(work.checks, 3 * at + LANES, weakest)
        store(work.checks, 3 * at + 2 * LANES, others)

    for at in range(0, size, LANES):
        signs, weakest = load(work.checks, 3 * at), load(work.checks, 3 * at + LANES)
        others = load(work.checks, 3 * at + 2 * LANES)
        everyone = _box_plus(others, weakest)
        for i in range(degree):
            slot = base + at * degree + i * LANES
            value = load(message, slot)
            strength = where(magnitude(value) == weakest, others, everyone)
            reply = where((value ^ signs) < 0, full(0, np.int16) - strength, strength)
            store(message, slot, reply)
            store(belief, layout.column[first + i] * stride + at, value + reply)

    for edge in range(first, first + degree):
        work.turn[layout.column[edge]] = layout.shift[edge]


@inline
def _box_plus(a: Lanes, b: Lanes) -> Lanes:
    """min(a, b) - f(|a - b|) + f(a + b), with f(x) = ln(1 + e^-x) taken as (2.5 - x) / 4 or 0."""
    low = minimum(a, b)
    gap = excess(full(_KNEE, np.int16), maximum(a, b) - low)
    return low - (minimum(gap, low + low) >> 2)


@inline
def _align(layout: Record, work: Record, first: int, degree: int) -> None:
    """Find where a row's first check meets each of its columns, as they are now turned."""
    for i in range(degree):
        offset = layout.shift[first + i] - work.turn[layout.column[first + i]]
        work.offset[i] = offset + layout.lifting if offset < 0 else offset


@inline
def _core_holds(layout: Record, work: Record, stride: int, allowed: int) -> bool:
    """Do at most `allowed` of the core's parity checks fail?"""
    size = layout.lifting
    for row in range(CORE_ROWS):
        first = layout.row_start[row]
        degree = layout.row_start[row + 1] - first
        _align(layout, work, first, degree)
        for at in range(0, size, LANES):
            parity = full(0, np.int16)
            for i in range(degree):
                start = layout.column[first + i] * stride
                parity ^= rotated(work.belief, start, size, work.offset[i] + at)
            allowed -= count_ones(first_bits(pack(parity < 0), size - at))
            if allowed < 0:
                return False
    return True


@inline
def _decide(layout: Record, work: Record, stride: int) -> None:
    size = layout.lifting
    for column in range(layout.info_columns):
        for at in range(0, size, LANES):
            offset = at - work.turn[column]
            value = rotated(work.belief, column * stride, size, offset + size)
            # A tie counts as 1. As 0, silence would decode to all zeros, whose CRC passes.
            store(work.decided, column * size + at, (value - 1) >> 15)
