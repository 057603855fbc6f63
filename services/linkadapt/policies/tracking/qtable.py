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
SAFE, SAFE_FROM = STATES, 0.8  # one more row pools the blocks that were expected to pass
VISITS, ACKS, MODELLED = range(3)
PRIOR_VISITS = 5.0


@fast
def state_of(level: float, doubt_db: float) -> int:
    sinr_bin = min(max(int((math.log(level) / WARP - LOWEST_DB) / STEP_DB), 0), SINR_BINS - 1)
    return SINR_BINS * ((doubt_db > DOUBT_EDGES_DB[0]) + (doubt_db > DOUBT_EDGES_DB[1])) + sinr_bin


@inlined
def _surplus(model: Any, counts: Any) -> float:
    """ACKs seen less ACKs modelled, as far as chance does not explain it. Outcomes come in runs."""
    rarer = max(min(counts[MODELLED], counts[VISITS] - counts[MODELLED]), 0.0)
    chance = model.table_sigmas * math.sqrt(rarer + 1) + model.table_tolerance * rarer
    surplus = counts[ACKS] - counts[MODELLED]
    return surplus - clip(surplus, -chance, chance)


@inlined
def error_floor(model: Any, table: Any, mcs: int) -> float:
    """The share of an MCS's blocks that fail however good the SINR."""
    counts = table[SAFE, mcs]
    return clip(-_surplus(model, counts) / (counts[MODELLED] + PRIOR_VISITS), 0.0, 0.9)


@inlined
def correct(model: Any, table: Any, state: int, mcs: int, modelled: float) -> float:
    """Scale the modelled odds of an ACK by how far the outcomes seen have been from them."""
    counts = table[state, mcs]
    surplus = _surplus(model, counts)
    if surplus:
        due_acks, due_nacks = counts[MODELLED], counts[VISITS] - counts[MODELLED]
        ack = modelled * clip(1 + surplus / (due_acks + PRIOR_VISITS), 1e-3, 1e3)
        nack = (1 - modelled) * clip(1 - surplus / (due_nacks + PRIOR_VISITS), 1e-3, 1e3)
        return min(ack / (ack + nack), 1 - error_floor(model, table, mcs))
    return modelled * (1 - error_floor(model, table, mcs))


@fast
def record(model: Any, table: Any, state: int, mcs: int, acked: float, modelled: float) -> None:
    counts = table[state, mcs]
    counts[VISITS] += 1
    counts[ACKS] += acked
    counts[MODELLED] += modelled
    if counts[VISITS] > model.table_memory:
        # The whole row fades, so an MCS that fell out of favour is tried again.
        for other in range(table.shape[1]):
            for count in range(3):
                table[state, other, count] *= 0.5
