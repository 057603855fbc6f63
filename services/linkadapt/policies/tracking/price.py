"""The price of a NACK: the Lagrange multiplier that holds a UE to the BLER target."""

import math
from typing import Any

from linkadapt.policies.tracking.maths import clip, fast

MAX_PRICE = 5.0  # like `ue.price`, in log(1 + price / mean efficiency)
OUTAGE_BLOCKS = 200


@fast
def current(model: Any, ue: Any) -> float:
    """What a NACK costs this UE now, in bit/s/Hz."""
    if abs(ue.target - model.bler_target) > 1e-6 * model.bler_target:
        ue.target, ue.priced, ue.debt = model.bler_target, 0, 0
        ue.price = model.first_price + 0.8 * math.log(0.1 / model.bler_target)
    return ue.efficiency * math.expm1(clip(ue.price + model.debt_price * ue.debt, 0.0, MAX_PRICE))


@fast
def settle(
    model: Any, ue: Any, mcs: int, acks: int, nacks: int, expected: float, can_back_off: bool
) -> None:
    """Account for the blocks of one decision, whose chance of success was `expected`."""
    blocks, target = float(acks) + float(nacks), model.bler_target
    failed, weight = nacks / blocks, min(blocks, 100.0)
    ue.priced += weight
    delivered = model.efficiency[mcs] * (1 - failed) + 0.2
    ue.efficiency += (delivered - ue.efficiency) * weight / (min(ue.priced, 2000.0) + 5)

    ue.nack_run = 0 if acks else ue.nack_run + weight
    if ue.nack_run > OUTAGE_BLOCKS:  # no price would have helped, so none is owed afterwards
        ue.debt, ue.price = 0, min(ue.price, model.first_price + 0.8 * math.log(0.1 / target))
        return
    # In units that give every target the same relative accuracy.
    scale = weight * (0.1 / target) ** 0.75
    ue.debt = clip(ue.debt + (failed - target) * scale, -60.0, 150.0)
    error = model.debt_rate * ue.debt * weight
    if can_back_off:
        error += (failed + model.foresight * (1 - expected - failed) - target) * scale
    rate = model.price_rate + model.first_price_rate / (1 + ue.priced / model.price_settling)
    ue.price = clip(ue.price + rate * error, 0.0, MAX_PRICE)
