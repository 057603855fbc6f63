"""Dynamic Q-learning: Q-learning whose candidate actions shrink at every step.

The paper's controller "shrinks the action space in every step" by a second epsilon-greedy choice.
Its Algorithm 1 was not legible, so how it shrinks is our reconstruction: the candidates are a box
in the grid of settings, which closes in on the best setting measured so far.
"""

from functools import lru_cache

import numpy as np

from linkadapt.tuners.learner import Rates
from linkadapt.tuners.q_learning import QLearning
from linkadapt.tuners.search import Actions

WHOLE_GRID_EPSILON = 0.2
SHRINK = 0.9


class DynamicQ(QLearning):
    RATES = Rates(learning_rate=1.0, discount=0.0, epsilon_max=1.0, epsilon_min=0.5)

    _reach = 1.0  # from the box's centre to its sides, as a share of each axis

    def choose(self, state: int, candidates: Actions | None = None) -> int:
        # The second epsilon: a look at every action, which can escape from a local optimum.
        if self.rng.random() < WHOLE_GRID_EPSILON:
            return super().choose(state, candidates)
        search = self.search
        self._reach *= SHRINK
        box = _box(search.shape, search.best_action, self._reach_steps())
        if search.tried[box].all():
            # Nothing new is left in it: the box closes on its centre, and then opens again.
            box, self._reach = np.array([search.best_action]), 1.0
        return super().choose(state, box)

    def _reach_steps(self) -> tuple[int, ...]:
        return tuple(max(1, int(self._reach * size)) for size in self.search.shape)


@lru_cache(maxsize=1)
def _box(shape: tuple[int, ...], centre: int, reach_steps: tuple[int, ...]) -> Actions:
    sides = [
        np.arange(max(middle - reach, 0), min(middle + reach + 1, size))
        for middle, reach, size in zip(
            map(int, np.unravel_index(centre, shape)), reach_steps, shape, strict=True
        )
    ]
    return np.ravel_multi_index(np.ix_(*sides), shape).ravel()
