"""Rayleigh and Rician fading with Clarke's Doppler spectrum, as a sum of sinusoids."""

import numpy as np
from numpy.typing import NDArray

from linkadapt.jit import kernel

SCATTERED_RAYS = 16
FLOOR = 1e-9  # keeps the deepest fade finite in dB


@kernel
def _sum_rays(
    rays: NDArray[np.complex128], turn: NDArray[np.complex128], power: NDArray[np.float64]
) -> None:
    ues, branches, count = rays.shape
    for ue in range(ues):
        for branch in range(branches):
            for slot in range(power.shape[0]):
                field = 0j
                for ray in range(count):
                    field += rays[ue, branch, ray]
                    rays[ue, branch, ray] *= turn[ue, branch, ray]
                power[slot, ue] += (field.real**2 + field.imag**2) / branches


class Fading:
    """Unit-mean power gain of each UE, averaged over independent diversity branches."""

    def __init__(
        self,
        rng: np.random.Generator,
        doppler_hz: NDArray[np.float64],
        slot_ms: float,
        branches: int = 1,
        rice_k: float = 0.0,
    ) -> None:
        shape = (len(doppler_hz), branches, SCATTERED_RAYS + 1)
        # One scattered ray in each sector of the half circle; the last ray is the direct one.
        arrival_rad = np.pi * (np.arange(shape[2]) + rng.random(shape)) / SCATTERED_RAYS
        arrival_rad[..., -1] = rng.uniform(0, np.pi, (shape[0], 1))
        power = np.append(np.full(SCATTERED_RAYS, 1 / SCATTERED_RAYS), rice_k) / (1 + rice_k)
        self._rays = np.sqrt(power) * np.exp(2j * np.pi * rng.random(shape))
        shift_hz = doppler_hz[:, None, None] * np.cos(arrival_rad)
        self._turn = np.exp(2j * np.pi * shift_hz * slot_ms / 1000)

    def advance_db(self, slots: int) -> NDArray[np.float64]:
        """The gain over the next slots, [slots, ues]."""
        power = np.full((slots, len(self._rays)), FLOOR)
        _sum_rays(self._rays, self._turn, power)
        return 10 * np.log10(power)
