"""The compiled chain of a transport block, from its bits to its verdict."""

import numpy as np
from numpy.typing import NDArray

from linkadapt.jit import kernel
from linkadapt.phy import crc
from linkadapt.phy.draws import draw
from linkadapt.phy.interface import REDUNDANCY_VERSIONS, SNR_LIMIT_DB
from linkadapt.phy.ldpc_decoder import decode_block
from linkadapt.phy.ldpc_encoder import add_parity
from linkadapt.phy.modem import send_symbols
from linkadapt.phy.rate_matching import block_symbols, combine, rows_reached, select
from linkadapt.phy.simd import (
    LANES,
    Record,
    count_ones,
    full,
    inline,
    load,
    pack,
    store,
    unpack,
    where,
)
from linkadapt.phy.workspace import copy, fill, first_bits


@kernel(_nrt=False, error_model="numpy")
def send_blocks(
    layouts: NDArray,  # by MCS
    scrambling: NDArray,  # the words of every modulation order, one after the other
    scrambling_start: NDArray,  # by MCS
    workspace: NDArray,
    payload: NDArray,
    received: NDArray,
    stream: NDArray,
    mcs: NDArray,
    snr_db: NDArray,
    keys: NDArray,
    ack: NDArray,
    bit_errors: NDArray,
    transmissions: NDArray,
) -> None:
    """Send random transport blocks, each with HARQ for as many columns as `snr_db` has."""
    work = workspace[0]
    for i in range(len(mcs)):
        layout, order = layouts[mcs[i]], layouts[mcs[i]].modulation_order
        _draw_payload(layout, payload, draw(keys[i], 0))
        _attach_crc(layout, payload)
        noise_key, all_passed, transmissions[i] = draw(keys[i], 1), True, 1

        # A receiver keeps the code blocks that passed, so each can run its HARQ process alone.
        for block in range(layout.code_blocks):
            _segment(layout, work, payload, block)
            first, symbols = block_symbols(layout, block)
            _clear_soft(layout, work)
            rows_heard, passed = 0, False
            for t in range(snr_db.shape[1]):
                version, count = REDUNDANCY_VERSIONS[t], symbols * order
                rows = rows_reached(layout, version, count)
                add_parity(layout, work, rows)
                select(layout, work, version, stream, count)
                level_db = min(max(snr_db[i, t], -SNR_LIMIT_DB), SNR_LIMIT_DB)
                key = draw(noise_key, block * len(REDUNDANCY_VERSIONS) + t)
                at = scrambling_start[mcs[i]] + first
                send_symbols(stream, symbols, order, scrambling, at, level_db, key)
                combine(layout, work, version, stream, count)
                rows_heard |= rows
                passed = decode_block(layout, work, rows_heard)
                transmissions[i] = max(transmissions[i], t + 1)
                if passed:
                    break
            all_passed &= passed
            copy(work.decided, 0, received, block * layout.share_bits, layout.share_bits)

        ack[i] = all_passed and _whole(layout, received)
        if not ack[i]:
            transmissions[i] = snr_db.shape[1]
        bit_errors[i] = _differences(payload, received, layout.tb_bits)


@kernel(_nrt=False, error_model="numpy")
def encode_block(
    layouts: NDArray,
    workspace: NDArray,
    payload: NDArray,
    version: int,
    stream: NDArray,
    out: NDArray,
) -> None:
    """Write the interleaved, concatenated code blocks of `payload` to `out`, as 0 and 1."""
    layout, work = layouts[0], workspace[0]
    order = layout.modulation_order
    _attach_crc(layout, payload)
    for block in range(layout.code_blocks):
        _segment(layout, work, payload, block)
        first, symbols = block_symbols(layout, block)
        add_parity(layout, work, rows_reached(layout, version, symbols * order))
        select(layout, work, version, stream, symbols * order)
        for place in range(order):
            for symbol in range(symbols):
                out[(first + symbol) * order + place] = stream[place * symbols + symbol] < 0


@kernel(_nrt=False, error_model="numpy")
def decode_llrs(
    layouts: NDArray,
    workspace: NDArray,
    llrs: NDArray,  # [transmission, coded bit]
    versions: NDArray,
    stream: NDArray,
    received: NDArray,
) -> bool:
    """Combine the transmissions of one transport block and decode it. Did every CRC pass?"""
    layout, work = layouts[0], workspace[0]
    order, all_passed = layout.modulation_order, True
    for block in range(layout.code_blocks):
        first, symbols = block_symbols(layout, block)
        _clear_soft(layout, work)
        rows_heard = 0
        for t in range(len(versions)):
            for place in range(order):
                for symbol in range(symbols):
                    stream[place * symbols + symbol] = llrs[t, (first + symbol) * order + place]
            combine(layout, work, versions[t], stream, symbols * order)
            rows_heard |= rows_reached(layout, versions[t], symbols * order)
        all_passed &= decode_block(layout, work, rows_heard)
        copy(work.decided, 0, received, block * layout.share_bits, layout.share_bits)
    return all_passed and _whole(layout, received)


@inline
def _draw_payload(layout: Record, payload: NDArray, key: np.uint64) -> None:
    for at in range(0, layout.tb_bits, LANES):
        store(payload, at, where(unpack(draw(key, at)), full(-1, np.int16), 0))


@inline
def _attach_crc(layout: Record, payload: NDArray) -> None:
    fill(payload, layout.tb_bits, layout.code_blocks * layout.share_bits, 0)
    crc.attach(layout.tb_crc, payload, layout.tb_bits)


@inline
def _segment(layout: Record, work: Record, payload: NDArray, block: int) -> None:
    copy(payload, block * layout.share_bits, work.codeword, 0, layout.share_bits)
    if layout.code_blocks > 1:
        crc.attach(layout.block_crc, work.codeword, layout.share_bits)


@inline
def _clear_soft(layout: Record, work: Record) -> None:
    fill(work.soft, 0, (layout.info_columns + layout.rows) * layout.lifting, 0)


@inline
def _whole(layout: Record, received: NDArray) -> bool:
    """Does the transport block's CRC pass? With one code block, the decoder has just seen to it."""
    checked_bits = layout.tb_bits + crc.CRC_BITS[layout.tb_crc]
    return layout.code_blocks == 1 or crc.remainder(layout.tb_crc, received, checked_bits) == 0


@inline
def _differences(sent: NDArray, received: NDArray, count: int) -> int:
    errors = 0
    for at in range(0, count, LANES):
        errors += count_ones(
            first_bits(pack((load(sent, at) ^ load(received, at)) < 0), count - at)
        )
    return errors
