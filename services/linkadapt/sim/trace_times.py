"""A log's times in milliseconds, and each UE's samples on a clock without gaps."""

import re
import warnings
from collections import Counter

import numpy as np
import pandas as pd

from linkadapt.errors import InputError
from linkadapt.sim.tables import Table, name_and_unit
from linkadapt.sim.trace_columns import Columns

_MS_PER = {"s": 1e3, "sec": 1e3, "ms": 1.0, "us": 1e-3, "μs": 1e-3, "ns": 1e-6, "day": 864e5}
_DATE = re.compile(r"\d:\d|\d_\d|\d[-/]\d+[-/]\d|^\d{1,2}\.\d{1,2}\.\d{2,4}\b|\dT\d")
_CLOCK = r"\d{1,2}:\d\d:\d\d([.,]\d+)?"


class TimeReader:
    """Collects the time column block by block. Its unit is settled once all of it is known."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self._table, self._columns = table, columns
        first = next(table.blocks(columns.time, as_text=columns.time))[columns.time[-1]].dropna()
        sample = first.head(50).str.strip()
        self.is_text = 2 * sum(bool(_DATE.search(cell)) for cell in sample) > len(sample)
        self._clock_only = len(columns.time) == 1 and bool(sample.str.fullmatch(_CLOCK).any())
        self._readings: list[list[np.ndarray]] = [[], []]  # month first, day first

    def add(self, block: pd.DataFrame) -> None:
        cells = block[self._columns.time[-1]]
        if not self.is_text:
            self._readings[0].append(self._table.try_numbers(cells)[0])
            return
        text = cells.str.strip()
        if len(self._columns.time) == 2:
            text = block[self._columns.time[0]].str.strip() + " " + text
        elif self._clock_only:
            text = "1970-01-01 " + text
        # G-NetTrack writes 2020.02.27_20.35.57. Other year-first dates become ISO 8601 too.
        text = text.str.replace(r"[_ ](\d\d)\.(\d\d)\.(\d\d)", r" \1:\2:\3", regex=True)
        text = text.str.replace(r"^(\d{4})[./](\d\d?)[./]", r"\1-\2-", regex=True)
        text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
        iso = _parse(text, "ISO8601")
        rest = np.isnan(iso) & text.str.contains(r"\d[-/. ]\w+[-/.,]? ?\d.*:", na=False).to_numpy()
        for day_first, reading in enumerate(self._readings):
            reading.append(iso.copy() if rest.any() else iso)
            if rest.any():
                reading[-1][rest] = _parse_spelled(text[rest], bool(day_first))

    def milliseconds(self) -> tuple[np.ndarray, str]:
        """The times, NaN where unreadable, and how they were read."""
        times = np.concatenate(self._readings[0])
        if np.isnan(times).all():
            raise InputError(
                f"{self._table.path}: no time in column {self._columns.time[-1]!r} can be read. "
                "Give --interval-ms, or another column with --time-column."
            )
        if not self.is_text:
            unit = self._columns.time_unit or self._unit(times[~np.isnan(times)])
            return times * _MS_PER[unit], f"in {unit}"
        if self._clock_only:  # past midnight the clock starts again
            known = ~np.isnan(times)
            times[known] = np.unwrap(times[known], period=_MS_PER["day"])
            return times, "times of day"
        # Only differences matter. They agree unless the log passes midnight, and then the wrong
        # order of day and month puts a month between two rows.
        other = np.concatenate(self._readings[1])
        span, other_span = (np.nanmax(t) - np.nanmin(t) for t in (times, other))
        if span == other_span:
            return times, "dates"
        return (times, "dates, month first") if span < other_span else (other, "dates, day first")

    def _unit(self, times: np.ndarray) -> str:
        column = self._columns.time[0]
        suffix = re.search(r"(?:[_ ]|time|stamp)(sec|[mun]?s)$", column.casefold())
        stated = name_and_unit(column)[1] or (suffix[1] if suffix else "")
        if stated in _MS_PER:
            return stated
        typical = float(np.median(times))
        for unit in ("s", "ms", "us", "ns"):  # Unix time, between the years 2001 and 2096
            if 1e12 <= typical * _MS_PER[unit] < 4e12:
                return unit
        steps = np.diff(np.unique(times))
        spreadsheet_days = 35_000 < typical < 60_000
        too_fine_for_ms = len(steps) and np.median(steps) < 0.11 and not spreadsheet_days
        is_ns3 = self._table.find("rnti") and self._table.find("cellId", "tbSize", "TBler")
        if too_fine_for_ms or is_ns3 or (column == "Time" and "SINR(dB)" in self._table.columns):
            self._columns.assumed.append(
                f"{column!r} names no unit, and is taken to be in seconds, as ns-3 writes it. "
                "For another unit, give --time-unit."
            )
            return "s"
        raise InputError(
            f"{self._table.path}: column {column!r} does not say its unit. Give --time-unit "
            "(s, ms, us, ns, or day for a spreadsheet's dates), or --interval-ms."
        )


def _parse(text: pd.Series, spelling: str, day_first: bool = False) -> np.ndarray:
    dates = pd.to_datetime(text, format=spelling, dayfirst=day_first, errors="coerce", utc=True)
    since = dates - pd.Timestamp(0, tz="UTC")
    return (since / pd.Timedelta(milliseconds=1)).to_numpy(dtype=float, na_value=np.nan, copy=True)


def _parse_spelled(text: pd.Series, day_first: bool) -> np.ndarray:
    """By the first row's spelling, which is quick, and then the other rows one by one."""
    with warnings.catch_warnings(action="ignore"):  # pandas warns when only one order can fit
        spelling = pd.tseries.api.guess_datetime_format(text.iloc[0], dayfirst=day_first)
        times = _parse(text, spelling or "mixed", day_first)
        times[np.isnan(times)] = _parse(text[np.isnan(times)], "mixed", day_first)
    return times


def put_in_order(
    time_ms: np.ndarray, values: np.ndarray, events: Counter[str]
) -> tuple[np.ndarray, np.ndarray]:
    """One UE's samples with strictly rising times. `events` counts what that took."""
    steps = np.diff(time_ms)
    if (steps < 0).any():
        # A few long steps back are a clock that restarted; any others are rows out of order.
        forward = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
        restarts = (steps < -10 * forward) & ((steps < 0).mean() < 0.05)
        events["restarts"] += int(restarts.sum())
        events["unordered"] += int(((steps < 0) & ~restarts).sum())
        time_ms = time_ms + np.append(0, np.cumsum(np.where(restarts, forward - steps, 0)))
        order = np.argsort(time_ms, kind="stable")
        time_ms, values = time_ms[order], values[order]
    ticks, first, counts = np.unique(time_ms, return_index=True, return_counts=True)
    if len(ticks) > 1 and np.median(counts) > 1 and (values != values[first].repeat(counts)).any():
        # The clock is coarser than the samples: share each tick among its rows.
        events["spread"] += len(values)
        steps = np.diff(ticks)
        tick_ms = np.minimum(np.append(steps, np.inf), np.median(steps))
        place = np.arange(len(values)) - first.repeat(counts)
        return time_ms + place * (tick_ms / counts).repeat(counts), values
    events["repeated"] += len(values) - len(ticks)
    return ticks, values[first]
