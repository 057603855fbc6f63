"""`table`: the highest MCS whose BLER curve meets the target at the reported SNR."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from linkadapt import nr
from linkadapt.jit import kernel
from linkadapt.policies.base import Link, PolicyParams

# A CQI's own SNR is exactly the threshold of the MCS that matches it; rounding must not lose that.
_SLACK_DB = 1e-9


def threshold_grid(link: Link) -> NDArray[np.float64]:
    """By measured block size: its logarithm, then the SNR at which each MCS meets the target."""
    return np.array(
        [
            [math.log(size), *nr.bler_curves(link.mcs_table, size).threshold_db(link.bler_target)]
            for size in nr.curve_grid(link.mcs_table).tb_bits.tolist()
        ]
    )


@kernel
def look_up(grid: NDArray[np.float64], tb_bits: int, snr_db: float, low: int, high: int) -> int:
    """The highest MCS in low..high whose threshold is at most `snr_db`, or else `low`."""
    size = math.log(tb_bits)
    above = 1
    while above < len(grid) - 1 and grid[above, 0] < size:
        above += 1
    weight = (size - grid[above - 1, 0]) / (grid[above, 0] - grid[above - 1, 0])
    weight = min(max(weight, 0.0), 1.0)
    for mcs in range(high, low, -1):
        threshold_db = (1 - weight) * grid[above - 1, mcs + 1] + weight * grid[above, mcs + 1]
        if threshold_db <= snr_db + _SLACK_DB:
            return mcs
    return low


def explain_look_up(link: Link, row: Any, snr_db: float) -> dict[str, Any]:
    """Each allowed MCS at `snr_db`; its value is the spectral efficiency to expect."""
    tb_bits = min(max(int(row["tb_bits"]), nr.MIN_TB_BITS), nr.MAX_TB_BITS)
    curves = nr.bler_curves(link.mcs_table, tb_bits)
    threshold_db = curves.threshold_db(link.bler_target)
    candidates = []
    for mcs in range(row["mcs_min"], row["mcs_max"] + 1):
        bler = math.erfc((snr_db - curves.mid_db[mcs]) / curves.spread_db[mcs] / math.sqrt(2)) / 2
        value = (1 - bler) * link.spectral_efficiency[mcs]
        candidates.append(
            {"mcs": mcs, "value": value, "bler": bler, "threshold_db": threshold_db[mcs]}
        )
    return {"estimate": {"snr_db": snr_db}, "candidates": candidates}


@kernel
def _decide(grid: NDArray[np.float64], rows: NDArray[Any]) -> None:
    for row in rows:
        row["mcs"] = look_up(grid, row["tb_bits"], row["snr_db"], row["mcs_min"], row["mcs_max"])


class Table:
    kind: ClassVar[str] = "table"
    Params: ClassVar[type[BaseModel]] = PolicyParams
    table: NDArray[Any] = np.zeros(0)
    ue: NDArray[Any] = np.zeros(0)
    memo: np.dtype = np.dtype([])

    def __init__(self, params: PolicyParams, link: Link) -> None:
        self._link = link
        self._grid = threshold_grid(link)

    def decide(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        _decide(self._grid, rows)

    def learn(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        """A fixed table learns nothing."""

    def explain(self, table: NDArray[Any], ues: NDArray[Any], row: Any) -> dict[str, Any]:
        return explain_look_up(self._link, row, row["snr_db"])
