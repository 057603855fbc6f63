"""What a tuner may know: a grid of settings, and the mean SINR of those that it has tried."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Actions = NDArray[np.intp]


class Search:
    """Tries settings, each named by its flat index in the grid, and keeps the record."""

    def __init__(self, evaluate: Callable[[int], float], shape: tuple[int, ...]) -> None:
        self._evaluate = evaluate
        self.shape = shape
        self.size = math.prod(shape)
        self.tried = np.zeros(self.size, dtype=bool)
        self.actions: list[int] = []
        self.sinr_db: list[float] = []
        self.best_action = 0
        self.best_db = -math.inf

    def perform(self, action: int) -> float:
        """One evaluation. Trying a setting again counts again, as it would on a live network."""
        sinr_db = self._evaluate(action)
        self.tried[action] = True
        self.actions.append(action)
        self.sinr_db.append(sinr_db)
        if sinr_db > self.best_db:
            self.best_action, self.best_db = action, sinr_db
        return sinr_db


@dataclass(frozen=True)
class Tuned:
    """A tuner's choice; and for a learner, the steps and total reward of each training epoch."""

    action: int
    steps: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
