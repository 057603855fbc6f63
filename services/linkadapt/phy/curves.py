"""The `curves` back end: no bits, only an ACK drawn from the curves measured with `native`."""

import math

import numpy as np
from numpy.typing import NDArray

from linkadapt import nr
from linkadapt.jit import kernel
from linkadapt.phy.draws import draw
from linkadapt.phy.interface import SNR_LIMIT_DB, Backend, Sent


class CurvesBackend(Backend):
    def __init__(self, mcs_table: int, tb_bits: int, max_transmissions: int) -> None:
        super().__init__(mcs_table, tb_bits, max_transmissions)
        rounds = range(1, max_transmissions + 1)
        self._curves = np.array([nr.curve_grid(mcs_table, sent).at(tb_bits) for sent in rounds])

    def _send(self, mcs: NDArray, snr_db: NDArray, keys: NDArray) -> Sent:
        ack, transmissions = np.empty(len(mcs), np.bool_), np.empty(len(mcs), np.int64)
        _draw_acks(self._curves, self.table.modulation_order, mcs, snr_db, keys, ack, transmissions)
        return Sent(ack, None, transmissions)


@kernel
def _draw_acks(
    curves: NDArray,  # [transmission, middle or spread, mcs]
    modulation_order: NDArray,
    mcs: NDArray,
    snr_db: NDArray,
    keys: NDArray,
    ack: NDArray,
    transmissions: NDArray,
) -> None:
    for block in range(len(mcs)):
        # One draw serves all transmissions, as curve t is the chance that the first t all fail.
        luck = ((draw(keys[block], 0) >> np.uint64(12)) + 0.5) * 2.0**-52
        information = 0.0
        for t in range(snr_db.shape[1]):
            # The curves are for equal SNRs, so find the one that carries as much information.
            level_db = min(max(snr_db[block, t], -SNR_LIMIT_DB), SNR_LIMIT_DB)
            capacity = math.log1p(10 ** (level_db / 10))
            information += min(capacity, modulation_order[mcs[block]] * math.log(2))
            if t:
                level_db = 10 * math.log10(math.expm1(information / (t + 1)))
            margin = (level_db - curves[t, 0, mcs[block]]) / curves[t, 1, mcs[block]]
            ack[block] = luck > 0.5 * math.erfc(margin / math.sqrt(2))
            transmissions[block] = t + 1
            if ack[block]:
                break
