"""Large-scale loss: TR 38.901's urban macro path loss, and shadowing."""

import numpy as np
from numpy.typing import NDArray

LIGHT_M_PER_S = 299_792_458.0
SHADOWING_WAVES = 32


def uma_nlos_db(
    ground_m: NDArray[np.float64], carrier_ghz: float, bs_height_m: float, ue_height_m: float
) -> NDArray[np.float64]:
    """UMa NLOS of TR 38.901 table 7.4.1-1, with an environment height of 1 m."""
    ground_m = np.maximum(ground_m, 10.0)  # the model starts at 10 m
    rise_m = bs_height_m - ue_height_m
    log_distance = np.log10(np.hypot(ground_m, rise_m))
    carrier_db = 20 * np.log10(carrier_ghz)
    breakpoint_m = 4 * (bs_height_m - 1) * (ue_height_m - 1) * carrier_ghz * 1e9 / LIGHT_M_PER_S
    los_db = np.where(
        ground_m <= breakpoint_m,
        28 + 22 * log_distance + carrier_db,
        28 + 40 * log_distance + carrier_db - 9 * np.log10(breakpoint_m**2 + rise_m**2),
    )
    nlos_db = 13.54 + 39.08 * log_distance + carrier_db - 0.6 * (ue_height_m - 1.5)
    return np.maximum(los_db, nlos_db)


class Shadowing:
    """Independent log-normal maps with correlation exp(-distance / correlation_m).

    Each is a sum of plane waves, so a UE that comes back to a place meets the same value.
    """

    def __init__(
        self, rng: np.random.Generator, maps: int, sigma_db: float, correlation_m: float
    ) -> None:
        shape = (maps, SHADOWING_WAVES)
        # Inverse CDF of the radial spectrum of an exponential correlation in two dimensions.
        wavenumber = np.sqrt((1 - rng.random(shape)) ** -2 - 1) / correlation_m
        heading_rad = rng.uniform(0, 2 * np.pi, shape)
        self._kx = wavenumber * np.cos(heading_rad)
        self._ky = wavenumber * np.sin(heading_rad)
        self._phase_rad = rng.uniform(0, 2 * np.pi, shape)
        self._amplitude_db = sigma_db * np.sqrt(2 / SHADOWING_WAVES)

    def at_db(self, x_m: NDArray[np.float64], y_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """The loss at positions [..., maps]."""
        phase_rad = x_m[..., None] * self._kx + y_m[..., None] * self._ky + self._phase_rad
        # NumPy vectorises the single-precision cosine, and its error here is under 0.001 dB.
        waves = np.cos(phase_rad.astype(np.float32))
        return self._amplitude_db * waves.sum(axis=-1, dtype=np.float64)
