"""An OLLA whose step starts large and shrinks, so that a new UE settles quickly."""

import numpy as np
from pydantic import Field

from linkadapt import nr
from linkadapt.policies.base import PolicyParams


class SettlingOlla:
    kind = "settling-olla"
    table = np.zeros(0)  # shared by the agent's UEs; this policy shares nothing
    ue = np.zeros((), [("offset_db", "f8"), ("answers", "i8")])  # kept for each UE
    memo = np.dtype([])  # kept from a decision until its feedback

    class Params(PolicyParams):
        first_step_db: float = Field(2.0, gt=0)
        last_step_db: float = Field(0.1, gt=0)

    def __init__(self, params, link):
        self.params, self.target = params, link.bler_target
        self.needed_db = nr.bler_curves(link.mcs_table, link.tb_bits).threshold_db(self.target)

    def decide(self, table, ues, rows):
        for row in rows:
            (fitting,) = np.nonzero(self.needed_db <= row["snr_db"] + ues[row["ue"]]["offset_db"])
            row["mcs"] = min(max(fitting.max(initial=0), row["mcs_min"]), row["mcs_max"])

    def learn(self, table, ues, rows):
        for row in rows:
            ue = ues[row["ue"]]
            ue["answers"] += 1
            step_db = max(
                self.params.first_step_db / ue["answers"] ** 0.5, self.params.last_step_db
            )
            change_db = step_db * (row["acks"] * self.target / (1 - self.target) - row["nacks"])
            ue["offset_db"] = min(max(ue["offset_db"] + change_db, -10), 10)
