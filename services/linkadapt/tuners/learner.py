"""What the four learners share: states, reward, epsilon-greedy choice, training and evaluation.

The paper takes its target state from an expert who knows the best SINR to be had. Here the target
is the interval just below the best SINR that this learner has itself measured, so it rises as the
learner finds better settings and tells nothing about the optimum.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from linkadapt.tabular import q_update
from linkadapt.tuners.search import Actions, Search, Tuned

STATES = 30
TARGET = 0


class Training(BaseModel):
    """The budget and the states, which are the same for every learner."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    epochs: int = Field(1000, ge=1, le=100_000)
    max_steps: int = Field(30, ge=1, le=1000, description="Evaluations in one epoch, at most.")
    interval_db: float = Field(0.2, ge=0.001, description="The width of a state.")
    evaluation_episodes: int = Field(10, ge=1, le=1000, description="Runs of Algorithm 2.")


class Rates(BaseModel):
    """Epsilon falls geometrically from `epsilon_max` in the first epoch to `epsilon_min`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    learning_rate: float = Field(gt=0, le=1)
    discount: float = Field(ge=0, le=1)
    epsilon_max: float = Field(gt=0, le=1)
    epsilon_min: float = Field(gt=0, le=1)


def reward(state: int, step: int) -> float:
    """Equation 18, for reaching `state` at an epoch's step number `step`, counted from 1."""
    scale = math.exp(2.8) + 1
    if state == TARGET:
        return math.exp(0.2 * (30 - step)) / scale
    if state == 1:
        return -0.01 / scale
    return -math.exp(0.1 * (state - 2)) / scale


class Learner(ABC):
    RATES: ClassVar[Rates]

    def __init__(
        self,
        search: Search,
        training: Training,
        rng: np.random.Generator,
        rates: Rates | None = None,
    ) -> None:
        self.search, self.training, self.rng = search, training, rng
        self.rates = rates or self.RATES
        self.epsilon = self.rates.epsilon_max
        # Zero, as in the paper, but for a trace of noise that breaks ties at random.
        self.q = rng.uniform(0, 1e-9, (STATES, search.size))
        self._unexplored = iter(rng.permutation(search.size).tolist())

    @abstractmethod
    def epoch(self, state: int) -> list[float]:
        """Learn from `state` until the target or the step limit, and return the rewards."""

    def tune(self) -> Tuned:
        steps, rewards = [], []
        rates, training = self.rates, self.training
        for epsilon in np.geomspace(rates.epsilon_max, rates.epsilon_min, training.epochs):
            self.epsilon = float(epsilon)
            earned = self.epoch(self._random_state())
            steps.append(len(earned))
            rewards.append(sum(earned))
        _, action = max(self._evaluate() for _ in range(training.evaluation_episodes))
        return Tuned(action, steps, rewards)

    def choose(self, state: int, candidates: Actions | None = None) -> int:
        """Epsilon-greedy among `candidates`, or all actions. Exploring prefers what is untried."""
        if self.rng.random() < self.epsilon:
            return self._explore(candidates)
        if candidates is None:
            return int(self.q[state].argmax())
        return int(candidates[self.q[state, candidates].argmax()])

    def act(self, action: int) -> int:
        """Try a setting, and return the state that it leads to."""
        sinr_db = self.search.perform(action)
        return min(int((self.search.best_db - sinr_db) / self.training.interval_db), STATES - 1)

    def best_value(self, state: int) -> float:
        return 0.0 if state == TARGET else float(self.q[state].max())

    def update(self, state: int, action: int, earned: float, next_value: float) -> None:
        rates = self.rates
        q_update(self.q, state, action, earned, next_value, rates.learning_rate, rates.discount)

    def _explore(self, candidates: Actions | None) -> int:
        tried = self.search.tried
        if candidates is None:
            action = next((action for action in self._unexplored if not tried[action]), None)
            return int(self.rng.integers(self.search.size)) if action is None else action
        untried = candidates[~tried[candidates]]
        return int(self.rng.choice(untried if len(untried) else candidates))

    def _random_state(self) -> int:
        return int(self.rng.integers(TARGET + 1, STATES))

    def _evaluate(self) -> tuple[float, int]:
        """Algorithm 2: greedy from a random state to the target. Gives the best setting met."""
        state, met = self._random_state(), []
        for step in range(1, self.training.max_steps + 1):
            action = int(self.q[state].argmax())
            reached = self.act(action)
            met.append((self.search.sinr_db[-1], action))
            self.update(state, action, reward(reached, step), self.best_value(reached))
            state = reached
            if state == TARGET:
                break
        return max(met)
