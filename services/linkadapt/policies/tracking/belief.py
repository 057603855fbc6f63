"""A UE's belief about its SINR: the filters, the jumps and the noise, updated together."""

import math
from typing import Any

import numpy as np

from linkadapt.policies.tracking import fading, jumps
from linkadapt.policies.tracking.maths import clip, fast
from linkadapt.policies.tracking.state import (
    CEILING,
    FILTERS,
    FLOOR,
    HOME,
    JUMPS,
    RATE,
    SCORE,
    VARIANCE,
    WARP,
    WEIGHT,
)


@fast
def start(model: Any, belief: Any, level: float) -> None:
    fading.start(model, belief.bank, level)
    jumps.start(model, belief)
    belief.block_noise = (WARP * model.block_noise_db) ** 2
    belief.report_noise = (WARP * model.report_noise_db) ** 2
    belief.report_age_ms, belief.report_age_variance = model.report_age_ms, 4.0
    belief.reports = 0


@fast
def observe(
    model: Any,
    belief: Any,
    f: Any,
    time_ms: float,
    low: float,
    high: float,
    is_report: bool,
    blur: float,
    other: float,
) -> float:
    """Learn that the level at `time_ms` lay between `low` and `high`; return how likely that was.

    `blur` is the variance of a report's time, or the relative variance of an outcome's threshold.
    `other` is the likelihood that the observation has nothing to do with the level.
    """
    s, jump = belief.bank, belief.jump
    edge = low if low > 0 else high
    if time_ms > belief.time_ms:
        dt_ms, belief.time_ms = time_ms - belief.time_ms, time_ms
        if belief.away_ms > model.settle_ms and jump[HOME] < 0.3:
            gain, doubt = jumps.settle(model, belief)
            fading.rescale(s, gain, doubt)
        jumps.advance(model, belief, dt_ms)
        if not fading.advance(model, s, dt_ms):
            start(model, belief, clip(edge, FLOOR, CEILING))

    mean, variance, _ = fading.forecast(
        model, s, f, time_ms - belief.time_ms, is_report, blur if is_report else 0.0
    )
    if is_report:
        # No offset explains such a report, so the filters go to it. If they do not stay there,
        # the reports are at fault, and the next one moves nothing.
        too_high = low > max(mean * model.jump_gain[JUMPS - 1], mean + 4 * math.sqrt(variance))
        follow, belief.out_of_reach = too_high and not belief.out_of_reach, too_high
        if follow:
            fading.rescale(s, low / mean, (2 * WARP * low / mean) ** 2)
            jumps.start(model, belief)
            return 1.0
    relative_noise = belief.report_noise if is_report else belief.block_noise + blur
    noise, home = relative_noise * edge * edge, np.float64(jump[HOME])
    away = jumps.weigh(model, jump, mean, variance + relative_noise * mean**2, low, high, other)
    likelihood, bend = fading.update(model, s, f, low, high, noise, home, away + home * other)
    for j in range(JUMPS):
        jump[j] /= likelihood
    jump[HOME] = max(1 - away / likelihood, 1e-6)

    # Each noise takes one step up the likelihood.
    step = clip(bend * noise, -1.0, 3.0)
    if is_report:
        belief.reports += 1
        rate = model.report_noise_rate * (0.2 + 30 / (30 + belief.reports))
        belief.report_noise = clip(
            belief.report_noise * (1 + rate * step), (0.1 * WARP) ** 2, (6 * WARP) ** 2
        )
        if blur > 0:
            _learn_report_age(model, belief, f, noise)
    else:
        belief.outcomes += 1
        belief.block_noise = clip(
            belief.block_noise * (1 + model.block_noise_rate * step),
            (0.1 * WARP) ** 2,
            (4 * WARP) ** 2,
        )
    return likelihood


@fast
def _learn_report_age(model: Any, belief: Any, f: Any, noise: float) -> None:
    """A report that is too low while the level rises is older than we took it to be."""
    s = belief.bank
    slope = information = 0.0
    for k in range(FILTERS):
        rise_per_ms = model.rad_per_ms[k] * s[RATE + k]
        slope += s[WEIGHT + k] * f[SCORE + k] * rise_per_ms
        information += s[WEIGHT + k] * rise_per_ms**2 / (f[VARIANCE + k] + 1.5 * noise)
    belief.report_age_variance = min(1 / (1 / belief.report_age_variance + information) + 5e-3, 4.0)
    belief.report_age_ms = clip(
        belief.report_age_ms - belief.report_age_variance * slope, 0.0, 20.0
    )
