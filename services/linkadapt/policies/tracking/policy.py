"""The policy as the engine sees it."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from linkadapt.policies.base import Link, PolicyParams
from linkadapt.policies.table import threshold_grid
from linkadapt.policies.tracking import choice, direct, loops, qtable, reports, state, views
from linkadapt.policies.tracking.model import Constants, pack


class TrackingQParams(PolicyParams):
    """Nothing needs tuning. Each switch takes one part out, to show what it contributes."""

    filter_bank: bool = Field(True, description="Learn each UE's Doppler and depth of fading.")
    jumps: bool = Field(True, description="Allow for sudden changes of the SINR.")
    direct: bool = Field(True, description="Follow the reports where they predict best.")
    probing: bool = Field(True, description="Value what an outcome would reveal.")
    shared_table: bool = Field(True, description="Correct the model from all UEs' outcomes.")
    broken_mcs: bool = Field(True, description="Notice an MCS that always fails.")


WITHOUT: dict[str, dict[str, float]] = {
    "filter_bank": {"slowest_hz": 15.0, "fastest_hz": 15.0, "depth_rate": 0.0},
    "jumps": {"jump_share": 0.0, "first_jump_share": 0.0},
    "direct": {"direct_lead": np.inf},
    "probing": {"curiosity": 0.0, "probe_gap_ms": np.inf},
    "shared_table": {"table_sigmas": 1e12},
    "broken_mcs": {"broken_log_odds": -1e6},
}


class TrackingQ:
    """Predicts each UE's SINR, and picks the MCS worth most at that UE's price of a NACK."""

    kind: ClassVar[str] = "tracking-q"
    Params: ClassVar[type[TrackingQParams]] = TrackingQParams
    memo = state.MEMO

    def __init__(self, params: TrackingQParams, link: Link) -> None:
        constants = Constants()
        for part, changes in WITHOUT.items():
            if not getattr(params, part):
                constants = replace(constants, **changes)
        self._link = link
        self._model = pack(constants, link)
        self._fixed = self._model, link.cqi_snr_db, threshold_grid(link)
        self.table = np.zeros((qtable.STATES + 1, link.mcs_count, 3), np.float32)
        self.ue = np.zeros((), state.UE)
        self.ue["broken"] = constants.broken_log_odds
        self.ue["period_ms"] = self.ue["changed_ms"] = reports.LONGEST_PERIOD_MS
        self.ue["gap_ms"] = self.ue["pace"] = self.ue["blocks"] = 1
        self.ue["efficiency"], self.ue["direct"] = 2, direct.FIRST

    def decide(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        loops.decide(*self._fixed, table, ues, rows, np.zeros(1, state.SCRATCH), False)

    def learn(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        loops.learn(self._model, table, ues, rows, np.zeros(1, state.SCRATCH))

    def explain(self, table: NDArray[Any], ues: NDArray[Any], row: Any) -> dict[str, Any]:
        """Decide once more, on copies, and show the working."""
        rows, ue, scratch = np.array([row]), ues[[row["ue"]]], np.zeros(1, state.SCRATCH)
        rows["ue"], scratch["value"] = 0, choice.UNRATED
        if row["explored"]:
            ue["probed_ms"] = np.inf
        loops.decide(*self._fixed, table, ue, rows, scratch, True)
        return views.explanation(self._model[0], ue[0], scratch[0])

    def view(self, table: NDArray[Any]) -> dict[str, Any]:
        return views.table(table[: qtable.STATES], self._link.spectral_efficiency)
