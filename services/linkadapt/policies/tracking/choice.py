"""From a belief to an MCS."""

import math
from typing import Any

import numpy as np

from linkadapt.policies.tracking import direct, fading, jumps, qtable
from linkadapt.policies.tracking.maths import NO, clip, fast, normal, rough_normal
from linkadapt.policies.tracking.state import HOME, JUMPS, WARP, WEIGHT

UNRATED = -1e30
DIP = 0.01  # the efficiency falls by less than this where the modulation order goes up


@fast
def load_curves(model: Any, work: Any, tb_bits: int) -> None:
    """Interpolate the BLER curves in log size, unless `work` has them."""
    if work.tb_bits == tb_bits:
        return
    work.tb_bits, size, i = tb_bits, math.log(tb_bits), 0
    sizes, threshold, spread = model.log_size, model.threshold, model.spread
    while i < len(sizes) - 2 and sizes[i + 1] < size:
        i += 1
    share = clip((size - sizes[i]) / (sizes[i + 1] - sizes[i]), 0.0, 1.0)
    for mcs in range(model.mcs_count):
        work.threshold[mcs] = (1 - share) * threshold[i, mcs] + share * threshold[i + 1, mcs]
        work.spread[mcs] = (1 - share) * spread[i, mcs] + share * spread[i + 1, mcs]


@fast
def choose(model: Any, table: Any, ue: Any, belief: Any, work: Any, row: Any) -> None:
    """Set the row's MCS to the one of highest value, and leave the reasons in `work`."""
    held_ms = ue.gap_ms * (1 - 1 / ue.blocks)
    ahead_ms = max(ue.now_ms - belief.time_ms, 0.0) + held_ms / 2
    level, variance, knowable = fading.forecast(
        model, belief.bank, work.forecast, ahead_ms, NO, 0.0
    )
    jump, bold, sharpness, gain = work.jump, work.bold, work.sharpness, model.jump_gain
    jumps.predict(model, belief, ahead_ms, jump)
    block_noise: float = np.float64(belief.block_noise)
    filtered, filtered_variance = level, variance + block_noise * level**2
    work.direct = row.memo.fresh and ue.direct.lead > model.direct_lead
    if work.direct:
        level, variance, knowable = direct.forecast(ue.direct, ue.report_db)
        block_noise = 0.0
        for j in range(JUMPS):
            jump[j] = j == HOME
    work.level, work.variance = level, variance
    doubt_db = math.sqrt(variance) / level / WARP
    state = qtable.state_of(level, doubt_db)

    # Offsets well above the likeliest one can only be told from it by a bold block.
    likeliest, above = 0, 0.0
    for j in range(JUMPS):
        likeliest = j if jump[j] > jump[likeliest] else likeliest
    noise = (block_noise + work.spread[model.mcs_count // 2] ** 2) * level**2
    scale = 1 / math.sqrt(variance + noise + (WARP * model.jump_blur_db * level) ** 2)
    for j in range(JUMPS):
        sharpness[j] = scale / gain[j]
        bold[j] = jump[j] if j > likeliest + 1 else 0.0
        above += bold[j]
    may_probe = above > 0.02 and ue.probed_ms >= model.probe_gap_ms
    # HOME holds most of the chance, so its tails matter: it is reckoned apart, and exactly.
    home, bold_home = jump[HOME], bold[HOME]
    jump[HOME] = bold[HOME] = 0

    # An outcome in doubt narrows the knowable part of the variance for the blocks that follow.
    learnable_db = min(doubt_db, model.curious_up_to_db) * knowable * variance / (variance + noise)
    lasting = 1 + model.rest_curiosity * belief.bank[WEIGHT]
    curiosity = model.curiosity * home * learnable_db * lasting * (1 + ue.efficiency)

    furthest = JUMPS - 1 if may_probe else min(max(likeliest, HOME) + 1, JUMPS - 1)
    hopeless, highest = (level + 3 / scale) * gain[furthest], int(row.mcs_max)
    while highest > row.mcs_min and work.threshold[highest] > hopeless:
        highest -= 1
    efficiency, best, best_value = model.efficiency, highest, UNRATED
    for mcs in range(highest, row.mcs_min - 1, -1):
        if efficiency[mcs] + curiosity / 4 + DIP < best_value:
            break
        threshold = np.float64(work.threshold[mcs])
        blur = (work.spread[mcs] ** 2 + block_noise) * threshold**2
        passes = normal((level - threshold) / math.sqrt(variance + blur))[0]
        modelled, upside = home * passes, bold_home * passes
        for j in range(JUMPS):
            passes = rough_normal(level * scale - threshold * sharpness[j])
            modelled += jump[j] * passes
            upside += bold[j] * passes
        modelled = clip(modelled, 0.0, 1.0)
        works = 1.0 if ue.broken[mcs] < -5 else 1 / (1 + math.exp(ue.broken[mcs]))
        success = works * qtable.correct(model, table, state, mcs, modelled)
        value = efficiency[mcs] * success - work.nack_price * (1 - success)
        value += curiosity * works * modelled * (1 - modelled)
        work.modelled[mcs], work.success[mcs] = modelled, success
        work.value[mcs], work.upside[mcs] = value, works * upside
        if value > best_value:
            best, best_value = mcs, value

    row.mcs = _probe(model, work, best, highest) if may_probe else best
    if row.mcs != best:
        row.explored, ue.probed_ms = True, 0
    row.memo.state, row.memo.modelled = state, work.modelled[row.mcs]
    row.memo.expected, row.memo.filtered = work.success[row.mcs], work.modelled[row.mcs]
    if work.direct:
        threshold = np.float64(work.threshold[row.mcs])
        filtered_variance += (work.spread[row.mcs] * threshold) ** 2
        row.memo.filtered = normal((filtered - threshold) / math.sqrt(filtered_variance))[0]


@fast
def _probe(model: Any, work: Any, safe: int, highest: int) -> int:
    """Credit each bolder MCS with what its ACK would win for later blocks, and pick again."""
    best = safe
    for mcs in range(safe + 2, highest + 1):
        won = model.efficiency[mcs] - model.efficiency[safe]
        work.value[mcs] += model.probe_gain * work.upside[mcs] * won
        best = mcs if work.value[mcs] > work.value[best] else best
    return best
