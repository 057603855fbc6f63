"""The price of a NACK: the Lagrange multiplier that holds a UE to the BLER target."""

import math
from typing import Any

from linkadapt.policies.tracking.maths import clip, fast

MAX_CREDIT, MAX_DEBT = 80.0, 150.0  # NACKs under and over a 10% target
OUTAGE_BLOCKS = 200


@fast
def _excess(model: Any, ue: Any) -> float:
    """The debt as a share of the recent blocks, in points of BLER at a 10% target."""
    return 100 * ue.debt / (min(ue.priced, 5000.0) + model.debt_grace)


@fast
def current(model: Any, ue: Any) -> float:
    """What a NACK costs this UE now, in bit/s/Hz."""
    if abs(ue.target - model.bler_target) > 1e-6 * model.bler_target:
        ue.target, ue.priced, ue.debt = model.bler_target, 0, 0
        ue.price = model.first_price + model.strictness
    excess = _excess(model, ue)
    log_price = ue.price + model.debt_price * excess + model.debt_guard * max(excess, 0.0) ** 3
    return ue.efficiency * math.expm1(clip(log_price, 0.0, model.max_price + model.strictness))


@fast
def settle(model: Any, ue: Any, row: Any) -> None:
    """Account for the blocks of one feedback."""
    blocks, target = float(row.acks) + float(row.nacks), model.bler_target
    failed, weight = row.nacks / blocks, min(blocks, 100.0)
    ue.priced += weight
    delivered = model.efficiency[row.mcs] * (1 - failed) + 0.2  # a NACK is never free
    ue.efficiency += (delivered - ue.efficiency) * weight / (min(ue.priced, 2000.0) + 5)

    if ue.nack_run > OUTAGE_BLOCKS:  # no price would have helped, so none is owed afterwards
        ue.debt, ue.price = 0, min(ue.price, model.first_price + model.strictness)
        return
    scale = weight * model.nack_weight
    ue.debt = clip(ue.debt + (failed - target) * scale, -MAX_CREDIT, MAX_DEBT)
    # The expected NACK is a calmer guide than the real one; the debt removes its bias.
    error = (failed + model.foresight * (1 - row.memo.expected - failed) - target) * scale
    if row.memo.lowest:  # no wind-up where a higher price would change nothing
        error = min(error, 0.0)
    error += model.debt_rate * _excess(model, ue) * weight
    rate = model.price_rate + model.first_price_rate / (1 + ue.priced / model.price_settling)
    ue.price = clip(ue.price + rate * error, 0.0, model.max_price + model.strictness)
