"""A bank of Kalman filters, one for each Doppler frequency.

In each, a report shows the level MEAN + FADE. MEAN drifts, FADE is a damped oscillator with
velocity RATE, and a block meets that level times BIAS. `s` is a belief's bank and `f` a forecast.

BIAS is on the blocks' side so that reports are linear in the state. Otherwise a long run of them
would seem to reveal a bias, and ACKs cannot correct one that makes the filters too cautious.
"""

import math
from typing import Any

from linkadapt.policies.tracking.maths import clip, fast, normal, swing
from linkadapt.policies.tracking.state import (
    BANK_SIZE,
    BB,
    BIAS,
    CEILING,
    D_EXPECTED,
    D_FADE,
    D_RATE,
    DEPTH,
    EXPECTED,
    FADE,
    FB,
    FF,
    FILTERS,
    FLOOR,
    FR,
    KNOWABLE,
    MB,
    MEAN,
    MF,
    MM,
    MR,
    RATE,
    RB,
    RR,
    SCORE,
    VARIANCE,
    WARP,
    WEIGHT,
    WITH_BIAS,
    WITH_FADE,
    WITH_MEAN,
    WITH_RATE,
)

MAX_DOUBT = (10 * WARP) ** 2  # about the mean


@fast
def start(model: Any, s: Any, level: float) -> None:
    """Know nothing but roughly the level."""
    for i in range(BANK_SIZE):
        s[i] = 0
    for k in range(model.filters):
        s[MEAN + k], s[BIAS + k], s[WEIGHT + k] = level, 1, 1 / FILTERS
        s[DEPTH + k] = model.depth[k]
        s[MM + k] = MAX_DOUBT * level * level
        s[FF + k] = s[RR + k] = model.depth[k] * level * level
        s[BB + k] = (WARP * model.bias_db) ** 2


@fast
def advance(model: Any, s: Any, dt_ms: float) -> bool:
    """Let time pass. False if rounding has spoilt a filter, which must then start again."""
    rad_per_ms, drift_per_ms, damping = model.rad_per_ms, model.drift_per_ms, model.damping
    switch = min(model.switch_per_ms * dt_ms, 0.5)
    bias_drift = (WARP * model.bias_drift_db) ** 2 * dt_ms / 1000
    drift_ms = dt_ms * (1 + dt_ms / 200)  # in a long gap, the UE may have gone anywhere
    sound, bias, bias_doubt = 0, 0.0, 0.0
    for k in range(model.filters):
        bias += s[WEIGHT + k] * s[BIAS + k]
        bias_doubt += s[WEIGHT + k] * s[BB + k]
    for k in range(model.filters):
        a, b = swing(rad_per_ms[k] * dt_ms, damping)
        d = a - 2 * damping * b  # the transition is [[a, b], [-b, d]]
        x, y = s[FADE + k], s[RATE + k]
        s[FADE + k], s[RATE + k] = a * x + b * y, d * y - b * x
        x, y = s[D_FADE + k], s[D_RATE + k]
        s[D_FADE + k], s[D_RATE + k] = a * x + b * y, d * y - b * x
        x, y = s[MF + k], s[MR + k]
        s[MF + k], s[MR + k] = a * x + b * y, d * y - b * x
        x, y = s[FB + k], s[RB + k]
        s[FB + k], s[RB + k] = a * x + b * y, d * y - b * x
        # The covariance relaxes to its stationary value, which is `steady` times the identity.
        power = s[MEAN + k] * s[MEAN + k]
        steady = s[DEPTH + k] * power
        ff, fr, rr = s[FF + k] - steady, s[FR + k], s[RR + k] - steady
        s[FF + k] = a * a * ff + 2 * a * b * fr + b * b * rr + steady
        s[FR + k] = (a * d - b * b) * fr + b * (d * rr - a * ff)
        s[RR + k] = b * b * ff - 2 * b * d * fr + d * d * rr + steady
        s[MM + k] += max(
            0.0, min(drift_per_ms[k] * drift_ms * power, MAX_DOUBT * power - s[MM + k])
        )
        s[BB + k] += max(0.0, min(bias_drift, MAX_DOUBT - s[BB + k]))
        s[WEIGHT + k] += switch * (1 / FILTERS - s[WEIGHT + k])
        # A UE keeps its bias when its speed changes, so weight that a filter gains brings it along.
        gained = switch / FILTERS / (s[WEIGHT + k] + 1e-30)
        s[BIAS + k] += gained * (bias - s[BIAS + k])
        s[BB + k] += gained * max(bias_doubt - s[BB + k], 0.0)
        least = min(min(s[MM + k], s[BB + k]), min(s[FF + k], s[RR + k]))
        size = s[MM + k] + s[FF + k] + s[RR + k] + s[BB + k] + abs(s[FADE + k])
        sound += (least > 0) & (size < 10 * CEILING**2)
    return sound == FILTERS


