"""BLER against SNR in white noise, as measured with our PHY by `linkadapt curves --shipped`.

Each curve is BLER = Q((snr_db - mid_db) / spread_db), with the SNR as Es/N0.
"""

import csv
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkadapt.errors import InputError
from linkadapt.nr import tables
from linkadapt.nr.tbs import check_tb_bits, check_whole

CURVES_FILE = Path(__file__).with_name("bler_curves.csv")


@dataclass(frozen=True, eq=False)
class BlerCurves:
    """The curves of one MCS table at one block size, by MCS."""

    table: tables.Table
    mid_db: NDArray[np.float64]
    spread_db: NDArray[np.float64]

    def bler(self, mcs: ArrayLike, snr_db: ArrayLike) -> NDArray[np.float64]:
        """The chance that a first transmission fails. The arguments broadcast."""
        from scipy.special import ndtr  # slow to import, and most users of nr never need it

        index = self.table.indices(mcs)
        return ndtr((self.mid_db[index] - np.asarray(snr_db)) / self.spread_db[index])

    def threshold_db(self, bler_target: float) -> NDArray[np.float64]:
        """The SNR at which each MCS meets the target. It need not rise with the MCS."""
        if not 0 < bler_target < 1:
            raise InputError(f"bler_target must lie between 0 and 1, not {bler_target}")
        return self.mid_db - NormalDist().inv_cdf(bler_target) * self.spread_db


@dataclass(frozen=True, eq=False)
class CurveGrid:
    """The curves of one MCS table at every measured block size. Interpolate in log size."""

    tb_bits: NDArray[np.int64]  # [size], rising
    mid_db: NDArray[np.float64]  # [size, mcs]
    spread_db: NDArray[np.float64]  # [size, mcs]

    def at(self, tb_bits: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each curve's middle and spread at one size."""
        size, sizes = np.log(check_tb_bits(tb_bits)), np.log(self.tb_bits)
        mid_db, spread_db = (
            _frozen([np.interp(size, sizes, column) for column in values.T])
            for values in (self.mid_db, self.spread_db)
        )
        return mid_db, spread_db


@cache
def curve_grid(mcs_table: int, transmissions: int = 1) -> CurveGrid:
    """All measured curves of an MCS table: the chance that so many transmissions all fail."""
    table = tables.mcs_table(mcs_table)
    check_whole("transmissions", transmissions, 1, 4)
    return _grid(table.modulation_order, table.code_rate, transmissions)


@lru_cache(maxsize=256)
def bler_curves(mcs_table: int = 1, tb_bits: int = 1024) -> BlerCurves:
    """The curves of an MCS table at any block size."""
    return BlerCurves(tables.mcs_table(mcs_table), *curve_grid(mcs_table).at(tb_bits))


@cache
def cqi_snr_db(cqi_table: int) -> NDArray[np.float64]:
    """The lowest SNR at which each CQI is reported; for CQI 0, one step below CQI 1.

    TS 38.214 5.2.2.1: the highest CQI whose block fails at most 10% of the time, or 1e-5 of the
    time in table 3. We take 1,024 bits for that block.
    """
    table = tables.cqi_table(cqi_table)
    grid = _grid(table.modulation_order[1:], table.code_rate[1:])
    snr_db = BlerCurves(table, *grid.at(1024)).threshold_db(1e-5 if cqi_table == 3 else 0.1)
    return _frozen([2 * snr_db[0] - snr_db[1], *snr_db])


def _grid(modulation_order: NDArray, code_rate: NDArray, transmissions: int = 1) -> CurveGrid:
    formats = zip(modulation_order, code_rate, strict=True)
    rows = [_measured()[order, rate, transmissions] for order, rate in formats]
    tb_bits, mid_db, spread_db = np.array(rows).T
    return CurveGrid(_frozen(tb_bits[:, 0].astype(np.int64)), _frozen(mid_db), _frozen(spread_db))


@cache
def _measured() -> dict[tuple[int, float, int], list[list[float]]]:
    curves = defaultdict(list)
    with CURVES_FILE.open(newline="") as file:
        for row in csv.DictReader(file):
            rate = float(row["rate_x1024"]) / 1024
            key = int(row["modulation_order"]), rate, int(row["transmissions"])
            curves[key].append([float(row[name]) for name in ("tb_bits", "mid_db", "spread_db")])
    return dict(curves)


def _frozen(values: ArrayLike) -> NDArray:
    array = np.array(values, order="C")
    array.flags.writeable = False
    return array
