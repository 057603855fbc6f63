"""Coding and decoding one transport block of the caller's own bits."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkadapt import nr
from linkadapt.errors import InputError
from linkadapt.nr.tbs import check_format, check_whole
from linkadapt.phy.chain import decode_llrs, encode_block
from linkadapt.phy.interface import check_real
from linkadapt.phy.layout import block_layout
from linkadapt.phy.workspace import LLR_LIMIT, LLR_SCALE, block_buffer, stream_buffer, workspace

MAX_CODED_BITS = 64_000_000  # NR's largest block at its lowest rate takes 54 million


class Decoded(NamedTuple):
    bits: NDArray[np.uint8]
    ack: bool


def encode(
    bits: ArrayLike,
    coded_bits: int,
    modulation_order: int,
    code_rate: float,
    layers: int = 1,
    rv: int = 0,
) -> NDArray[np.uint8]:
    """The codeword of TS 38.212 7.2, before scrambling. `code_rate` is the MCS's target."""
    bits = np.asarray(bits)
    if bits.ndim != 1:
        raise InputError(f"bits must be one block, with one dimension, not shape {bits.shape}")
    if bits.dtype.kind not in "biuf" or ((bits != 0) & (bits != 1)).any():
        raise InputError("bits must hold only the numbers 0 and 1")
    layout = _checked_layout(len(bits), coded_bits, modulation_order, code_rate, layers)
    version = check_whole("rv", rv, 0, 3)
    if version == 0 and coded_bits < len(bits):  # a retransmission may well be shorter
        raise InputError(
            f"{coded_bits:,} coded_bits are too few for {len(bits):,} bits: a code rate over 1"
        )
    payload, out = block_buffer(layout), np.empty(coded_bits, np.uint8)
    payload[: len(bits)] = -bits.astype(np.int16)
    encode_block(layout, workspace(), payload, version, stream_buffer(layout), out)
    return out


def decode(
    llr: ArrayLike,
    tb_bits: int,
    modulation_order: int,
    code_rate: float,
    layers: int = 1,
    rv: int | Sequence[int] = 0,
) -> Decoded:
    """Undo `encode`, from ln(P(0) / P(1)) of each coded bit.

    To combine transmissions, give a row of `llr` and an entry of `rv` for each.
    """
    llr = np.atleast_2d(check_real("llr", llr))
    versions = np.array([check_whole("rv", version, 0, 3) for version in np.ravel(rv).tolist()])
    if llr.ndim != 2 or len(llr) != len(versions) or not len(llr):
        raise InputError(f"llr needs a row for each of {len(versions)} rv, not shape {llr.shape}")
    layout = _checked_layout(tb_bits, llr.shape[1], modulation_order, code_rate, layers)
    steps = np.rint(np.clip(llr * LLR_SCALE, -LLR_LIMIT, LLR_LIMIT)).astype(np.int16, order="C")
    received = block_buffer(layout)
    ack = decode_llrs(layout, workspace(), steps, versions, stream_buffer(layout), received)
    return Decoded((received[:tb_bits] < 0).view(np.uint8), ack)


@lru_cache(maxsize=256, typed=True)
def _checked_layout(
    tb_bits: int, coded_bits: int, modulation_order: int, code_rate: float, layers: int
) -> NDArray[np.void]:
    tb_bits = nr.check_tb_bits(tb_bits)
    coded_bits = check_whole("coded_bits", coded_bits, 1, MAX_CODED_BITS)
    check_format(modulation_order, code_rate, layers)
    if coded_bits % (int(modulation_order) * int(layers)):
        raise InputError(
            f"coded_bits ({coded_bits}) must be a multiple of modulation_order x layers "
            f"({modulation_order} x {layers})"
        )
    return block_layout(tb_bits, modulation_order, code_rate, coded_bits, layers)
