"""Received power, RSRP and SINR in a network of cells that share one carrier."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkadapt.channel.antenna import Floats, Setting, gain_dbi, panel_angles_deg
from linkadapt.channel.layout import Cells
from linkadapt.channel.pathloss import LIGHT_M_PER_S, Shadowing

THERMAL_NOISE_DBM_PER_HZ = -174.0
_DB_TO_NEPER = math.log(10) / 10


def from_db(level_db: Floats) -> Floats:
    return np.exp(_DB_TO_NEPER * level_db)


def close_in_loss_db(distance_m: Floats, carrier_ghz: float, exponent: float) -> Floats:
    """Free space over the first metre, then the given exponent."""
    first_metre_db = 20 * math.log10(4 * math.pi * carrier_ghz * 1e9 / LIGHT_M_PER_S)
    return first_metre_db + 10 * exponent * np.log10(np.maximum(distance_m, 1.0))


@dataclass(frozen=True)
class Links:
    """All that no antenna setting changes. Each array is [point, cell]."""

    azimuth_deg: Floats  # as the panel sees the point
    depression_deg: Floats
    isotropic_dbm: Floats  # what would arrive from a 0 dBi antenna

    def of_cells(self, cells: Sequence[int]) -> "Links":
        return Links(
            self.azimuth_deg[:, cells], self.depression_deg[:, cells], self.isotropic_dbm[:, cells]
        )

    def alike_mw(self, setting: Setting) -> Floats:
        """Received power when every cell has the same setting."""
        return from_db(
            self.isotropic_dbm + gain_dbi(setting, self.azimuth_deg, self.depression_deg)
        )

    def received_mw(self, settings: Sequence[Setting]) -> Floats:
        """Received power, given each cell's setting."""
        power_mw = np.empty_like(self.isotropic_dbm)
        for setting in set(settings):
            cells = [cell for cell, its in enumerate(settings) if its == setting]
            power_mw[:, cells] = self.of_cells(cells).alike_mw(setting)
        return power_mw


@dataclass(frozen=True)
class Network:
    cells: Cells
    carrier_ghz: float
    bandwidth_mhz: float
    subcarrier_spacing_khz: float
    noise_figure_db: float
    ue_height_m: float
    path_loss_exponent: float
    shadowing: Shadowing | None = None  # a map for each site, which its cells share

    @property
    def noise_mw(self) -> float:
        density_dbm = THERMAL_NOISE_DBM_PER_HZ + self.noise_figure_db
        return 10 ** (density_dbm / 10) * self.bandwidth_mhz * 1e6

    def links(self, points_m: Floats) -> Links:
        cells = self.cells
        east_m = points_m[:, :1] - cells.position_m[:, 0]
        north_m = points_m[:, 1:] - cells.position_m[:, 1]
        ground_m, drop_m = np.hypot(east_m, north_m), cells.height_m - self.ue_height_m
        azimuth_deg, depression_deg = panel_angles_deg(
            np.degrees(np.arctan2(east_m, north_m)) - cells.bearing_deg,
            np.degrees(np.arctan2(drop_m, ground_m)),
            cells.mechanical_tilt_deg,
        )
        loss_db = close_in_loss_db(
            np.hypot(ground_m, drop_m), self.carrier_ghz, self.path_loss_exponent
        )
        if self.shadowing:
            loss_db += self.shadowing.at_db(points_m[:, :1], points_m[:, 1:])[:, cells.site]
        return Links(azimuth_deg, depression_deg, cells.power_dbm - loss_db)

    def rsrp_dbm(self, received_mw: Floats) -> Floats:
        """The strongest cell's power in one subcarrier, for each point."""
        subcarriers = self.bandwidth_mhz * 1e3 / self.subcarrier_spacing_khz
        return 10 * np.log10(received_mw.max(axis=1) / subcarriers)

    def sinr_db(self, received_mw: Floats) -> Floats:
        """For each point: the strongest cell serves it, and all the others transmit."""
        signal_mw = received_mw.max(axis=1)
        return 10 * np.log10(signal_mw / (received_mw.sum(axis=1) - signal_mw + self.noise_mw))


class Retuning:
    """The SINR at fixed points as a few cells try one setting after another.

    The other cells are summed once, so that a trial costs only the tuned cells' share.
    """

    def __init__(
        self, network: Network, points_m: Floats, settings: Sequence[Setting], tuned: Sequence[int]
    ) -> None:
        links = network.links(points_m)
        others_mw = np.delete(links.received_mw(settings), tuned, axis=1)
        self._strongest_other_mw = others_mw.max(axis=1, initial=0)
        self._background_mw = others_mw.sum(axis=1) + network.noise_mw
        self._links = links.of_cells(tuned)

    def sinr_db(self, setting: Setting) -> Floats:
        tuned_mw = self._links.alike_mw(setting)
        signal_mw = np.maximum(tuned_mw.max(axis=1), self._strongest_other_mw)
        return 10 * np.log10(signal_mw / (tuned_mw.sum(axis=1) + self._background_mw - signal_mw))