@fast
def forecast(
    model: Any, s: Any, f: Any, ahead_ms: float, is_report: bool, time_variance: float
) -> tuple[float, float, float]:
    """Fill `f` for an observation `ahead_ms` from now, or before it if that is negative.

    Returns the whole bank's mean and variance, and the share of the variance that is knowable.
    """
    rad_per_ms, drift_per_ms, damping = model.rad_per_ms, model.drift_per_ms, model.damping
    span_ms, sign = abs(ahead_ms), math.copysign(1.0, ahead_ms)
    drift_ms = span_ms * (1 + span_ms / 200)
    mean = square = unknowable = 0.0
    for k in range(model.filters):
        a, b = swing(rad_per_ms[k] * span_ms, damping)
        b *= sign  # fading looks the same backwards, with its velocity reversed
        level = s[MEAN + k] + a * s[FADE + k] + b * s[RATE + k]
        # The observation's slope in each part of the state.
        hm = 1.0 if is_report else s[BIAS + k]
        hb = 0.0 if is_report else max(level, 0.2 * s[MEAN + k])
        hf, hr = hm * a, hm * b
        pm = s[MM + k] * hm + s[MF + k] * hf + s[MR + k] * hr + s[MB + k] * hb
        pf = s[MF + k] * hm + s[FF + k] * hf + s[FR + k] * hr + s[FB + k] * hb
        pr = s[MR + k] * hm + s[FR + k] * hf + s[RR + k] * hr + s[RB + k] * hb
        pb = s[MB + k] * hm + s[FB + k] * hf + s[RB + k] * hr + s[BB + k] * hb
        knowable = max(pm * hm + pf * hf + pr * hr + pb * hb, 0.0)
        faded = max(1 - a * a - b * b, 0.0) + min(rad_per_ms[k] ** 2 * time_variance, 1.0)
        drifted = min(drift_per_ms[k] * drift_ms, MAX_DOUBT)
        fresh = (hm * s[MEAN + k]) ** 2 * (s[DEPTH + k] * faded + drifted)
        level *= hm
        f[EXPECTED + k], f[VARIANCE + k], f[KNOWABLE + k] = level, knowable + fresh, knowable
        f[WITH_MEAN + k], f[WITH_FADE + k], f[WITH_RATE + k], f[WITH_BIAS + k] = pm, pf, pr, pb
        f[D_EXPECTED + k] = hf * s[D_FADE + k] + hr * s[D_RATE + k]
        mean += s[WEIGHT + k] * level
        square += s[WEIGHT + k] * (knowable + fresh + level * level)
        unknowable += s[WEIGHT + k] * fresh
    variance = max(square - mean * mean, 1e-6)
    return max(mean, FLOOR / 2), variance, max(0.0, 1 - unknowable / variance)


