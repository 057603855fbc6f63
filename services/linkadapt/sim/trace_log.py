"""Reads a CQI or SINR log into one series for each UE, and says what it did."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from linkadapt.errors import InputError
from linkadapt.sim.tables import Table, open_table
from linkadapt.sim.trace_columns import Columns, LogSettings, choose_columns
from linkadapt.sim.trace_times import TimeReader, put_in_order

_RANGES = {"cqi": (0, 15), "db": (-50, 100), "linear": (1e-5, 1e10)}
_UNITS = {"cqi": "CQI", "db": "SINR in dB", "linear": "SINR as a plain ratio"}
_OLDER_RADIOS = "(?i)HS|UMTS|GSM|EDGE|GPRS|CDMA|[23]G"
_GAP_INTERVALS, _GAP_FLOOR_MS = 5, 100.0


@dataclass(frozen=True)
class Series:
    """One UE's samples. Time starts at 0, and each long gap is closed to one interval."""

    name: str
    time_ms: np.ndarray
    values: np.ndarray  # CQI or dB
    cuts: np.ndarray  # the samples after which a gap was cut out


@dataclass(frozen=True)
class Log:
    series: list[Series]
    is_cqi: bool
    interval_ms: float
    dropped: dict[str, int]  # by reason
    notes: list[str]  # what was read and assumed, in sentences

    def length_ms(self, series: Series) -> float:
        """The last sample lasts one interval too."""
        return float(series.time_ms[-1]) + self.interval_ms


def read_log(path: Path | str, settings: LogSettings | None = None) -> Log:
    settings = settings or LogSettings()
    table = open_table(path)
    columns = choose_columns(table, settings)
    times = TimeReader(table, columns) if columns.time else None
    dropped: Counter[str] = Counter()
    values, ue, ue_names = _read_rows(table, columns, times, dropped)
    rows = len(values) + table.dropped.total()
    dropped.update(table.dropped)
    _drop_idle_zeros(values, columns, settings, dropped)
    if columns.unit == "linear":
        with np.errstate(divide="ignore"):
            values = 10 * np.log10(values)

    if times:
        time_ms, reading = times.milliseconds()
        clock = f"times from {' and '.join(map(repr, columns.time))} ({reading})"
    else:  # a row without a value still takes its turn
        time_ms = pd.Series(ue).groupby(ue).cumcount().to_numpy() * (columns.interval_ms or 1.0)
        clock = "no times"
    _drop(values, np.isnan(time_ms)[:, None], "no readable time", dropped)
    _drop(values, (ue < 0)[:, None], "no UE id", dropped)

    events: Counter[str] = Counter()
    samples = {}
    order = np.argsort(ue, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(ue[order])) + 1):
        for column, cells in zip(columns.values, values[own].T, strict=True):
            if (known := ~np.isnan(cells)).any():
                name = [ue_names[ue[own[0]]]] * bool(columns.ue) + [column] * (values.shape[1] > 1)
                ordered = put_in_order(time_ms[own][known], cells[known], events)
                samples[", ".join(name) or column] = ordered
    dropped["repeated time"] += events["repeated"]
    dropped["a UE's only sample"] += sum(len(t) == 1 for t, _ in samples.values())
    samples = {name: pair for name, pair in samples.items() if len(pair[0]) > 1}
    if not samples:
        raise InputError(
            f"{table.path} has under two usable rows in column {columns.values[0]!r} "
            f"(dropped: {_counts(+dropped)}). To read another column, give --cqi-column or "
            "--snr-column; to ignore the times, --interval-ms."
        )

    steps = np.concatenate([np.diff(t) for t, _ in samples.values()])
    interval_ms = columns.interval_ms or float(f"{np.median(steps):.6g}")
    max_gap_ms = settings.max_gap_ms or max(_GAP_INTERVALS * interval_ms, _GAP_FLOOR_MS)
    if max_gap_ms < interval_ms:
        raise InputError(f"--max-gap-ms is below the log's interval of {interval_ms:g} ms.")
    series = [_close_gaps(name, *pair, interval_ms, max_gap_ms) for name, pair in samples.items()]

    by = f" by {', '.join(map(repr, columns.ue))}" if columns.ue else ""
    notes = [
        f"Read {rows:,} rows of {table.path.name} ({table.layout.describe()}).",
        f"Column {', '.join(map(repr, columns.values))}: {_UNITS[columns.unit]}; {clock}; "
        f"interval {interval_ms:g} ms.",
        f"UEs: {len(series)}{by}, with {sum(len(s.values) for s in series):,} samples. "
        f"The longest lasts {(max(s.time_ms[-1] for s in series) + interval_ms) / 1e3:,.3f} s.",
        f"{'Rows' if values.shape[1] == 1 else 'Values'} dropped: {_counts(+dropped)}.",
        *_event_notes(events, table.long_rows, steps[steps > max_gap_ms], max_gap_ms),
        *(f"Assumed: {sentence}" for sentence in columns.assumed),
    ]
    return Log(series, columns.unit == "cqi", interval_ms, dict(+dropped), notes)


