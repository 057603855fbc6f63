"""On and off spells of exponential length, for traffic, blockage and interference."""

import numpy as np
from numpy.typing import NDArray


def hold_last(fresh: NDArray[np.bool_], values: NDArray, before: NDArray) -> NDArray:
    """For each [slot, ue], the value at the latest slot that was `fresh`, or else `before[ue]`."""
    slots = np.arange(1, len(fresh) + 1)[:, None]
    latest = np.maximum.accumulate(fresh * slots, axis=0)
    return np.take_along_axis(np.vstack([before, values]), latest, axis=0)


class Spells:
    """A two-state Markov process for each UE, started in its steady state."""

    def __init__(
        self, rng: np.random.Generator, ues: int, slot_ms: float, share: float, mean_on_ms: float
    ) -> None:
        self._rng = rng
        self._share = share
        # Drawing the state afresh at this rate gives on spells of the stated mean.
        memory_ms = mean_on_ms * (1 - share)
        self._redraw = -np.expm1(-slot_ms / memory_ms) if memory_ms else 1.0
        self._on = rng.random(ues) < share

    def advance(self, slots: int) -> NDArray[np.bool_]:
        draw = self._rng.random((slots, len(self._on)))
        on = hold_last(draw < self._redraw, draw < self._redraw * self._share, self._on)
        self._on = on[-1]
        return on
