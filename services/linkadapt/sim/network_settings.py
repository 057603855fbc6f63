"""The sections of a scenario that describe a network of cells and its antennas."""

import math
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from linkadapt.channel.antenna import Setting, narrowest_width_deg
from linkadapt.errors import InputError
from linkadapt.sim.settings import Settings, Span

MAX_CELLS = 2000
MAX_SETTINGS = 500_000
Axes = tuple[tuple[float, ...], ...]  # the values to try, for each field of a Setting


class Antenna(Settings):
    """The setting that every cell starts from."""

    azimuth_deg: float = 0.0
    """The beam's turn from the panel's bearing, clockwise: -60 to 60."""
    tilt_deg: float = 0.0
    """Electrical downtilt, on top of the mechanical one: -3 to 15."""
    horizontal_width_deg: float = 65.0
    """Half-power width: 15 to 110."""
    vertical_width_deg: float = 10.0
    """Half-power width: from the narrowest that the array can form, to 30."""

    @property
    def setting(self) -> Setting:
        return Setting(**self.model_dump())


class NetworkPlan(Settings):
    """The sites, their antennas and the radio path."""

    sites: int = Field(19, ge=1, le=331)
    """Sites on a hexagonal grid, in rings around one at (0, 0)."""
    site_spacing_m: float = Field(200.0, ge=10, le=50_000)
    """Distance between neighbouring sites of the grid."""
    cells_per_site: int = Field(3, ge=1, le=6)
    """Cells at each site, with evenly spaced bearings. Three face 60, 180 and 300 degrees."""
    sites_file: Path | None = None
    """A CSV file of sites or cells, in place of the grid."""
    ues_file: Path | None = None
    """A CSV file of UE positions, in place of random ones."""
    antennas_file: Path | None = None
    """Settings saved by `linkadapt tune`. Cells that it leaves out take `antenna`."""
    carrier_ghz: float = Field(3.5, ge=0.4, le=100)
    """Carrier frequency."""
    bandwidth_mhz: float = Field(20.0, ge=1, le=2000)
    """The band that all cells share."""
    subcarrier_spacing_khz: float = Field(30.0, ge=15, le=960)
    """RSRP is the power received in one subcarrier."""
    power_dbm: float = Field(44.0, ge=-10, le=80)
    """Each cell's transmit power over the whole band."""
    bs_height_m: float = Field(25.0, gt=0, le=1000)
    """Height of the panels."""
    ue_height_m: float = Field(1.5, ge=0, le=1000)
    """Height of the UEs."""
    noise_figure_db: float = Field(7.0, ge=0, le=30)
    """The UEs' noise figure."""
    array_rows: int = Field(8, ge=1, le=64)
    """Rows of elements. With their spacing, they set the narrowest vertical width."""
    array_columns: int = Field(8, ge=1, le=64)
    """Columns of elements. With their spacing, they set the narrowest horizontal width."""
    row_spacing_wavelengths: float = Field(0.8, ge=0.1, le=1)
    """Distance between rows."""
    column_spacing_wavelengths: float = Field(0.5, ge=0.1, le=1)
    """Distance between columns."""
    mechanical_tilt_deg: float = Field(15.0, ge=-30, le=90)
    """The panels' downtilt."""
    path_loss_exponent: float = Field(2.9, ge=1, le=6)
    """Exponent of the close-in model, which is free space over the first metre."""
    shadowing_db: float = Field(0.0, ge=0, le=20)
    """Standard deviation of shadowing, drawn as a random map for each site."""
    shadowing_distance_m: float = Field(50.0, ge=1, le=10_000)
    """Distance over which the shadowing's correlation falls to 1/e."""
    antenna: Antenna = Antenna()

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The paper's ranges (its Table 2), cut to the widths that the array can form."""
        across = narrowest_width_deg(self.array_columns, self.column_spacing_wavelengths)
        down = narrowest_width_deg(self.array_rows, self.row_spacing_wavelengths)
        spans = ((-60, 60), (-3, 15), (max(15, round(across, 1)), 110), (round(down, 1), 30))
        return dict(zip(Setting._fields, spans, strict=True))

    def describe_limit(self, name: str) -> str:
        low, high = self.limits[name]
        return f"this {self.array_rows}x{self.array_columns} array allows {low:g} to {high:g}"

    @model_validator(mode="after")
    def _antenna_is_legal(self) -> Self:
        for name, (low, high) in self.limits.items():
            if low > high:
                raise ValueError(f"no {name} is legal: so few rows form no beam under {low:g}")
            if not low <= (value := getattr(self.antenna, name)) <= high:
                raise ValueError(f"antenna.{name} is {value:g}, but {self.describe_limit(name)}")
        return self


class SearchSpace(Settings):
    """The grid of settings to choose from. One number in place of a range pins that value."""

    azimuth_deg: Span = (-60.0, 60.0)
    """Each range is walked from its lower end, and values that are not legal are left out."""
    azimuth_step_deg: float = Field(10.0, ge=0.1)
    """Step between azimuths."""
    tilt_deg: Span = (-3.0, 15.0)
    """Range of electrical tilts."""
    tilt_step_deg: float = Field(2.0, ge=0.1)
    """Step between tilts."""
    horizontal_width_deg: Span = (15.0, 110.0)
    """Range of horizontal widths."""
    horizontal_width_step_deg: float = Field(5.0, ge=0.1)
    """Step between horizontal widths."""
    vertical_width_deg: Span = (0.0, 30.0)
    """Range of vertical widths."""
    vertical_width_step_deg: float = Field(2.0, ge=0.1)
    """Step between vertical widths."""

    def axes(self, plan: NetworkPlan) -> Axes:
        axes = []
        for name, (lowest, highest) in plan.limits.items():
            low, high = getattr(self, name)
            step = getattr(self, name.replace("_deg", "_step_deg"))
            values = np.arange(low, high + 1e-6, step).round(6) + 0.0  # no negative zero
            axes.append(tuple(values[(values >= lowest) & (values <= highest)].tolist()))
            if not axes[-1]:
                raise InputError(
                    f"search.{name}: {low:g} to {high:g} in steps of {step:g} holds no legal "
                    f"setting; {plan.describe_limit(name)}"
                )
        if (count := math.prod(map(len, axes))) > MAX_SETTINGS:
            raise InputError(
                f"search holds {count:,} settings, and the limit is {MAX_SETTINGS:,}. "
                "Take larger steps or narrower ranges"
            )
        return tuple(axes)
