"""Sudden changes, such as blockage, a burst of interference or a new beam.

A hidden Markov chain says how far the SINR stands from the filters' level. While it is away the
filters coast, so they are still right when it comes back.
"""

import math
from typing import Any

from linkadapt.policies.tracking.maths import fast, rough_normal
from linkadapt.policies.tracking.state import HOME, JUMPS, WARP


@fast
def start(model: Any, belief: Any) -> None:
    for j in range(JUMPS):
        belief.jump[j] = j == HOME
        belief.habit[j] = model.jump_prior[j] * model.first_jump_share
    belief.away_ms = 0


@fast
def predict(model: Any, belief: Any, ahead_ms: float, out: Any) -> None:
    """The chance of each offset, which relaxes towards the UE's habit. `out` may be its own."""
    jump, habit = belief.jump, belief.habit
    # The longer a jump has lasted, the longer it is likely to go on.
    relaxed = ahead_ms / (ahead_ms + model.jump_ms + model.jump_ageing * belief.away_ms)
    away = 0.0
    for j in range(JUMPS):
        chance = 0.0 if j == HOME else jump[j] + relaxed * (habit[j] - jump[j])
        out[j] = chance
        away += chance
    out[HOME] = max(1 - away, 1e-4)


@fast
def advance(model: Any, belief: Any, dt_ms: float) -> None:
    jump, habit, prior = belief.jump, belief.habit, model.jump_prior
    if jump[HOME] < 0.3:
        belief.away_ms += min(dt_ms, 5.0)
    elif jump[HOME] > 0.7:
        belief.away_ms = 0
    jump[HOME] = 0
    seen_ms = min(dt_ms, model.jump_ms)
    learnt, walk = seen_ms / model.habit_ms, min(model.jump_walk_per_ms * dt_ms, 0.3)
    below = jump[0]
    for j in range(JUMPS):
        here = jump[j]
        habit[j] += learnt * (here + prior[j] * model.jump_share - habit[j])
        jump[j] += walk * (below + jump[min(j + 1, JUMPS - 1)] - 2 * here)
        below = here
    predict(model, belief, dt_ms, jump)


@fast
def weigh(
    model: Any, jump: Any, mean: float, variance: float, low: float, high: float, other: float
) -> float:
    """Multiply the chance of each offset but HOME by its likelihood, and return their sum."""
    gain = model.jump_gain
    scale = 1 / math.sqrt(variance + (WARP * model.jump_blur_db * mean) ** 2)
    jump[HOME] = 0
    total = 0.0
    for j in range(JUMPS):
        back = 1 / gain[j]
        inside = rough_normal((high * back - mean) * scale) - rough_normal(
            (low * back - mean) * scale
        )
        chance = jump[j] * (inside + other)
        jump[j] = chance
        total += chance
    return total


@fast
def settle(model: Any, belief: Any) -> tuple[float, float]:
    """Make the present offset home. Returns its mean and variance, as a factor on the level."""
    jump, habit = belief.jump, belief.habit
    jump[HOME] = 0
    total = mean = square = steps = 0.0
    for j in range(JUMPS):
        total += jump[j]
        mean += jump[j] * model.jump_gain[j]
        square += jump[j] * model.jump_gain[j] ** 2
        steps += jump[j] * (j - HOME)
    mean, square, steps = mean / total, square / total, steps / total
    for j in range(JUMPS):
        jump[j] = j == HOME
        if (j - HOME) * steps > 0:
            habit[j] = model.jump_prior[j] * model.jump_share
    back = min(max(round(HOME - steps), 0), JUMPS - 1)
    habit[back] = max(habit[back], model.way_back if steps < 0 else model.way_back_down)
    belief.away_ms = 0
    return mean, max(square - mean * mean, 0.0) + (WARP * model.jump_blur_db * mean) ** 2
