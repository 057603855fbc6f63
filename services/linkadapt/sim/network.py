"""The channel kind `network`: its settings, and the tuning of its antennas before a run."""

from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from linkadapt.channel.antenna import Setting
from linkadapt.channel.coverage import Retuning
from linkadapt.sim.channel import Channel, ChannelSettings, Setup
from linkadapt.sim.network_channel import Movement, NetworkChannel
from linkadapt.sim.network_layout import Layout, describe, mean_sinr_db, setting_at
from linkadapt.sim.network_settings import NetworkPlan, SearchSpace
from linkadapt.tuners.dynamic_q import DynamicQ
from linkadapt.tuners.learner import Training
from linkadapt.tuners.search import Search

TUNING_UES = 500


class NetworkSettings(ChannelSettings, Movement, NetworkPlan):
    """Moving UEs in a network of cells that interfere, with an agent for each cell."""

    kind: Literal["network"] = "network"
    antennas: Literal["default", "tuned"] | None = None
    """`default` gives every cell `antenna`. `tuned` takes `antennas_file`, or without one lets
    dynamic Q choose one setting for all cells. If left out: `tuned` where there is such a file."""
    network_seed: int = Field(1001, ge=0, lt=2**32)
    """Fixes the shadowing maps and the tuning. The scenario's seed fixes the UEs."""
    search: SearchSpace = SearchSpace()

    def build(self, setup: Setup) -> Channel:
        layout = self._layout(setup.data_dir)
        layout.check_size(setup.ues)
        antennas = layout.antennas
        if self._tunes:
            antennas = [self._tuned(setup.data_dir)] * len(antennas)
        network = layout.network(np.random.default_rng(self.network_seed))
        return NetworkChannel(self, layout, network, antennas, setup)

    def notes(self, data_dir: Path) -> list[str]:
        notes = self._layout(data_dir).notes()
        if self.ues_file:
            notes.append(f"UEs start at the places in {self.ues_file.name}, drawn in random order.")
        if self._tunes:
            notes.append(f"Dynamic Q set every cell to {describe(self._tuned(data_dir))}.")
        return notes

    @property
    def _tunes(self) -> bool:
        return self.antennas == "tuned" and not self.antennas_file

    def _layout(self, data_dir: Path) -> Layout:
        # Even a case that doesn't use the saved settings or the search checks them, so that a
        # mistake in them stops the run before its first case.
        self.search.axes(self)
        layout = Layout(self, data_dir)
        if self.antennas == "default" and self.antennas_file:
            return Layout(self.model_copy(update={"antennas_file": None}), data_dir)
        return layout

    def _tuned(self, data_dir: Path) -> Setting:
        versions = tuple((data_dir / file).stat().st_mtime_ns for file in self.files())
        return _tune(self, data_dir, versions)


@lru_cache(maxsize=8)
def _tune(settings: NetworkSettings, data_dir: Path, file_versions: tuple[int, ...]) -> Setting:
    """The setting that, on all cells at once, gives the network's UEs the best mean SINR."""
    layout, axes = Layout(settings, data_dir), settings.search.axes(settings)
    rng = np.random.default_rng(settings.network_seed)
    network = layout.network(rng)
    if layout.ues_m is None:
        points_m = layout.area.drop(rng, TUNING_UES)
    else:
        points_m = rng.permutation(layout.ues_m)[:TUNING_UES]
    retuning = Retuning(network, points_m, layout.antennas, range(len(layout.cells)))
    search = Search(mean_sinr_db(retuning, axes), tuple(map(len, axes)))
    return setting_at(axes, DynamicQ(search, Training(), rng).tune().action)
