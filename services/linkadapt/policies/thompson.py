"""`thompson`: a bandit that samples from its belief about how wrong each UE's report is.

The arms are not independent: every outcome is evidence about one offset between the report and
the SINR, and through the BLER curves about every MCS.
"""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from linkadapt.jit import kernel
from linkadapt.policies.base import Link, PolicyParams
from linkadapt.policies.table import explain_look_up, look_up, threshold_grid

CELLS, LOWEST_DB, STEP_DB = 80, -24.0, 0.75
OFFSETS_DB = LOWEST_DB + STEP_DB * np.arange(CELLS)
# Near zero, unless there is no report and the offset is the whole SINR.
PRIOR = 1 / (1 + (OFFSETS_DB / 2) ** 2) / np.sum(1 / (1 + (OFFSETS_DB / 2) ** 2))
WIDTH_DB = 0.35  # of the logistic BLER curves
LAPSE = 0.005  # the chance of either outcome at any SINR
MARGIN_STEP_DB, MAX_MARGIN_DB = 0.05, 12.0
MAX_BLOCKS = 16  # held blocks share one channel, so more of them say little more


class ThompsonParams(PolicyParams):
    drift_db: float = Field(
        0.2, ge=0, le=0.5, description="How far the offset may move between two outcomes."
    )
    forgetting: float = Field(
        1e-3, gt=0, le=1, description="The share of the belief that each outcome resets."
    )


@kernel
def _decide(grid: NDArray[np.float64], reach: float, ues: NDArray[Any], rows: NDArray[Any]) -> None:
    for row in rows:
        ue = ues[row["ue"]]
        offset_db = 0.0
        if ue["taught"]:
            belief, left, cell = ue["belief"], reach * row["uniform"][0], 0
            while cell < CELLS - 1 and left >= belief[cell]:
                left -= belief[cell]
                cell += 1
            offset_db = LOWEST_DB + STEP_DB * (cell + left / belief[cell] - 0.5) - ue["margin_db"]
        snr_db = row["snr_db"] + offset_db
        row["mcs"] = look_up(grid, row["tb_bits"], snr_db, row["mcs_min"], row["mcs_max"])
        row["memo"]["report_db"] = min(max(row["snr_db"], -100.0), 100.0)
        row["memo"]["offset_db"] = offset_db
        row["memo"]["lowest"] = row["mcs"] == row["mcs_min"]


@kernel
def _learn(
    middles: NDArray[np.float64],
    target: float,
    spread: float,
    forgetting: float,
    ues: NDArray[Any],
    rows: NDArray[Any],
) -> None:
    for row in rows:
        ue = ues[row["ue"]]
        belief, ue["taught"] = ue["belief"], True
        share = min(1.0, MAX_BLOCKS / (float(row["acks"]) + row["nacks"]))
        acks, nacks = share * row["acks"], share * row["nacks"]

        # The curve of the next measured size will do: the offset takes up the difference.
        size = 0
        while size < len(middles) - 1 and middles[size, 0] < math.log(row["tb_bits"]):
            size += 1
        needed_db = middles[size, row["mcs"] + 1] - row["memo"]["report_db"]
        odds, total, below = math.exp((LOWEST_DB - needed_db) / WIDTH_DB), 0.0, belief[0]
        for cell in range(CELLS):
            here = belief[cell]
            chance = here + spread * (below + belief[min(cell + 1, CELLS - 1)] - 2 * here)
            chance += forgetting * (PRIOR[cell] - chance)
            success = LAPSE + (1 - 2 * LAPSE) * odds / (1 + odds)
            if acks + nacks == 1:
                chance *= success if acks else 1 - success
            else:  # scaled so that single precision holds it
                chance *= (4 * success) ** acks * (4 - 4 * success) ** nacks
            belief[cell], below = chance + 1e-36, here
            total += chance + 1e-36
            odds *= math.exp(STEP_DB / WIDTH_DB)
        for cell in range(CELLS):
            belief[cell] /= total

        # Fading too fast to track would break the target; a margin holds it.
        if row["mcs"] == row["chosen_mcs"] and not (row["memo"]["lowest"] and nacks):
            step_db = (
                MARGIN_STEP_DB * (nacks - acks * target / (1 - target)) * math.sqrt(0.1 / target)
            )
            ue["margin_db"] = min(max(ue["margin_db"] + step_db, 0.0), MAX_MARGIN_DB)


class Thompson:
    kind: ClassVar[str] = "thompson"
    Params: ClassVar[type[BaseModel]] = ThompsonParams
    table: NDArray[Any] = np.zeros(0)
    ue: NDArray[Any] = np.array(
        (PRIOR, 0, False),
        np.dtype([("belief", "<f4", CELLS), ("margin_db", "<f4"), ("taught", "?")], align=True),
    )
    memo: np.dtype = np.dtype([("report_db", "<f4"), ("offset_db", "<f4"), ("lowest", "?")])

    def __init__(self, params: ThompsonParams, link: Link) -> None:
        self._link, self._params = link, params
        self._grid = threshold_grid(link)
        self._middles = threshold_grid(replace(link, bler_target=0.5))
        # A sample above the truth fails, so only the lower part of the belief is sampled.
        self._reach = min(3 * link.bler_target, 1.0)

    def decide(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        _decide(self._grid, self._reach, ues, rows)

    def learn(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        spread = (self._params.drift_db / STEP_DB) ** 2 / 2
        _learn(self._middles, self._link.bler_target, spread, self._params.forgetting, ues, rows)

    def explain(self, table: NDArray[Any], ues: NDArray[Any], row: Any) -> dict[str, Any]:
        ue, used_db = ues[row["ue"]], row["memo"]["offset_db"]
        mean_db = ue["belief"] @ OFFSETS_DB
        reasons = explain_look_up(self._link, row, row["snr_db"] + used_db)
        reasons["estimate"] |= {
            "offset_db": mean_db,
            "uncertainty_db": math.sqrt(ue["belief"] @ (OFFSETS_DB - mean_db) ** 2),
            "margin_db": ue["margin_db"],
        }
        return reasons
