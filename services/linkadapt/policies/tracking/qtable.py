"""The table that an agent's UEs share: how each MCS really fared, against what was modelled.

A state is a predicted SINR and its uncertainty. Each state and MCS has three counts.
"""

import math
from typing import Any

from linkadapt.policies.tracking.maths import clip, fast, inlined
from linkadapt.policies.tracking.state import WARP

LOWEST_DB, STEP_DB, SINR_BINS = -8.0, 2.0, 20
DOUBT_EDGES_DB = (1.0, 2.0)
STATES = SINR_BINS * (len(DOUBT_EDGES_DB) + 1)
VISITS, ACKS, MODELLED = range(3)


@fast
def state_of(level: float, doubt_db: float) -> int:
    sinr_bin = int(clip((math.log(level) / WARP - LOWEST_DB) / STEP_DB, 0.0, SINR_BINS - 1.0))
    return SINR_BINS * ((doubt_db > DOUBT_EDGES_DB[0]) + (doubt_db > DOUBT_EDGES_DB[1])) + sinr_bin


@inlined
def correct(table: Any, state: int, mcs: int, modelled: float, prior: float) -> float:
    """Scale the modelled odds of an ACK by the ratio of seen to modelled ACKs, and NACKs."""
    visits, acks, due = (
        table[state, mcs, VISITS],
        table[state, mcs, ACKS],
        table[state, mcs, MODELLED],
    )
    ack = modelled * (max(acks, 0.0) + prior) * (max(visits - due, 0.0) + prior)
    nack = (1 - modelled) * (max(visits - acks, 0.0) + prior) * (max(due, 0.0) + prior)
    return ack / (ack + nack)


@fast
def record(model: Any, table: Any, state: int, mcs: int, acked: float, modelled: float) -> None:
    table[state, mcs, VISITS] += 1
    table[state, mcs, ACKS] += acked
    table[state, mcs, MODELLED] += modelled
    if table[state, mcs, VISITS] > model.table_memory:
        # The whole row fades, so an MCS that fell out of favour is tried again.
        for other in range(table.shape[1]):
            for count in range(3):
                table[state, other, count] *= 0.5
