"""Sionna's TDL and CDL models of TR 38.901, reduced to one effective SINR a block."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkadapt.errors import import_extra

sionna: Any = import_extra("sionna.phy", "sionna")

_PIECE = 8192  # slots x UEs x antennas in one call, for each of which Sionna holds 460 rays
_seeding = threading.Lock()  # Sionna has one random generator a process


def link_model(
    name: str, delay_spread_s: float, carrier_hz: float, speed_m_s: float, ue_antennas: int
) -> Any:
    """TDL-A to CDL-E, from one antenna to a row of isotropic ones half a wavelength apart."""
    models, (family, letter) = sionna.channel.tr38901, name.split("-")
    common = {"min_speed": speed_m_s, "precision": "double"}  # single loses the phase in minutes
    if family == "TDL":
        return models.TDL(letter, delay_spread_s, carrier_hz, num_rx_ant=ue_antennas, **common)
    ue, station = (
        models.AntennaArray(1, count, "single", "V", "omni", carrier_hz, precision="double")
        for count in (ue_antennas, 1)
    )
    return models.CDL(letter, delay_spread_s, carrier_hz, ue, station, "downlink", **common)


def effective_sinr_db(gain: NDArray, mean_sinr_db: NDArray) -> NDArray[np.float64]:
    """The flat SINR with the capacity of the power gains [slots, ues, frequencies]."""
    capacity = np.log1p(gain * 10 ** (mean_sinr_db[:, None] / 10)).mean(axis=-1)
    return 10 * np.log10(np.maximum(np.expm1(capacity), 1e-30))


class Multipath:
    """One realisation of a model for each UE, which goes on from call to call."""

    def __init__(
        self,
        model: Any,
        seed: int,
        mean_sinr_db: NDArray,
        ue_antennas: int,
        frequencies_hz: NDArray,
        slot_ms: float,
    ) -> None:
        self._model, self._seed, self._mean_sinr_db = model, seed, mean_sinr_db
        self._frequencies_hz, self._slot_s = frequencies_hz, slot_ms / 1000
        self._step = max(1, _PIECE // (len(mean_sinr_db) * ue_antennas))
        self._sent = 0

    def advance_db(self, slots: int) -> NDArray[np.float64]:
        """The effective SINR of the next slots, as [slots, ues]."""
        times_s = (self._sent + 1 + np.arange(slots)) * self._slot_s
        self._sent += slots
        sinr_db = np.empty((slots, len(self._mean_sinr_db)))
        for start in range(0, slots, self._step):
            piece = slice(start, start + self._step)
            sinr_db[piece] = effective_sinr_db(self.gain(times_s[piece]), self._mean_sinr_db)
        return sinr_db

    def gain(self, times_s: NDArray) -> NDArray[np.float64]:
        """Power gains [times, ues, frequencies], averaged over the antennas. Times are above 0."""
        # Each call of a model draws new rays and takes sample i at i / frequency. The same seed
        # keeps the rays, and a frequency for each sample puts it at any time but the first's.
        frequency = np.concatenate([[1], (1 + np.arange(len(times_s))) / times_s])
        with _seeding:
            sionna.config.tf_rng.reset_from_seed(self._seed)
            taps, delays_s = self._model(len(self._mean_sinr_db), len(frequency), frequency)
        taps = taps.numpy()[:, 0, :, 0, 0, :, 1:]  # [ues, antennas, paths, times]
        turns = delays_s.numpy()[0, 0, 0, :, None] * self._frequencies_hz
        response = np.tensordot(taps, np.exp(-2j * np.pi * turns), axes=(2, 0))
        return (np.abs(response) ** 2).mean(axis=1).transpose(1, 0, 2)
