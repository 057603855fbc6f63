"""A channel of plain fading around a mean SINR that differs from UE to UE."""

from typing import Literal

import numpy as np
from pydantic import Field

from linkadapt.channel.fading import Fading
from linkadapt.sim.channel import Channel, ChannelSettings, Chunk, Setup
from linkadapt.sim.settings import SizeSpan, Span


class FadingSettings(ChannelSettings):
    """Rayleigh or Rician fading with Clarke's Doppler spectrum."""

    kind: Literal["fading"] = "fading"
    mean_sinr_db: Span = (5.0, 20.0)
    """Each UE draws its mean SINR from this range."""
    doppler_hz: SizeSpan = (5.0, 5.0)
    """Each UE draws its largest Doppler shift from this range, uniformly in log(1 + shift)."""
    branches: int = Field(2, ge=1, le=16)
    """Independent diversity branches, over antennas or frequency, whose powers are averaged."""
    rice_k: float = Field(0.0, ge=0, le=1e6)
    """Power of the direct ray over that of the scattered ones. 0 is Rayleigh."""

    def build(self, setup: Setup) -> Channel:
        return FadingChannel(self, setup)


class FadingChannel:
    def __init__(self, settings: FadingSettings, setup: Setup) -> None:
        rng = setup.rng
        self._mean_db = rng.uniform(*settings.mean_sinr_db, setup.ues)
        low, high = np.log1p(settings.doppler_hz)
        doppler_hz = np.expm1(rng.uniform(low, high, setup.ues))
        self._fading = Fading(rng, doppler_hz, setup.slot_ms, settings.branches, settings.rice_k)

    def advance(self, slots: int) -> Chunk:
        return Chunk(self._mean_db + self._fading.advance_db(slots))
