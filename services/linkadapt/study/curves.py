"""Measuring BLER against SNR, for `linkadapt curves`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy.special import betaincinv

from linkadapt import nr, phy
from linkadapt.errors import InputError
from linkadapt.nr.curves import CURVES_FILE
from linkadapt.report.csv import write_csv
from linkadapt.report.curves import write_report
from linkadapt.sim.settings import Settings
from linkadapt.study import curve_fit
from linkadapt.study.progress import Observer, Progress
from linkadapt.study.results import Folder

# Without given SNRs: spreads from the middle of the shipped curve, for BLERs from 99% to 0.1%.
_AUTOMATIC_SPAN = (-2.5, 3.0)
_BATCH_BITS = 4_000_000  # sent in one call, so that memory does not grow with the blocks


class CurveSettings(Settings):
    """What `linkadapt curves` measures."""

    phy: Literal["native", "sionna", "curves"] = "native"
    mcs_table: int = Field(1, ge=1, le=4)
    mcs: list[int] = Field([])
    """Empty for the whole table."""
    tb_bits: int = Field(1024, ge=nr.MIN_TB_BITS, le=nr.MAX_TB_BITS)
    max_transmissions: int = Field(1, ge=1, le=4)
    snr_min_db: float | None = Field(None, ge=-100, le=100)
    snr_max_db: float | None = Field(None, ge=-100, le=100)
    points: int = Field(10, ge=1, le=1000)
    blocks: int = Field(2000, ge=1, le=1_000_000_000)
    """At each point."""
    seed: int = Field(1, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        nr.mcs_table(self.mcs_table).indices(self.mcs)
        low_db, high_db = self.snr_min_db, self.snr_max_db
        if (low_db is None) != (high_db is None) or (low_db or 0) > (high_db or 0):
            raise ValueError("give both snr_min_db and snr_max_db, in that order, or neither")
        return self


def run_curves(settings: CurveSettings, folder: Folder, observer: Observer) -> pd.DataFrame:
    """Write curves.csv, summary.csv and the report, and return the summary."""
    path = _unused(folder.path / "curves.csv")
    points = pd.DataFrame(measure(settings, observer))
    table = nr.mcs_table(settings.mcs_table)
    summary = pd.DataFrame(
        {
            "mcs": mcs,
            "modulation_order": table.modulation_order[mcs],
            "code_rate": table.code_rate[mcs],
            "snr_db_at_50pct": crossing_db(rows, 0.5),
            "snr_db_at_10pct": crossing_db(rows, 0.1),
            "snr_db_at_1pct": crossing_db(rows, 0.01),
        }
        for mcs, rows in ((mcs, points[points["mcs"] == mcs]) for mcs in points["mcs"].unique())
    )
    write_csv(points, path)
    write_csv(summary, folder.path / "summary.csv")
    write_report(folder.path, settings.model_dump(), points, summary)
    folder.write_record("curves", settings)
    return summary


def measure(settings: CurveSettings, observer: Observer) -> Iterator[dict[str, float]]:
    """A row for each MCS and SNR. With HARQ, a block counts as lost if every transmission fails."""
    link = phy.backend(
        settings.phy,
        mcs_table=settings.mcs_table,
        tb_bits=settings.tb_bits,
        max_transmissions=settings.max_transmissions,
    )
    indices = sorted(set(settings.mcs or range(len(link.table))))
    blocks, batch = settings.blocks, _BATCH_BITS // settings.tb_bits
    done, total = 0, len(indices) * settings.points * blocks
    for mcs in indices:
        rng = np.random.default_rng([settings.seed, mcs])
        for snr_db in _snr_points_db(settings, mcs):
            failures, bit_errors = 0, 0.0
            for start in range(0, blocks, batch):
                sent = curve_fit.send(link, mcs, np.full(min(batch, blocks - start), snr_db), rng)
                failures += int((~sent.ack).sum())
                bit_errors += np.nan if sent.bit_errors is None else sent.bit_errors.sum()
                done += len(sent.ack)
                observer(Progress(fraction=done / total, stage=f"MCS {mcs}"))
            low, high = exact_interval(failures, blocks)
            yield {
                "mcs_table": settings.mcs_table,
                "tb_bits": settings.tb_bits,
                "mcs": mcs,
                "snr_db": snr_db,
                "blocks": blocks,
                "block_errors": failures,
                "bler": failures / blocks,
                "bler_low": low,
                "bler_high": high,
                "ber": bit_errors / (blocks * settings.tb_bits),
            }


def exact_interval(failures: int, blocks: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval, which holds with no failures too."""
    passes = blocks - failures
    low = betaincinv(failures, passes + 1, 0.025) if failures else 0.0
    return low, betaincinv(failures + 1, passes, 0.975) if passes else 1.0


def crossing_db(rows: pd.DataFrame, bler: float) -> float:
    """Where a measured curve first falls through `bler`, in log BLER. NaN if it never does."""
    snr_db, measured = rows["snr_db"].to_numpy(), rows["bler"].to_numpy()
    for i in np.flatnonzero((measured[:-1] >= bler) & (measured[1:] < bler) & (measured[1:] > 0)):
        return float(np.interp(np.log(bler), np.log(measured[[i + 1, i]]), snr_db[[i + 1, i]]))
    return np.nan


def write_shipped(folder: Folder, observer: Observer) -> Path:
    """Measure the package's own curves again."""
    path = _unused(folder.path / CURVES_FILE.name)
    jobs = curve_fit.shipped_jobs()
    rows: list[dict[str, float]] = []
    for done, (transmissions, tb_bits) in enumerate(jobs):
        observer(Progress(fraction=done / len(jobs), stage=f"{tb_bits:,} bits x {transmissions}"))
        rows += curve_fit.shipped_rows(transmissions, tb_bits)
    pd.DataFrame(rows).to_csv(path, index=False, float_format="%g")
    folder.write_record("shipped-curves", Settings())
    return path


def _unused(path: Path) -> Path:
    if path.exists():
        raise InputError(f"{path} already exists. Choose another --out, or remove it")
    return path


def _snr_points_db(settings: CurveSettings, mcs: int) -> list[float]:
    if settings.snr_min_db is None or settings.snr_max_db is None:
        grid = nr.curve_grid(settings.mcs_table, settings.max_transmissions)
        mid_db, spread_db = (values[mcs] for values in grid.at(settings.tb_bits))
        return (
            (mid_db + np.linspace(*_AUTOMATIC_SPAN, settings.points) * spread_db).round(3).tolist()
        )
    return np.linspace(settings.snr_min_db, settings.snr_max_db, settings.points).round(6).tolist()
