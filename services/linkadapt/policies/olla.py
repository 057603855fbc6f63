"""`olla`: the look-up table, with an SNR offset per UE that feedback moves (equations 11, 12)."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from linkadapt.jit import kernel
from linkadapt.policies.base import Link, PolicyParams
from linkadapt.policies.table import explain_look_up, look_up, threshold_grid


class OllaParams(PolicyParams):
    nack_step_db: float = Field(0.5, gt=0, le=20, description="How far a NACK moves the offset.")
    max_offset_db: float = Field(30.0, gt=0, le=100, description="The offset's bound, either way.")
    printed_sign: bool = Field(
        False, description="Raise the SNR after a NACK, as the paper prints it. This is unstable."
    )


@kernel
def _decide(grid: NDArray[np.float64], ues: NDArray[Any], rows: NDArray[Any]) -> None:
    for row in rows:
        snr_db = row["snr_db"] + ues[row["ue"]]["offset_db"]
        row["mcs"] = look_up(grid, row["tb_bits"], snr_db, row["mcs_min"], row["mcs_max"])
        row["memo"][0] = row["mcs_min"]
        row["memo"][1] = row["mcs_max"]


@kernel
def _learn(
    ues: NDArray[Any], rows: NDArray[Any], ack_db: float, nack_db: float, bound_db: float
) -> None:
    for row in rows:
        ue, sent = ues[row["ue"]], row["mcs"]
        # An ACK below our choice, or a NACK above it, says nothing about that choice.
        acks = row["acks"] if sent >= row["chosen_mcs"] else 0
        nacks = row["nacks"] if sent <= row["chosen_mcs"] else 0
        # No wind-up: while the choice sits at a limit, the offset moves towards it only up to 0.
        lowest = min(ue["offset_db"], 0.0) if row["chosen_mcs"] <= row["memo"][0] else -bound_db
        highest = max(ue["offset_db"], 0.0) if row["chosen_mcs"] >= row["memo"][1] else bound_db
        moved_db = ue["offset_db"] + acks * ack_db + nacks * nack_db
        ue["offset_db"] = min(max(moved_db, lowest), highest)


class Olla:
    kind: ClassVar[str] = "olla"
    Params: ClassVar[type[BaseModel]] = OllaParams
    table: NDArray[Any] = np.zeros(0)
    ue: NDArray[Any] = np.zeros((), [("offset_db", "<f8")])
    memo: np.dtype = np.dtype(("u1", (2,)))  # the decision's MCS limits

    def __init__(self, params: OllaParams, link: Link) -> None:
        self._link = link
        self._grid = threshold_grid(link)
        self._bound_db = params.max_offset_db
        self._nack_db = params.nack_step_db if params.printed_sign else -params.nack_step_db
        # The two steps cancel when the BLER is on target.
        self._ack_db = -self._nack_db * link.bler_target / (1 - link.bler_target)

    def decide(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        _decide(self._grid, ues, rows)

    def learn(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        _learn(ues, rows, self._ack_db, self._nack_db, self._bound_db)

    def explain(self, table: NDArray[Any], ues: NDArray[Any], row: Any) -> dict[str, Any]:
        offset_db = ues[row["ue"]]["offset_db"]
        reasons = explain_look_up(self._link, row, row["snr_db"] + offset_db)
        reasons["estimate"]["offset_db"] = offset_db
        return reasons