def _read_rows(
    table: Table, columns: Columns, times: TimeReader | None, dropped: Counter[str]
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Values [row, column], NaN where unusable; each row's UE, -1 if blank; and the UEs' names."""
    labels = columns.ue + columns.technology + (columns.time if times and times.is_text else [])
    wanted = list(dict.fromkeys(columns.values + columns.time + labels))
    low, high = _RANGES[columns.unit]
    outside = f"is outside the range of {_UNITS[columns.unit]}, {low:g} to {high:g}"
    faults: dict[str, pd.Series] = {}
    keys: dict[tuple[str, ...], int] = {}
    value_blocks, ue_blocks = [], []
    for block in table.blocks(wanted, as_text=labels):
        values = np.empty((len(block), len(columns.values)))
        other_radio = np.zeros(len(block), dtype=bool)
        for name in columns.technology:  # a 3G CQI runs to 30, and means something else
            other_radio = block[name].str.contains(_OLDER_RADIOS, na=False).to_numpy()
        for i, column in enumerate(columns.values):
            values[:, i], unreadable = table.try_numbers(block[column])
            dropped["no value"] += int(np.isnan(values[:, i]).sum()) - len(unreadable)
            _drop(values[:, i], other_radio, "not LTE or 5G", dropped)
            wild = ((values[:, i] < low) & (values[:, i] != 0)) | (values[:, i] > high)
            values[wild, i] = np.nan
            for fault, cells in (("is not a number", unreadable), (outside, block[column][wild])):
                if len(cells):
                    first = faults.setdefault(fault, cells.head(1))
                    dropped[f"value {fault} (first on line {first.index[0]})"] += len(cells)
        value_blocks.append(values.astype(np.float32))
        ue_blocks.append(_number_ues(block[columns.ue], keys))
        if times:
            times.add(block)
    all_values = np.concatenate(value_blocks)
    # A few bad cells are glitches. Many mean a misread column, and dropping them would bias it.
    for fault, first in faults.items():
        count = dropped[f"value {fault} (first on line {first.index[0]})"]
        if count > max(2, 0.05 * all_values.size) and first.iloc[0] != 2**31 - 1:  # Android's none
            raise table.error(
                first,
                f"{fault}, like {count - 1:,} more. Check --cqi-column, --snr-column and "
                "--snr-unit, or empty the cells that hold no measurement.",
            )
    varied = [i for i in range(len(columns.ue)) if i == 0 or len({key[i] for key in keys}) > 1]
    names = [", ".join(f"{columns.ue[i]} {key[i]}" for i in varied) for key in keys]
    columns.ue = [columns.ue[i] for i in varied]
    return all_values, np.concatenate(ue_blocks), names or [""]


def _number_ues(ids: pd.DataFrame, keys: dict[tuple[str, ...], int]) -> np.ndarray:
    if ids.empty:
        return np.zeros(len(ids), dtype=np.int32)
    groups = ids.fillna("").groupby(list(ids.columns), sort=False)
    numbers = []
    for row in groups.head(1).to_numpy():
        key = tuple(unicodedata.normalize("NFKC", cell).strip().removesuffix(".0") for cell in row)
        numbers.append(keys.setdefault(key, len(keys)) if key[0] else -1)
    return np.array(numbers, dtype=np.int32)[groups.ngroup().to_numpy()]


def _drop_idle_zeros(
    values: np.ndarray, columns: Columns, settings: LogSettings, dropped: Counter[str]
) -> None:
    zero = values == 0
    # Noisy dB values that are often exactly 0, and seldom near it, are a logger's "nothing".
    near = np.count_nonzero(np.abs(values) <= 2) - zero.sum()
    spike = columns.unit == "db" and zero.sum() > 10 * near and len(np.unique(values[:9999])) > 10
    idle = columns.zero_is_idle or spike if settings.zeros is None else settings.zeros == "drop"
    if zero.any() and (idle or columns.unit == "linear"):
        _drop(values, zero, "idle (exactly 0)", dropped)
        if settings.zeros is None and columns.unit != "linear":
            columns.assumed.append("0 means idle here. If it was measured, give --zeros keep.")


def _drop(values: np.ndarray, where: np.ndarray, reason: str, dropped: Counter[str]) -> None:
    where = where & ~np.isnan(values)
    dropped[reason] += int(where.sum())
    values[where] = np.nan


def _close_gaps(
    name: str, time_ms: np.ndarray, values: np.ndarray, interval_ms: float, max_gap_ms: float
) -> Series:
    # To the microsecond, so that the unit in which times were written leaves no trace.
    steps = np.maximum(np.diff(np.round(time_ms - time_ms[0], 3)), 1e-3)
    cuts = np.flatnonzero(steps > max_gap_ms)
    steps[cuts] = interval_ms
    return Series(name, np.append(0, np.cumsum(steps)), values, cuts)


def _event_notes(
    events: Counter[str], long_rows: int, gaps_ms: np.ndarray, max_gap_ms: float
) -> list[str]:
    counts = {
        "Rows with more fields than the header, read from the left": long_rows,
        "Rows out of order, sorted by time": events["unordered"],
        "Restarts of the clock, replayed one after another": events["restarts"],
        "Rows that share their time with other values, spread evenly (if they belong to "
        "different UEs, give --ue-column)": events["spread"],
        f"Gaps longer than {max_gap_ms:g} ms, skipped ({gaps_ms.sum() / 1e3:,.1f} s in all)": len(
            gaps_ms
        ),
    }
    return [f"{what}: {count:,}." for what, count in counts.items() if count]


def _counts(counts: Counter[str]) -> str:
    return "; ".join(f"{count:,} {reason}" for reason, count in counts.most_common()) or "none"
