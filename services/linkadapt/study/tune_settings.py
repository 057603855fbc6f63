"""The scenario of `linkadapt tune`, and how it is read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from linkadapt.sim.catalog import RERUN_FILE
from linkadapt.sim.loading import overridden, read_toml, validated
from linkadapt.sim.network_settings import NetworkPlan, SearchSpace
from linkadapt.sim.settings import Name, Settings
from linkadapt.tuners.dynamic_q import DynamicQ
from linkadapt.tuners.learner import Rates, Training
from linkadapt.tuners.monte_carlo import MonteCarlo
from linkadapt.tuners.q_learning import QLearning
from linkadapt.tuners.sarsa import Sarsa


class Region(Settings):
    """The region of interest: a disc, whose UEs' mean SINR is to be lifted."""

    x_m: float | None = None
    """The centre, east of the origin. Without a centre, the region is all of `ues_file`, or on the
    hexagonal grid a spot towards the edge of cell 0: (80, 10) at the default spacing."""
    y_m: float | None = None
    """The centre, north of the origin."""
    latitude_deg: float | None = Field(None, ge=-90, le=90)
    """The centre's latitude, if `sites_file` gives latitude and longitude."""
    longitude_deg: float | None = Field(None, ge=-180, le=180)
    """The centre's longitude."""
    radius_m: float = Field(40.0, le=100_000)
    """The disc's radius."""
    ues: int = Field(100, le=100_000)
    """Observed UEs, dropped at random in the disc unless there is a `ues_file`."""

    @model_validator(mode="after")
    def _is_a_disc(self) -> Self:
        given = [v is not None for v in (self.x_m, self.y_m, self.latitude_deg, self.longitude_deg)]
        if given[0] != given[1] or given[2] != given[3] or all(given):
            raise ValueError("give the centre as x_m and y_m, or as latitude_deg and longitude_deg")
        if self.radius_m <= 0 or self.ues < 1:
            raise ValueError("the region is empty: radius_m must be above 0, and ues at least 1")
        return self


def _over(defaults: Rates) -> BeforeValidator:
    return BeforeValidator(lambda own: dict(defaults) | own if isinstance(own, dict) else own)


class LearnerRates(Settings):
    """Each learner's rates. The defaults won the same search, on seeds below 100."""

    dynamic_q: Annotated[Rates, _over(DynamicQ.RATES)] = DynamicQ.RATES
    q_learning: Annotated[Rates, _over(QLearning.RATES)] = QLearning.RATES
    sarsa: Annotated[Rates, _over(Sarsa.RATES)] = Sarsa.RATES
    monte_carlo: Annotated[Rates, _over(MonteCarlo.RATES)] = MonteCarlo.RATES


class TuneScenario(Settings):
    """Antenna tuning for a region of interest."""

    name: Name = "tune"
    """Names the run and its result folder."""
    seed: int = Field(1001, ge=0, lt=2**32)
    """The first run's seed. It gives the maps and the saved settings."""
    runs: int = Field(20, ge=1, le=1000)
    """Runs, on consecutive seeds. Each has its own UEs, shadowing and random choices."""
    cells: list[NonNegativeInt] | Literal["all"] | None = None
    """The cells to tune, which share one setting. By default, the one that serves most of the
    region's UEs."""
    outside_m: float = Field(200.0, gt=0, le=100_000)
    """The cost to others is measured, and the maps are drawn, this far beyond the region."""
    data_dir: str = Field(".", max_length=4096)
    """Where relative file names start, itself relative to the scenario file."""
    network: NetworkPlan = NetworkPlan()
    region: Region = Region()
    search: SearchSpace = SearchSpace()
    training: Training = Training()
    rates: LearnerRates = LearnerRates()


def load_tune(source: Path | None, overrides: Mapping[str, Any] | None = None) -> TuneScenario:
    """The default scenario, a TOML file or a result folder, with dotted keys overridden."""
    data: dict[str, Any] = {}
    if source:
        source = source / RERUN_FILE if source.is_dir() else source
        data = read_toml(source)
        if isinstance(data_dir := data.get("data_dir", "."), str):
            data["data_dir"] = str((source.parent / data_dir).resolve())
    return validated(TuneScenario, overridden(data, overrides or {}), str(source or "tune"))
