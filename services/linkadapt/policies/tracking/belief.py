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
    if is_report and _follow_if_out_of_reach(model, belief, mean, variance, low, high):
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
def _follow_if_out_of_reach(
    model: Any, belief: Any, mean: float, variance: float, low: float, high: float
) -> bool:
    """Move the filters to a report that neither fading nor any jump explains.

    Only once: if the outcomes pull them away again, it is the reports that are at fault.
    """
    gain, fade = model.jump_gain, 4 * math.sqrt(variance)
    above = low > max(mean * gain[JUMPS - 1], mean + fade)
    below = high < min(mean * gain[0], mean - fade)
    follow = (above or below) and not belief.out_of_reach
    belief.out_of_reach = above or below
    if follow:
        factor = (low if above else high) / mean
        fading.rescale(belief.bank, factor, (2 * WARP * factor) ** 2)
        jumps.start(model, belief)
    return follow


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
