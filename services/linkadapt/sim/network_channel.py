"""UEs that move through a network: fading, interference that follows the load, and handover."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from linkadapt.channel.antenna import Floats, Setting
from linkadapt.channel.coverage import Network
from linkadapt.channel.fading import Fading
from linkadapt.channel.layout import heading
from linkadapt.channel.pathloss import LIGHT_M_PER_S
from linkadapt.channel.spells import Spells
from linkadapt.sim.channel import Chunk, Setup
from linkadapt.sim.network_layout import Layout
from linkadapt.sim.settings import Settings, SizeSpan


class Movement(Settings):
    """How UEs move, load their cells and change them."""

    speed_kmh: SizeSpan = (3.0, 30.0)
    """Each UE draws its speed from this range. It goes straight, and turns back at the edge."""
    branches: int = Field(4, ge=1, le=16)
    """Independent Rayleigh branches of the serving link, whose powers are averaged."""
    active_share: float = Field(0.5, gt=0, le=1)
    """Share of the time for which a UE has data, and loads its cell."""
    burst_ms: float = Field(100.0, gt=0, le=1e7)
    """Mean length of a burst of data."""
    load_per_ue: float = Field(0.15, ge=0, le=1)
    """Share of its cell's band that an active UE fills. A cell interferes as much as it is full."""
    measurement_ms: float = Field(20.0, gt=0, le=10_000)
    """Time between updates of each UE's place and of its RSRP from every cell."""
    hysteresis_db: float = Field(3.0, ge=0, le=100)
    """A UE is handed over once another cell has been this much stronger than its own..."""
    time_to_trigger_ms: float = Field(40.0, ge=0, le=10_000)
    """...for this long."""


class Handover:
    """Event A3 of TS 38.331, clause 5.5.4.4, with a timer for each neighbour."""

    def __init__(self, received_mw: Floats, hysteresis_db: float, measurements: int) -> None:
        self.cell: NDArray[np.intp] = received_mw.argmax(axis=1)
        self._ratio = 10 ** (hysteresis_db / 10)
        self._needed = measurements
        self._streak = np.zeros(received_mw.shape, np.int64)

    def measure(self, received_mw: Floats) -> None:
        serving_mw = np.take_along_axis(received_mw, self.cell[:, None], axis=1)
        self._streak = (self._streak + 1) * (received_mw > self._ratio * serving_mw)
        ready = self._streak >= self._needed
        leaving = ready.any(axis=1)
        self.cell = np.where(leaving, (received_mw * ready).argmax(axis=1), self.cell)
        self._streak[leaving] = 0


class NetworkChannel:
    def __init__(
        self,
        movement: Movement,
        layout: Layout,
        network: Network,
        antennas: Sequence[Setting],
        setup: Setup,
    ) -> None:
        rng, ues = setup.rng, setup.ues
        self._network, self._antennas, self._area = network, antennas, layout.area
        self._load_per_ue = movement.load_per_ue
        self._period_slots = max(1, round(movement.measurement_ms / setup.slot_ms))
        period_ms = self._period_slots * setup.slot_ms

        if layout.ues_m is None:
            self.position_m = layout.area.drop(rng, ues)
        else:
            self.position_m = np.resize(rng.permutation(layout.ues_m), (ues, 2))
        speed_m_per_s = rng.uniform(*movement.speed_kmh, ues) / 3.6
        self._stride_m = (
            heading(rng.uniform(0, 360, ues)) * speed_m_per_s[:, None] * period_ms / 1e3
        )
        doppler_hz = speed_m_per_s * network.carrier_ghz * 1e9 / LIGHT_M_PER_S
        self._fading = Fading(rng, doppler_hz, setup.slot_ms, movement.branches)
        self._traffic = Spells(rng, ues, setup.slot_ms, movement.active_share, movement.burst_ms)

        self._received_mw = self._measure()
        measurements = 1 + int(np.ceil(movement.time_to_trigger_ms / period_ms))
        self._handover = Handover(self._received_mw, movement.hysteresis_db, measurements)
        self._slots_left = self._period_slots

    def advance(self, slots: int) -> Chunk:
        active = self._traffic.advance(slots)
        sinr_db = self._fading.advance_db(slots)
        cell = np.empty(active.shape, np.intp)
        start = 0
        while start < slots:
            if not self._slots_left:
                self._move()
            stop = min(slots, start + self._slots_left)
            sinr_db[start:stop] += self._mean_sinr_db(active[start:stop])
            cell[start:stop] = self._handover.cell
            self._slots_left -= stop - start
            start = stop
        return Chunk(sinr_db, cell=cell, present=active)

    def _measure(self) -> Floats:
        return self._network.links(self.position_m).received_mw(self._antennas)

    def _move(self) -> None:
        inside = self._area.contains
        self._stride_m[inside(self.position_m) & ~inside(self.position_m + self._stride_m)] *= -1
        self.position_m = self.position_m + self._stride_m
        self._received_mw = self._measure()
        self._handover.measure(self._received_mw)
        self._slots_left = self._period_slots

    def _mean_sinr_db(self, active: NDArray[np.bool_]) -> Floats:
        """Before fading, [slots, ues]. Power is per unit of band, so the own load cancels."""
        serving, received_mw = self._handover.cell, self._received_mw
        cells = received_mw.shape[1]
        load = np.stack([np.bincount(serving, now, cells) for now in active]) * self._load_per_ue
        others_mw = received_mw * (np.arange(cells) != serving[:, None])
        # einsum, since BLAS would start threads that fight the controller for the cores.
        interference_mw = np.einsum("sc,uc->su", np.minimum(load, 1), others_mw)
        signal_mw = received_mw[np.arange(len(serving)), serving]
        return 10 * np.log10(signal_mw / (interference_mw + self._network.noise_mw))
