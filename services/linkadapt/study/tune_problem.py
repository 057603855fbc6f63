"""What is to be tuned: the checked layout, the region's UEs, those around it, and the cells."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from linkadapt.channel.antenna import Floats
from linkadapt.channel.coverage import Network, Retuning
from linkadapt.channel.layout import drop_in_ring, project_m
from linkadapt.errors import InputError
from linkadapt.sim.network_layout import Layout
from linkadapt.study.tune_settings import TuneScenario

DEFAULT_CENTRE = np.array([0.4, 0.05])  # in site spacings
OUTSIDE_UES = 2000
MAX_WORK = 2e10  # settings x UEs x tuned cells x runs


@dataclass(frozen=True)
class Drop:
    """One seed's network and UEs."""

    network: Network
    inside_m: Floats
    outside_m: Floats


class Problem:
    """Making one raises every error that a scenario can cause."""

    def __init__(self, scenario: TuneScenario) -> None:
        self.scenario = scenario
        self.axes = scenario.search.axes(scenario.network)
        self.shape = tuple(map(len, self.axes))
        self.layout = Layout(scenario.network, Path(scenario.data_dir))
        self.centre_m, self.radius_m = self._disc()
        self.layout.check_near(self.centre_m[None], lambda _: "The region's centre")

        self._inside_m = self._outside_m = None
        if (ues_m := self.layout.ues_m) is not None:
            distance_m = np.hypot(*(ues_m - self.centre_m).T)
            inside = distance_m <= self.radius_m
            if not inside.any():
                raise InputError(
                    f"The region is empty: no UE of {scenario.network.ues_file} is within "
                    f"{self.radius_m:g} m of its centre. The nearest is at {distance_m.min():.1f} m"
                )
            around = ~inside & (distance_m <= self.radius_m + scenario.outside_m)
            self._inside_m = ues_m[inside]
            self._outside_m = ues_m[around] if around.any() else None
        self.ues = scenario.region.ues if self._inside_m is None else len(self._inside_m)
        self.layout.check_size(self.ues)
        self.cells = self._cells()
        if np.prod(self.shape, dtype=float) * self.ues * len(self.cells) * scenario.runs > MAX_WORK:
            raise InputError(
                f"{np.prod(self.shape):,} settings x {self.ues:,} UEs x {len(self.cells)} tuned "
                f"cells x {scenario.runs} runs is over the limit of {MAX_WORK:,.0f}. "
                "Take fewer runs or larger steps"
            )

    def drop(self, seed: int) -> Drop:
        rng = np.random.default_rng(seed)
        network = self.layout.network(rng)
        inside_m, outside_m = self._inside_m, self._outside_m
        if inside_m is None:
            inside_m = drop_in_ring(rng, self.ues, self.centre_m, self.radius_m)
        if outside_m is None:
            outer_m = self.radius_m + self.scenario.outside_m
            outside_m = drop_in_ring(rng, OUTSIDE_UES, self.centre_m, outer_m, self.radius_m)
        return Drop(network, inside_m, outside_m)

    def retuning(self, network: Network, points_m: Floats) -> Retuning:
        return Retuning(network, points_m, self.layout.antennas, self.cells)

    def sinr_before_db(self, network: Network, points_m: Floats) -> Floats:
        return network.sinr_db(network.links(points_m).received_mw(self.layout.antennas))

    def notes(self) -> list[str]:
        notes, file = self.layout.notes(), self.scenario.network.ues_file
        if file:
            around = "random ones stand in for those around it"
            if self._outside_m is not None:
                around = f"{len(self._outside_m):,} are around it"
            notes.append(f"{self.ues:,} UEs of {file.name} are in the region, and {around}.")
        return notes

    def _disc(self) -> tuple[Floats, float]:
        region, layout = self.scenario.region, self.layout
        if region.x_m is not None:
            return np.array([region.x_m, region.y_m]), region.radius_m
        if region.latitude_deg is not None:
            if layout.sites.origin is None:
                raise InputError("region: the sites are placed in metres, so give x_m and y_m")
            place = np.array(region.latitude_deg), np.array(region.longitude_deg)
            return project_m(*place, layout.sites.origin), region.radius_m
        if layout.ues_m is not None:
            centre_m = (layout.ues_m.min(axis=0) + layout.ues_m.max(axis=0)) / 2
            return centre_m, float(np.hypot(*(layout.ues_m - centre_m).T).max())
        if layout.plan.sites_file:
            raise InputError(
                "With network.sites_file, say where the region is: set region.x_m and region.y_m, "
                "or region.latitude_deg and region.longitude_deg, or network.ues_file"
            )
        return DEFAULT_CENTRE * layout.plan.site_spacing_m, region.radius_m

    def _cells(self) -> list[int]:
        cells, count = self.scenario.cells, len(self.layout.cells)
        if cells == "all":
            return list(range(count))
        if not cells:
            drop = self.drop(self.scenario.seed)
            received_mw = drop.network.links(drop.inside_m).received_mw(self.layout.antennas)
            return [int(np.bincount(received_mw.argmax(axis=1)).argmax())]
        if max(cells) >= count:
            raise InputError(f"cells: there is no cell {max(cells)}; they are 0 to {count - 1}")
        return sorted(set(cells))
