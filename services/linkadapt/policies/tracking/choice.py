"""From a belief to an MCS."""

import math
from typing import Any

import numpy as np

from linkadapt.policies.tracking import fading, jumps, qtable
from linkadapt.policies.tracking.maths import clip, fast, normal, rough_normal
from linkadapt.policies.tracking.state import HOME, JUMPS, WARP, WEIGHT

UNRATED = -1e30


@fast
def load_curves(model: Any, work: Any, tb_bits: int) -> None:
    """Interpolate the BLER curves in log size, unless `work` has them."""
    if work.tb_bits == tb_bits:
        return
    work.tb_bits, size, i = tb_bits, math.log(tb_bits), 0
    sizes, threshold, spread = model.log_size, model.threshold, model.spread
    while i < model.size_count - 2 and sizes[i + 1] < size:
        i += 1
    share = clip((size - sizes[i]) / (sizes[i + 1] - sizes[i]), 0.0, 1.0)
    for mcs in range(model.mcs_count):
        work.threshold[mcs] = threshold[i, mcs] + share * (
            threshold[i + 1, mcs] - threshold[i, mcs]
        )
        work.spread[mcs] = spread[i, mcs] + share * (spread[i + 1, mcs] - spread[i, mcs])


@fast
def choose(
    model: Any, table: Any, ue: Any, belief: Any, work: Any, row: Any, ahead_ms: float
) -> None:
    """Set the row's MCS to the one of highest value, and leave the reasons in `work`."""
    level, variance, knowable = fading.forecast(
        model, belief.bank, work.forecast, ahead_ms, np.bool_(False), 0.0
    )
    jump, reach, sharpness, gain = work.jump, work.reach, work.sharpness, model.jump_gain
    jumps.predict(model, belief, ahead_ms, jump)
    work.level, work.variance = level, variance
    doubt_db = math.sqrt(variance) / level / WARP
    state, price = qtable.state_of(level, doubt_db), work.nack_price

    # Is the SINR perhaps well above the likeliest offset? Only a bold block would tell.
    likeliest, above = 0, 0.0
    for j in range(JUMPS):
        likeliest = j if jump[j] > jump[likeliest] else likeliest
    for j in range(likeliest + 2, JUMPS):
        above += jump[j]
    may_probe = above > 0.02 and ue.probed_ms >= model.probe_gap_ms and model.probe_gain > 0
    home, jump[HOME] = np.float64(jump[HOME]), 0

    noise = (belief.block_noise + work.spread[model.mcs_count // 2] ** 2) * level**2
    scale = 1 / math.sqrt(variance + noise + (WARP * model.jump_blur_db * level) ** 2)
    for j in range(JUMPS):
        sharpness[j] = scale / gain[j]
        reach[j] = jump[j] if j > likeliest + 1 else 0.0
    hopeless = (level + 3 / scale) * gain[
        JUMPS - 1 if may_probe else min(max(likeliest, HOME) + 1, JUMPS - 1)
    ]
    # An outcome in doubt narrows the knowable part of the variance for the blocks that follow.
    curiosity = (
        model.curiosity
        * home
        * knowable
        * variance
        / (variance + noise)
        * min(doubt_db, 3.0 * model.x1)
    )
    curiosity *= 1 + model.priced_curiosity * price + model.rest_curiosity * belief.bank[WEIGHT]
    curiosity *= (ue.efficiency / 2.5) ** (model.x2 - 1)

    efficiency, values = model.efficiency, work.value
    best, highest = int(row.mcs_min), int(row.mcs_max)
    while highest > row.mcs_min and work.threshold[highest] > hopeless:
        highest -= 1
    best_value = UNRATED
    for mcs in range(highest, row.mcs_min - 1, -1):
        if efficiency[mcs] + curiosity / 4 + 0.01 < best_value:
            break
        threshold = np.float64(work.threshold[mcs])
        blur = (work.spread[mcs] ** 2 + belief.block_noise) * threshold**2
        modelled = home * normal((level - threshold) / math.sqrt(variance + blur))[0]
        upside = modelled if likeliest + 1 < HOME else 0.0
        for j in range(JUMPS):
            passes = rough_normal(level * scale - threshold * sharpness[j])
            modelled += jump[j] * passes
            upside += reach[j] * passes
        modelled = clip(modelled, 0.0, 1.0)
        works = 1.0 if ue.broken[mcs] < -5 else 1 / (1 + math.exp(ue.broken[mcs]))
        success = works * qtable.correct(table, state, mcs, modelled, model.prior_visits)
        value = efficiency[mcs] * success - price * (1 - success)
        value += curiosity * works * modelled * (1 - modelled)
        work.modelled[mcs], work.success[mcs] = modelled, success
        values[mcs], work.upside[mcs] = value, works * upside
        if value > best_value:
            best, best_value = mcs, value

    if may_probe:
        safe = best
        for mcs in range(safe + 2, highest + 1):
            values[mcs] += (
                model.probe_gain * work.upside[mcs] * (efficiency[mcs] - efficiency[safe])
            )
            best = mcs if values[mcs] > values[best] else best
        if best != safe:
            row.explored, ue.probed_ms = True, 0
    row.mcs, row.memo.state = best, state
    row.memo.modelled, row.memo.expected = work.modelled[best], work.success[best]
