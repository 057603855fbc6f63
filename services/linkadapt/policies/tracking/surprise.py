"""Noticing that the report's bias has changed.

The filters let it drift only slowly, and take a step in the reports for one in the SINR. Page's
CUSUM test watches for outcomes that stay worse, or better, than was modelled.
"""

import math
from typing import Any

from linkadapt.policies.tracking.maths import clip, fast
from linkadapt.policies.tracking.state import BB, BIAS, FILTERS, MCS_SLOTS, WARP

ODDS = (3.0, 0.1)  # of a NACK after a change for the worse, and the better, over those modelled
ALARM = (12.0, 5.0)  # log likelihood ratios. NACKs come in runs, so they need more
CHANGE_DB = 0.6  # the doubt that an alarm restores. A larger change raises several


@fast
def watch(model: Any, ue: Any, expected: float, nack: bool) -> None:
    """Take one outcome, with its `expected` chance of an ACK. At an alarm, doubt the bias again."""
    risk, bank = clip(1 - expected, 0.0, 1.0), ue.belief.bank
    for side in range(2):
        evidence = math.log((ODDS[side] if nack else 1.0) / (1 + risk * (ODDS[side] - 1)))
        ue.surprise[side] = max(ue.surprise[side] + evidence, 0.0)
        if ue.surprise[side] > ALARM[side]:
            ue.surprise[side] = 0
            ue.direct.offset_db2 = max(ue.direct.offset_db2, CHANGE_DB**2)
            for k in range(FILTERS):
                bank[BB + k] = max(bank[BB + k], (WARP * CHANGE_DB * bank[BIAS + k]) ** 2)
            if nack:  # the change explains the NACKs that were blamed on single MCSs
                for mcs in range(MCS_SLOTS):
                    ue.broken[mcs] = min(ue.broken[mcs], model.broken_log_odds)
