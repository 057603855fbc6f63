"""Users' CSV files of sites, UE positions and antenna settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from linkadapt.channel.antenna import Floats, Setting
from linkadapt.channel.layout import Cells, project_m, sector_bearings_deg
from linkadapt.errors import InputError
from linkadapt.sim.network_settings import MAX_CELLS, NetworkPlan
from linkadapt.sim.tables import name_and_unit, open_table

MAX_UES = 100_000
Origin = tuple[float, float] | None  # latitude and longitude of (0, 0), for a network on the map

_METRES = {"m": 1.0, "metres": 1.0, "meters": 1.0, "km": 1000.0, "ft": 0.3048}
_DEGREES = {"deg": 1.0, "degrees": 1.0, "\N{DEGREE SIGN}": 1.0}
_X, _Y = ("x", "east", "easting"), ("y", "north", "northing")
_LATITUDE, _LONGITUDE = ("latitude", "lat"), ("longitude", "lon", "lng", "long")
_TOTALS = r"\s*(grand )?(totals?|sum|average|mean):?\s*"
_SITE_NAMES = ("site", "site name", "site id", "name", "id")


class _Sheet:
    """A whole file, whose columns are found by name and checked as they are taken."""

    def __init__(self, path: Path, max_rows: int) -> None:
        self.table = table = open_table(path)
        blocks = []
        for block in table.blocks(table.columns, as_text=table.find(*_SITE_NAMES)):
            blocks.append(block)
            if sum(map(len, blocks)) > max_rows:
                raise InputError(f"{path} has more than {max_rows:,} rows, which is the limit")
        self.frame = pd.concat(blocks)
        if table.dropped["unfinished last line"]:
            raise InputError(f"{path}: the last line is unfinished. Complete it or remove it")
        if table.long_rows:
            raise InputError(f"{path}: {table.long_rows} rows have more fields than the header")
        if self.frame.tail(1).astype(str).stack().str.fullmatch(_TOTALS, case=False).any():
            line = self.frame.index[-1]
            raise InputError(f"{path}, line {line} looks like a row of totals. Remove or rename it")
        self.unused = dict.fromkeys(table.columns)

    def find(self, names: tuple[str, ...], units: Mapping[str, float]) -> tuple[str, float] | None:
        """The column called x, x_m or X (m), say, and the factor that its unit calls for."""
        found = [
            (column, name_and_unit(column)[1] or suffix)
            for suffix in ("", *filter(str.isascii, units))
            for column in self.table.find(*(name + suffix for name in names))
        ]
        if not found:
            return None
        (column, unit), *others = found
        if others:
            raise InputError(
                f"{self.table.path}: both {column!r} and {others[0][0]!r} could be the "
                f"{names[0]}. Remove or rename one"
            )
        if unit and unit not in units:
            raise InputError(
                f"{self.table.path}, column {column!r}: give it in {next(iter(units), 'no unit')}"
            )
        return column, units.get(unit, 1.0)

    def take(
        self, names: tuple[str, ...], units: Mapping[str, float], low: float, high: float
    ) -> Floats | None:
        if not (found := self.find(names, units)):
            return None
        column, factor = found
        self.unused.pop(column, None)
        values = self.table.numbers(self.frame[column]) * factor
        if (wrong := (values < low) | (values > high)).any():
            raise self.table.error(self.frame[column][wrong], f"is outside {low:g} to {high:g}")
        return values

    def metres(self) -> Floats | None:
        x, y = (self.take(names, _METRES, -1e8, 1e8) for names in (_X, _Y))
        return None if x is None or y is None else np.column_stack([x, y])

    def degrees(self) -> tuple[Floats, Floats] | None:
        latitude = self.take(_LATITUDE, _DEGREES, -90, 90)
        longitude = self.take(_LONGITUDE, _DEGREES, -180, 180)
        return None if latitude is None or longitude is None else (latitude, longitude)

    def lacks(self, columns: str) -> InputError:
        has = ", ".join(map(repr, self.table.columns[:12]))
        has = f"Its columns are {has}" if self.table.layout.header_line else "It has no header"
        return InputError(f"{self.table.path} needs the columns {columns}. {has}")

    def refuse_repeats(self, keys: Floats, problem: str) -> None:
        repeats = self.frame.index[pd.DataFrame(keys).duplicated().to_numpy()]
        if len(repeats):
            raise InputError(f"{self.table.path}, line {repeats[0]}: {problem}")


@dataclass(frozen=True)
class Sites:
    cells: Cells
    names: list[str]  # of each cell's site
    origin: Origin = None
    unused_columns: tuple[str, ...] = ()


def cells_at(plan: NetworkPlan, position_m: Floats, **columns: Floats | None) -> Cells:
    """A cell a row if bearings are given, and otherwise `cells_per_site` of them."""
    rows, bearing_deg = len(position_m), columns.get("bearing_deg")
    each = plan.cells_per_site if bearing_deg is None else 1

    def column(name: str, default: float) -> Floats:
        given = columns.get(name)
        return np.repeat(np.full(rows, default) if given is None else given, each)

    return Cells(
        np.repeat(position_m, each, axis=0),
        column("height_m", plan.bs_height_m),
        np.tile(sector_bearings_deg(each), rows) if bearing_deg is None else bearing_deg % 360,
        column("mechanical_tilt_deg", plan.mechanical_tilt_deg),
        column("power_dbm", plan.power_dbm),
    )


def read_sites(path: Path, plan: NetworkPlan) -> Sites:
    sheet, origin = _Sheet(path, MAX_CELLS), None
    if (position_m := sheet.metres()) is None:
        if not (place := sheet.degrees()):
            raise sheet.lacks("x_m and y_m, or latitude and longitude")
        origin = float(place[0][0]), float(place[1][0])
        position_m = project_m(*place, origin)
    elif 0 < np.ptp(position_m, axis=0).max() < 1:
        raise InputError(
            f"{path}: the sites are all within a metre of each other. "
            "If x and y are degrees, call the columns longitude and latitude"
        )
    bearing_deg = sheet.take(("bearing", "azimuth"), _DEGREES, -360, 360)
    if bearing_deg is None:
        problem = "this place is listed twice. For a row a cell, add the column bearing_deg"
        sheet.refuse_repeats(position_m, problem)
    else:
        keys = np.column_stack([position_m, bearing_deg % 360])
        sheet.refuse_repeats(keys, "an earlier cell has the same place and bearing")
    cells = cells_at(
        plan,
        position_m,
        bearing_deg=bearing_deg,
        height_m=sheet.take(("height", "antenna height", "bs height"), _METRES, 0, 1000),
        mechanical_tilt_deg=sheet.take(("mechanical tilt", "downtilt", "tilt"), _DEGREES, -30, 90),
        power_dbm=sheet.take(("power", "tx power"), {"dbm": 1.0}, -10, 80),
    )
    if len(cells) > MAX_CELLS:
        raise InputError(f"{path} makes {len(cells):,} cells, and the limit is {MAX_CELLS:,}")
    names = [str(row) for row in range(len(position_m))]
    if named := [column for name in _SITE_NAMES for column in sheet.table.find(name)]:
        names = sheet.frame[named[0]].fillna("").str.strip().tolist()
        del sheet.unused[named[0]]
    names = np.repeat(names, len(cells) // len(names)).tolist()
    return Sites(cells, names, origin, tuple(sheet.unused))


def read_ues(path: Path, origin: Origin) -> pd.DataFrame:
    """The columns x_m and y_m, indexed by line."""
    sheet = _Sheet(path, MAX_UES)
    if origin is None:
        if (points_m := sheet.metres()) is None:
            raise sheet.lacks("x_m and y_m, since the sites are placed in metres")
    elif place := sheet.degrees():
        points_m = project_m(*place, origin)
    else:
        raise sheet.lacks("latitude and longitude, as the sites have")
    return pd.DataFrame(points_m, sheet.frame.index, ["x_m", "y_m"])


def read_antennas(path: Path, plan: NetworkPlan, cells: Cells) -> dict[int, Setting]:
    sheet = _Sheet(path, MAX_CELLS)
    cell = sheet.take(("cell",), {}, 0, len(cells) - 1)
    columns = [
        sheet.take((name.removesuffix("_deg"),), _DEGREES, *span)
        for name, span in plan.limits.items()
    ]
    values = [column for column in columns if column is not None]
    if cell is None or len(values) < len(columns):
        raise sheet.lacks(", ".join(["cell", *Setting._fields]))
    if (cell % 1).any():
        raise sheet.table.error(
            sheet.frame[sheet.table.find("cell")[0]][cell % 1 > 0], "is no cell"
        )
    sheet.refuse_repeats(cell, "this cell is listed twice")

    index, moved = cell.astype(int), np.zeros(len(cell), bool)
    if (position_m := sheet.metres()) is not None:
        moved |= np.hypot(*(position_m - cells.position_m[index]).T) > 1
    if (bearing_deg := sheet.take(("bearing",), _DEGREES, -360, 360)) is not None:
        moved |= np.abs((bearing_deg - cells.bearing_deg[index] + 180) % 360 - 180) > 1
    if moved.any():
        raise InputError(
            f"{path}, line {sheet.frame.index[moved][0]}: cell {index[moved][0]} has another "
            "place or bearing in this network. Use the sites that these settings were tuned for"
        )
    return dict(zip(index.tolist(), map(Setting._make, np.transpose(values).tolist()), strict=True))
