"""`qlearning`: the paper's QL-AMC (equations 8-10, Algorithm 1), with Table II as defaults."""

import math
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, model_validator

from linkadapt.jit import kernel
from linkadapt.policies.base import NO_REPORT, Link, PolicyParams
from linkadapt.tabular import best_value, greedy, q_update


class QLearningParams(PolicyParams):
    reward: Literal["bler", "se"] = Field("se", description="Equation 9, or equation 10.")
    learning_rate: float = Field(0.9, ge=0, le=1)
    discount: float = Field(0.1, ge=0, le=1)
    epsilon_max: float = Field(0.5, ge=0, le=1)
    epsilon_min: float = Field(0.05, ge=0, le=1, description="Also the rate in deployment.")
    epsilon_decay_decisions: float = Field(
        5000.0, ge=1, description="Epsilon's excess over its minimum falls by e in this many."
    )
    beam_age_bins_ms: list[float] = Field(
        [], max_length=15, description="Edges that split each CQI's state by `beam_age_ms`."
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.epsilon_min > self.epsilon_max:
            raise ValueError(f"epsilon_min ({self.epsilon_min}) must not exceed epsilon_max")
        if any(low >= high for low, high in pairwise([0.0, *self.beam_age_bins_ms])):
            raise ValueError("beam_age_bins_ms must be positive and rising")
        return self


@kernel
def _epsilon(step: int, floor: float, excess: float, decay_decisions: float) -> float:
    return floor + excess * math.exp(-step / decay_decisions)


@kernel
def _decide(
    q: NDArray[np.float64],
    rows: NDArray[Any],
    edges_ms: NDArray[np.float64],
    floor: float,
    excess: float,
    decay_decisions: float,
) -> None:
    for row in rows:
        age_bin = 0
        for edge_ms in edges_ms:
            age_bin += row["context"][0] >= edge_ms  # no age (NaN) counts as a fresh beam
        row["memo"] = age_bin
        state = row["cqi"] * (len(edges_ms) + 1) + age_bin
        low, high = np.int64(row["mcs_min"]), np.int64(row["mcs_max"])
        if row["uniform"][0] < _epsilon(row["step"], floor, excess, decay_decisions):
            row["explored"] = True
            row["mcs"] = low + int(row["uniform"][1] * (high - low + 1))
        else:
            # Ties break at random, but to the lowest MCS for a UE that has never reported.
            tie = 0.0 if row["report"] == NO_REPORT else row["uniform"][1]
            row["mcs"] = greedy(q[state], low, high, tie)


@kernel
def _learn(
    q: NDArray[np.float64],
    rows: NDArray[Any],
    efficiency: NDArray[np.float64],
    bins: int,
    low: int,
    high: int,
    bler_reward: bool,
    bler_target: float,
    learning_rate: float,
    discount: float,
) -> None:
    for row in rows:
        mcs = np.int64(row["mcs"])
        bler = row["nacks"] / (row["acks"] + row["nacks"])
        if bler_reward:
            reward = efficiency[mcs] if bler <= bler_target else -1.0  # equation 9
        else:
            reward = (1.0 - bler) * efficiency[mcs]  # equation 10
        # Feedback carries no beam age, so the next state keeps the decision's.
        state, next_state = row["cqi"] * bins + row["memo"], row["next_cqi"] * bins + row["memo"]
        next_value = best_value(q[next_state], low, high)
        q_update(q, state, mcs, reward, next_value, learning_rate, discount)
        q[state, len(efficiency) + mcs] += 1


class QLearning:
    kind: ClassVar[str] = "qlearning"
    Params: ClassVar[type[BaseModel]] = QLearningParams
    context = ("beam_age_ms",)
    ue: NDArray[Any] = np.zeros(0)
    memo: np.dtype = np.dtype("u1")  # the beam's age bin

    def __init__(self, params: QLearningParams, link: Link) -> None:
        self._link = link
        self._edges_ms = np.array(params.beam_age_bins_ms, np.float64)
        self._bins = len(self._edges_ms) + 1
        # A state's Q values and then its visit counts, so that an update changes one row.
        self.table = np.zeros((link.cqi_count * self._bins, 2 * link.mcs_count))
        self._schedule = (
            0.0 if link.phase == "frozen" else params.epsilon_min,
            params.epsilon_max - params.epsilon_min if link.phase == "learning" else 0.0,
            params.epsilon_decay_decisions,
        )
        self._rule = (
            link.spectral_efficiency,
            self._bins,
            link.mcs_min,
            link.mcs_max,
            params.reward == "bler",
            link.bler_target,
            params.learning_rate,
            params.discount,
        )

    def decide(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        _decide(table, rows, self._edges_ms, *self._schedule)

    def learn(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        _learn(table, rows, *self._rule)

    def explain(self, table: NDArray[Any], ues: NDArray[Any], row: Any) -> dict[str, Any]:
        state = int(row["cqi"]) * self._bins + int(row["memo"])
        q, visits = np.hsplit(table[state], 2)
        epsilon = _epsilon(int(row["step"]), *self._schedule)
        return {
            "estimate": {"state": self._label(state), "epsilon": epsilon},
            "candidates": [
                {"mcs": mcs, "value": q[mcs], "visits": int(visits[mcs])}
                for mcs in range(row["mcs_min"], row["mcs_max"] + 1)
            ],
        }

    def view(self, table: NDArray[Any]) -> dict[str, Any]:
        q, visits = np.hsplit(table, 2)
        states = [self._label(state) for state in range(len(table))]
        return {"states": states, "q": q, "visits": visits.astype(np.int64)}

    def mapping(self, table: NDArray[Any]) -> list[dict[str, Any]]:
        rows = []
        for state, (q, visits) in enumerate(zip(*np.hsplit(table, 2), strict=True)):
            cqi, age_bin = divmod(state, self._bins)
            mcs = greedy(q, self._link.mcs_min, self._link.mcs_max, 0.0)
            age = {"beam_age_from_ms": self._age_from_ms(age_bin)} if self._bins > 1 else {}
            rows.append({"cqi": cqi, "mcs": mcs, **age, "q": q[mcs], "visits": int(visits[mcs])})
        return rows

    def _age_from_ms(self, age_bin: int) -> float:
        return float(self._edges_ms[age_bin - 1]) if age_bin else 0.0

    def _label(self, state: int) -> int | str:
        if self._bins == 1:
            return state
        cqi, age_bin = divmod(state, self._bins)
        return f"CQI {cqi}, beam age from {self._age_from_ms(age_bin):g} ms"
