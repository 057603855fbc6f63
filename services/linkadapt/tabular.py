"""Tabular Q-learning's two steps, callable from Python and from Numba kernels."""

import numpy as np
from numpy.typing import NDArray

from linkadapt.jit import kernel

Index = int | np.integer


@kernel
def best_value(values: NDArray[np.float64], low: Index, high: Index) -> float:
    """The largest of values[low..high], both ends included."""
    best = values[low]
    for action in range(low + 1, high + 1):
        best = max(best, values[action])
    return best


@kernel
def greedy(values: NDArray[np.float64], low: Index, high: Index, uniform: float) -> int:
    """The action in low..high with the largest value; `uniform`, in [0, 1), breaks ties."""
    best = best_value(values, low, high)
    ties = 0
    for action in range(low, high + 1):
        ties += values[action] == best
    skip = int(uniform * ties)
    for action in range(low, high + 1):
        if values[action] == best:
            if skip == 0:
                return action
            skip -= 1
    return int(low)


@kernel
def q_update(
    q: NDArray[np.float64],
    state: Index,
    action: Index,
    reward: float,
    next_value: float,
    learning_rate: float,
    discount: float,
) -> None:
    """Equation 8: Q(s, a) <- (1 - alpha) Q(s, a) + alpha (r + gamma * next_value).

    `next_value` is max Q(s', .) for Q-learning, Q(s', a') for SARSA, and 0 at an episode's end.
    """
    target = reward + discount * next_value
    q[state, action] = (1.0 - learning_rate) * q[state, action] + learning_rate * target
