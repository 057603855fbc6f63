"""A channel of TR 38.901's link-level models, computed by Sionna."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from linkadapt.sim.channel import Channel, ChannelSettings, Chunk, Setup
from linkadapt.sim.settings import Span


class SionnaSettings(ChannelSettings):
    """A TDL or CDL model of TR 38.901, through the extra `sionna`."""

    kind: Literal["sionna"] = "sionna"
    model: Literal[
        "TDL-A", "TDL-B", "TDL-C", "TDL-D", "TDL-E", "CDL-A", "CDL-B", "CDL-C", "CDL-D", "CDL-E"
    ] = "TDL-A"
    """The delay profile. D and E have a line of sight."""
    mean_sinr_db: Span = (5.0, 20.0)
    """Each UE draws its mean SINR, after its antennas are combined, from this range."""
    delay_spread_ns: float = Field(100.0, gt=0, le=10_000)
    """RMS delay spread."""
    carrier_ghz: float = Field(3.5, ge=0.5, le=100)
    """Carrier frequency."""
    speed_kmh: float = Field(3.0, ge=0, le=500)
    """Speed of every UE."""
    ue_antennas: int = Field(2, ge=1, le=8)
    """Receive antennas, combined by maximum ratio."""
    prbs: int = Field(24, ge=1, le=275)
    """Resource blocks that a transport block spans. The channel is sampled once in each."""
    subcarrier_spacing_khz: Literal[15, 30, 60, 120] = 30
    """A resource block is 12 times as wide."""

    def build(self, setup: Setup) -> Channel:
        from linkadapt.channel import sionna  # imports TensorFlow, which takes seconds

        model = sionna.link_model(
            self.model,
            self.delay_spread_ns * 1e-9,
            self.carrier_ghz * 1e9,
            self.speed_kmh / 3.6,
            self.ue_antennas,
        )
        multipath = sionna.Multipath(
            model,
            seed=int(setup.rng.integers(2**31)),
            mean_sinr_db=setup.rng.uniform(*self.mean_sinr_db, setup.ues),
            ue_antennas=self.ue_antennas,
            frequencies_hz=np.arange(self.prbs) * 12e3 * self.subcarrier_spacing_khz,
            slot_ms=setup.slot_ms,
        )
        return SionnaChannel(multipath.advance_db)


@dataclass(frozen=True)
class SionnaChannel:
    advance_db: Callable[[int], NDArray[np.float64]]

    def advance(self, slots: int) -> Chunk:
        return Chunk(self.advance_db(slots))
