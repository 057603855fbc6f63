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
PRIOR_VISITS = 5.0


@fast
def state_of(level: float, doubt_db: float) -> int:
    sinr_bin = min(max(int((math.log(level) / WARP - LOWEST_DB) / STEP_DB), 0), SINR_BINS - 1)
    return SINR_BINS * ((doubt_db > DOUBT_EDGES_DB[0]) + (doubt_db > DOUBT_EDGES_DB[1])) + sinr_bin


@inlined
def correct(model: Any, table: Any, state: int, mcs: int, modelled: float) -> float:
    """Scale the modelled odds of a NACK by how far the outcomes seen have been from it."""
    visits, acks, due = (
        table[state, mcs, VISITS],
        table[state, mcs, ACKS],
        table[state, mcs, MODELLED],
    )
    rarer = max(min(due, visits - due), 0.0)
    # Outcomes come in runs, so chance alone makes large differences. Only the rest counts.
    chance = model.table_sigmas * math.sqrt(rarer + 1) + model.table_tolerance * rarer
    surplus = acks - due - clip(acks - due, -chance, chance)
    if surplus == 0:
        return modelled
    due_acks, due_nacks = max(due, 0.0) + PRIOR_VISITS, max(visits - due, 0.0) + PRIOR_VISITS
    ack = modelled * max(1 + surplus / due_acks, 1e-3)
    return ack / (ack + (1 - modelled) * max(1 - surplus / due_nacks, 1e-3))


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
