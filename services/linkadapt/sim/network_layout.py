"""A network plan with its files read and checked, and the tuning of its antennas."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from linkadapt.channel.antenna import Floats, Setting
from linkadapt.channel.coverage import Network, Retuning
from linkadapt.channel.layout import ServiceArea, hexagonal_sites, typical_spacing_m
from linkadapt.channel.pathloss import Shadowing
from linkadapt.errors import InputError
from linkadapt.sim.network_files import Sites, cells_at, read_antennas, read_sites, read_ues
from linkadapt.sim.network_settings import Axes, NetworkPlan

MAX_LINKS = 20_000_000  # UEs times cells
FAR_SPACINGS = 10  # a UE this many site spacings from every site is taken for a mistake


class Layout:
    def __init__(self, plan: NetworkPlan, data_dir: Path) -> None:
        self.plan = plan
        spacing_m = plan.site_spacing_m
        if plan.sites_file:
            self.sites = read_sites(data_dir / plan.sites_file, plan)
            spacing_m = typical_spacing_m(self.sites.cells.sites_m) or spacing_m
        else:
            cells = cells_at(plan, hexagonal_sites(plan.sites, spacing_m))
            self.sites = Sites(cells, [str(i // plan.cells_per_site) for i in range(len(cells))])
        self.cells = self.sites.cells
        self.area = ServiceArea(self.cells.sites_m, spacing_m)

        saved = {}
        if plan.antennas_file:
            saved = read_antennas(data_dir / plan.antennas_file, plan, self.cells)
        self.antennas = [saved.get(cell, plan.antenna.setting) for cell in range(len(self.cells))]

        self.ues_m: Floats | None = None
        if plan.ues_file:
            ues = read_ues(data_dir / plan.ues_file, self.sites.origin)
            self.ues_m = ues.to_numpy()
            self.check_size(len(ues))
            self.check_near(self.ues_m, lambda i: f"{plan.ues_file}, line {ues.index[i]}: this UE")

    def check_size(self, ues: int) -> None:
        if ues * len(self.cells) > MAX_LINKS:
            raise InputError(
                f"{ues:,} UEs and {len(self.cells):,} cells make more than {MAX_LINKS:,} links, "
                "which is the limit"
            )

    def check_near(self, points_m: Floats, name: Callable[[int], str]) -> None:
        distance_m = self.area.distance_m(points_m)
        if distance_m.max() > FAR_SPACINGS * self.area.spacing_m:
            raise InputError(
                f"{name(int(distance_m.argmax()))} is {distance_m.max():,.0f} m from the nearest "
                "site, far outside the network. Check its coordinates and their units"
            )

    def network(self, rng: np.random.Generator) -> Network:
        """The network under one draw of shadowing."""
        plan, sites = self.plan, len(self.cells.sites_m)
        shadowing = Shadowing(rng, sites, plan.shadowing_db, plan.shadowing_distance_m)
        return Network(
            self.cells,
            plan.carrier_ghz,
            plan.bandwidth_mhz,
            plan.subcarrier_spacing_khz,
            plan.noise_figure_db,
            plan.ue_height_m,
            plan.path_loss_exponent,
            shadowing if plan.shadowing_db else None,
        )

    def with_setting(self, tuned: Sequence[int], setting: Setting) -> list[Setting]:
        antennas = list(self.antennas)
        for cell in tuned:
            antennas[cell] = setting
        return antennas

    def table(self, antennas: Sequence[Setting]) -> pd.DataFrame:
        """What `antennas_file` reads."""
        x_m, y_m = self.cells.position_m.round(2).T + 0.0
        cells = {"cell": range(len(self.cells)), "site": self.sites.names, "x_m": x_m, "y_m": y_m}
        frame = pd.DataFrame(cells).assign(bearing_deg=self.cells.bearing_deg)
        return frame.join(pd.DataFrame(antennas))

    def notes(self) -> list[str]:
        plan, notes = self.plan, []
        if plan.sites_file:
            sites = len(self.cells.sites_m)
            notes.append(f"{plan.sites_file.name} gave {len(self.cells)} cells at {sites} sites.")
        if self.sites.unused_columns:
            notes.append(f"Its columns {', '.join(self.sites.unused_columns)} were not used.")
        if origin := self.sites.origin:
            notes.append(f"Positions are metres east and north of {origin[0]}, {origin[1]}.")
        if plan.antennas_file:
            notes.append(f"The antennas' settings were read from {plan.antennas_file.name}.")
        return notes


def setting_at(axes: Axes, action: int) -> Setting:
    """The setting that a tuner's action stands for."""
    values = []
    for axis in reversed(axes):
        action, index = divmod(action, len(axis))
        values.append(axis[index])
    return Setting(*reversed(values))


def mean_sinr_db(retuning: Retuning, axes: Axes) -> Callable[[int], float]:
    """The function that tuners maximise. It computes each setting once."""
    return cache(lambda action: float(retuning.sinr_db(setting_at(axes, action)).mean()))


def describe(setting: Setting) -> str:
    return "azimuth {:g}°, tilt {:g}°, {:g}° wide and {:g}° high".format(*setting)
