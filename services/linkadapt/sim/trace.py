"""A measured CQI or SINR log as the channel."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from linkadapt import nr
from linkadapt.channel.fading import Fading
from linkadapt.sim.channel import Channel, ChannelSettings, Chunk, Setup
from linkadapt.sim.trace_columns import LogSettings
from linkadapt.sim.trace_log import Log, Series, read_log

_Paths = Annotated[
    list[Path],
    Field(min_length=1, max_length=64),
    BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value),
]


class TraceSettings(LogSettings, ChannelSettings):
    """A CQI or SINR log. The scenario's UEs take the log's UEs in turn."""

    kind: Literal["trace"] = "trace"
    path: _Paths
    """The log, or a list of logs whose UEs are pooled."""
    start: Literal["beginning", "random"] = "beginning"
    """Where the log's own UEs start. Further UEs, and the learning phase, start at random."""
    cqi_table: int = Field(1, ge=1, le=4)
    """The table of TS 38.214 that the log's CQI refers to. LTE's usual one is table 1."""
    gain_db: float = Field(0.0, ge=-100, le=100)
    """Added to the log's SINR."""
    doppler_hz: float = Field(0.0, ge=0, le=10_000)
    """Add fast fading of unit mean power with this Doppler shift. 0 adds none."""
    branches: int = Field(2, ge=1, le=16)
    """Independent diversity branches of the added fading. 1 is plain Rayleigh."""

    def logs(self, data_dir: Path) -> list[Log]:
        reading = LogSettings(**self.model_dump(include=set(LogSettings.model_fields)))
        paths = [data_dir / path for path in self.path]
        return [_read_once(path, reading, _version(path)) for path in paths]

    def build(self, setup: Setup) -> Channel:
        return TraceChannel(self, setup)

    def notes(self, data_dir: Path) -> list[str]:
        logs = self.logs(data_dir)
        notes = [note for log in logs for note in log.notes]
        if any(log.is_cqi for log in logs):
            notes.append(
                f"A CQI stands for the middle of its SINR interval in CQI table {self.cqi_table}."
            )
        notes.append(
            "Between samples the SINR moves in a straight line, in dB. At a skipped gap it holds "
            "for one interval and then jumps; no block is sent for the time skipped."
        )
        hidden = f"Fading faster than {max(log.interval_ms for log in logs):g} ms is not in the log"
        if self.doppler_hz:
            notes.append(f"{hidden}; fading at {self.doppler_hz:g} Hz Doppler is added.")
        else:
            notes.append(f"{hidden}, and none is added. To add some, give --doppler-hz.")
        return list(dict.fromkeys(notes))


def _version(path: Path) -> tuple[int, ...]:
    stat = path.stat() if path.exists() else None
    return (stat.st_ino, stat.st_mtime_ns, stat.st_size) if stat else ()


@lru_cache(maxsize=8)
def _read_once(path: Path, reading: LogSettings, version: tuple[int, ...]) -> Log:
    """A run asks for its log once for the notes and once for each phase."""
    return read_log(path, reading)


def cqi_middle_db(cqi: np.ndarray, cqi_table: int) -> np.ndarray:
    """The SINR in the middle of each CQI's interval. An averaged CQI lies between two."""
    lowest_db = nr.cqi_snr_db(cqi_table)
    edges_db = np.append(lowest_db, 2 * lowest_db[-1] - lowest_db[-2])
    return np.interp(cqi, np.arange(16), (edges_db[:-1] + edges_db[1:]) / 2)


class _Curve:
    """One of the log's UEs, as SINR against time."""

    def __init__(self, series: Series, log: Log, cqi_table: int) -> None:
        sinr_db = cqi_middle_db(series.values, cqi_table) if log.is_cqi else series.values
        after = series.cuts + 1
        # A knot just before each cut's far side keeps the line from crossing the gap.
        self.time_ms = np.insert(series.time_ms, after, series.time_ms[after] - 1e-4)
        self.sinr_db = np.insert(sinr_db, after, sinr_db[series.cuts]).astype(np.float64)
        self.length_ms = log.length_ms(series)


class TraceChannel:
    def __init__(self, settings: TraceSettings, setup: Setup) -> None:
        logs = settings.logs(setup.data_dir)
        pooled = [(series, log) for log in logs for series in log.series][: setup.ues]
        self._curves = [_Curve(series, log, settings.cqi_table) for series, log in pooled]
        self._length_ms = np.resize([curve.length_ms for curve in self._curves], setup.ues)
        as_logged = settings.start == "beginning" and setup.phase == "deployment"
        self._once = as_logged & (np.arange(setup.ues) < len(pooled))
        # A random stretch stays inside the log if it can, and else wraps round to the start.
        spare_ms = self._length_ms - setup.slots * setup.slot_ms
        latest_ms = np.where(spare_ms > 0, spare_ms, self._length_ms)
        self._start_ms = np.where(self._once, 0.0, setup.rng.uniform(0, latest_ms))
        self._slot, self._slot_ms, self._gain_db = 0, setup.slot_ms, settings.gain_db
        self._fading = None
        if settings.doppler_hz:
            doppler_hz = np.full(setup.ues, settings.doppler_hz)
            self._fading = Fading(setup.rng, doppler_hz, setup.slot_ms, settings.branches)

    def advance(self, slots: int) -> Chunk:
        time_ms = self._start_ms + (self._slot + np.arange(slots))[:, None] * self._slot_ms
        self._slot += slots
        time_ms = np.where(self._once, time_ms, time_ms % self._length_ms)
        sinr_db = np.empty(time_ms.shape)
        for i, curve in enumerate(self._curves):
            own = np.s_[:, i :: len(self._curves)]
            sinr_db[own] = np.interp(time_ms[own], curve.time_ms, curve.sinr_db) + self._gain_db
        if self._fading:
            sinr_db += self._fading.advance_db(slots)
        return Chunk(sinr_db, present=time_ms < self._length_ms)
