"""The real receiver, and the genie that knows it and the true SINR."""

import numpy as np
from numpy.typing import NDArray

from linkadapt import nr
from linkadapt.sim.scenario import Scenario

BROKEN_LOSS_DB = 200.0
LOWEST_DB, HIGHEST_DB = -50.0, 80.0  # beyond these, nothing about a block changes
GRID_STEP_DB = 0.02


class TrueReceiver:
    def __init__(self, scenario: Scenario) -> None:
        link, receiver = scenario.link, scenario.receiver
        efficiency = nr.mcs_table(link.mcs_table).spectral_efficiency
        mcs = np.arange(len(efficiency))
        self._loss_db = receiver.loss_db + receiver.loss_per_bit_db * efficiency
        self._loss_db[np.isin(mcs, receiver.broken_mcs)] = BROKEN_LOSS_DB

        self._allowed = np.array(link.mcs_range)
        grid_db = np.arange(LOWEST_DB, HIGHEST_DB + GRID_STEP_DB, GRID_STEP_DB)[:, None]
        bler = nr.bler_curves(link.mcs_table, link.tb_bits).bler(
            self._allowed, self.effective_db(grid_db, self._allowed)
        )
        self._carried = (1 - bler) * efficiency[self._allowed]  # [grid, allowed]

    def effective_db(self, sinr_db: NDArray[np.float64], mcs: NDArray[np.integer]) -> NDArray:
        """The SINR at which an ideal receiver would do as well."""
        return np.minimum(np.maximum(sinr_db - self._loss_db[mcs], LOWEST_DB), HIGHEST_DB)

    def genie_mcs(self, sinr_db: NDArray[np.float64]) -> NDArray[np.integer]:
        """The MCS that carries most, in expectation, over blocks at [..., blocks held]."""
        cell = np.rint((np.clip(sinr_db, LOWEST_DB, HIGHEST_DB) - LOWEST_DB) / GRID_STEP_DB)
        return self._allowed[self._carried[cell.astype(np.int64)].sum(axis=-2).argmax(axis=-1)]