@fast
def update(
    model: Any, s: Any, f: Any, low: float, high: float, noise: float, trust: float, other: float
) -> tuple[float, float]:
    """Learn that the forecast level, plus noise of that variance, lay between `low` and `high`.

    With probability `trust` the observation is about these filters; `other` is the likelihood of
    all its other explanations. Each filter takes the exact mean and covariance of that mixture.
    Returns the likelihood, and twice the slope of its logarithm in `noise`.
    """
    depth, depth_rate, share = model.depth, model.depth_rate, model.depth_share
    total = total_bend = 0.0
    for k in range(model.filters):
        precision = 1 / (f[VARIANCE + k] + noise)
        scale = math.sqrt(precision)
        z_low = clip((low - f[EXPECTED + k]) * scale, -8.0, 8.0)
        z_high = clip((high - f[EXPECTED + k]) * scale, -8.0, 8.0)
        below_low, at_low = normal(z_low)
        below_high, at_high = normal(z_high)
        likelihood = trust * (below_high - below_low) + other
        score = trust / likelihood * (at_low - at_high) * scale
        bend = trust / likelihood * (z_low * at_low - z_high * at_high) * precision
        knowable = f[KNOWABLE + k]
        gain = clip(score * score - bend, -2 / (knowable + 1e-9), 0.999 * precision)

        # One step up the likelihood in log DEPTH: recursive maximum likelihood.
        pm, pf, pr, pb = f[WITH_MEAN + k], f[WITH_FADE + k], f[WITH_RATE + k], f[WITH_BIAS + k]
        from_fading = min(f[VARIANCE + k], s[FF + k] + f[VARIANCE + k] - knowable)
        slope = clip(score * f[D_EXPECTED + k] + bend * share * from_fading / 2, -2.0, 2.0)
        s[DEPTH + k] = clip(s[DEPTH + k] * (1 + depth_rate * slope), depth[k] / 30, depth[k] * 6)
        change = share * score * (1 - gain * knowable) - max(gain, 0.0) * f[D_EXPECTED + k]
        most = math.sqrt(s[DEPTH + k]) * s[MEAN + k]  # they leave out MEAN, so they can run away
        s[D_FADE + k] = clip(s[D_FADE + k] + pf * change, -most, most)
        s[D_RATE + k] = clip(s[D_RATE + k] + pr * change, -most, most)

        s[MEAN + k] = clip(s[MEAN + k] + pm * score, FLOOR, CEILING)
        s[FADE + k] += pf * score
        s[RATE + k] += pr * score
        s[BIAS + k] = clip(s[BIAS + k] + pb * score, FLOOR / CEILING, CEILING / FLOOR)
        s[MM + k] -= gain * pm * pm
        s[MF + k] -= gain * pm * pf
        s[MR + k] -= gain * pm * pr
        s[MB + k] -= gain * pm * pb
        s[FF + k] -= gain * pf * pf
        s[FR + k] -= gain * pf * pr
        s[FB + k] -= gain * pf * pb
        s[RR + k] -= gain * pr * pr
        s[RB + k] -= gain * pr * pb
        s[BB + k] -= gain * pb * pb

        weight = s[WEIGHT + k] * likelihood
        s[WEIGHT + k], f[SCORE + k] = weight, score
        total += weight
        total_bend += weight * bend
    for k in range(model.filters):
        s[WEIGHT + k] /= total
    return total, total_bend / total


@fast
def rescale(s: Any, gain: float, variance: float) -> None:
    """Multiply the level by a factor with this mean and variance."""
    for k in range(FILTERS):
        doubt = variance * s[MEAN + k] ** 2
        factor = clip(gain, FLOOR / s[MEAN + k], CEILING / s[MEAN + k])
        for field in (MEAN, FADE, RATE, MB, FB, RB):
            s[field + k] *= factor
        for field in (MM, MF, MR, FF, FR, RR):
            s[field + k] *= factor * factor
        s[MM + k] += doubt
