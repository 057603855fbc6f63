"""The MCS and CQI tables of TS 38.214, and the paper's uniform CQI quantiser."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkadapt.errors import InputError

# Table number -> modulation order -> code rates x 1024, in the order of their indices.
_Rates = dict[int, dict[int, list[float]]]

# Tables 5.1.3.1-1 to -4, from MCS 0. The indices above these are reserved for retransmissions.
_MCS: _Rates = {
    1: {
        2: [120, 157, 193, 251, 308, 379, 449, 526, 602, 679],
        4: [340, 378, 434, 490, 553, 616, 658],
        6: [438, 466, 517, 567, 616, 666, 719, 772, 822, 873, 910, 948],
    },
    2: {
        2: [120, 193, 308, 449, 602],
        4: [378, 434, 490, 553, 616, 658],
        6: [466, 517, 567, 616, 666, 719, 772, 822, 873],
        8: [682.5, 711, 754, 797, 841, 885, 916.5, 948],
    },
    3: {
        2: [30, 40, 50, 64, 78, 99, 120, 157, 193, 251, 308, 379, 449, 526, 602],
        4: [340, 378, 434, 490, 553, 616],
        6: [438, 466, 517, 567, 616, 666, 719, 772],
    },
    4: {
        2: [120, 193, 449],
        4: [378, 490, 616],
        6: [466, 517, 567, 616, 666, 719, 772, 822, 873],
        8: [682.5, 711, 754, 797, 841, 885, 916.5, 948],
        10: [805.5, 853, 900.5, 948],
    },
}

# Tables 5.2.2.1-2 to -5, from CQI 1.
_CQI: _Rates = {
    1: {
        2: [78, 120, 193, 308, 449, 602],
        4: [378, 490, 616],
        6: [466, 567, 666, 772, 873, 948],
    },
    2: {
        2: [78, 193, 449],
        4: [378, 490, 616],
        6: [466, 567, 666, 772, 873],
        8: [711, 797, 885, 948],
    },
    3: {
        2: [30, 50, 78, 120, 193, 308, 449, 602],
        4: [378, 490, 616],
        6: [466, 567, 666, 772],
    },
    4: {
        2: [78, 193, 449],
        4: [378, 616],
        6: [567, 666, 772, 873],
        8: [711, 797, 885, 948],
        10: [853, 948],
    },
}


@dataclass(frozen=True, eq=False)
class Table:
    """Read-only columns of an MCS or CQI table, by index."""

    modulation_order: NDArray[np.int64]
    code_rate: NDArray[np.float64]
    spectral_efficiency: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.code_rate)

    def indices(self, mcs: ArrayLike) -> NDArray[np.int64]:
        """`mcs` as an array, checked to hold only indices of this table."""
        mcs = np.asarray(mcs)
        if not mcs.size:
            return mcs.astype(np.int64)
        if mcs.dtype.kind not in "iu":
            raise InputError(f"mcs must hold integers, not {mcs.dtype}")
        mcs = mcs.astype(np.int64, copy=False)
        if mcs.view(np.uint64).max() >= len(self):  # unsigned, so that negative ones count too
            bad = mcs[(mcs < 0) | (mcs >= len(self))][0]
            cause = "is reserved for retransmissions" if 0 <= bad < 32 else "does not exist"
            raise InputError(f"MCS {bad} {cause}: this table has MCS 0 to {len(self) - 1}")
        return mcs


@cache
def mcs_table(number: int) -> Table:
    """MCS table 1 (64QAM), 2 (256QAM), 3 (low spectral efficiency) or 4 (1024QAM)."""
    return _table(_rows(_MCS, number, "mcs_table"))


@cache
def cqi_table(number: int) -> Table:
    """CQI table 1 to 4. CQI 0 means out of range, and its row holds zeros."""
    return _table([(0, 0.0), *_rows(_CQI, number, "cqi_table")])


def default_cqi_table(mcs_table: int) -> int:
    """The CQI table that goes with an MCS table, which the specification numbers alike."""
    _rows(_MCS, mcs_table, "mcs_table")
    return mcs_table


def quantise(
    snr_db: ArrayLike, levels: int, snr_min_db: float = -5.0, snr_max_db: float = 40.0
) -> NDArray[np.int64]:
    """The paper's equation 7: a CQI from 0 to `levels - 1`, uniform in dB between the limits."""
    if levels < 2 or not snr_min_db < snr_max_db:
        raise InputError("the quantiser needs at least 2 levels, and snr_min_db under snr_max_db")
    steps = (np.asarray(snr_db, float) - snr_min_db) * (levels - 1) / (snr_max_db - snr_min_db)
    if np.isnan(steps).any():
        raise InputError("snr_db holds NaN")
    return np.minimum(np.maximum(steps, 0), levels - 1).astype(np.int64)


def _rows(tables: _Rates, number: int, name: str) -> list[tuple[int, float]]:
    if number not in tables:
        raise InputError(f"{name} must be 1, 2, 3 or 4, not {number!r}")
    return [(order, rate / 1024) for order, rates in tables[number].items() for rate in rates]


def _table(rows: list[tuple[int, float]]) -> Table:
    order, rate = (np.array(column) for column in zip(*rows, strict=True))
    columns = order, rate, order * rate
    for column in columns:
        column.flags.writeable = False
    return Table(*columns)
