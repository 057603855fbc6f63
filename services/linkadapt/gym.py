"""Gymnasium environments over the emulator's world, and a score beside the built-in policies.

An observation holds only what a base station knows (`FEATURES`). Action a sends `env.mcs[a]`.
The reward is the spectral efficiency that the block carried: 0 unless its first transmission
was decoded. An episode is as long as the scenario's deployment phase, on fresh channels.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from linkadapt import nr
from linkadapt.errors import InputError, import_extra
from linkadapt.jit import kernel
from linkadapt.sim import catalog
from linkadapt.sim.rows import Row
from linkadapt.sim.scenario import Scenario
from linkadapt.sim.world import Outcome, World

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_extra("gymnasium", "gym")

FEATURES = ("cqi", "report_age_ms", "beam_age_ms", "acks", "nacks", "answered_mcs", "due")
MAX_AGE_MS = 10_000.0

Observations = NDArray[np.float32]


@kernel
def _fill(
    out: Observations,
    time_ms: float,
    cqi: NDArray[np.float64],
    report_time_ms: NDArray[np.float64],
    beam_age_ms: NDArray[np.float64],
    due: NDArray[np.bool_],
) -> None:
    for ue in range(len(out)):
        known = not np.isnan(cqi[ue])
        out[ue, 0] = cqi[ue] if known else -1
        out[ue, 1] = min(time_ms - report_time_ms[ue], MAX_AGE_MS) if known else MAX_AGE_MS
        out[ue, 2] = min(beam_age_ms[ue], MAX_AGE_MS)
        out[ue, 3], out[ue, 4], out[ue, 5], out[ue, 6] = 0, 0, -1, due[ue]


@kernel
def _add_answers(
    out: Observations,
    sent_mcs: NDArray[np.int64],
    blocks: int,
    step: NDArray[np.int64],
    ue: NDArray[np.int64],
    dtx: NDArray[np.bool_],
    acks: NDArray[np.int64],
) -> None:
    for i in range(len(ue)):
        if not dtx[i]:
            out[ue[i], 3] += acks[0, i]
            out[ue[i], 4] += blocks - acks[0, i]
            out[ue[i], 5] = sent_mcs[step[i] % len(sent_mcs), 0, ue[i]]


@kernel
def _to_mcs(actions: NDArray[np.int64], allowed: NDArray[np.int64], out: NDArray[np.int64]) -> bool:
    for ue in range(len(actions)):
        if not 0 <= actions[ue] < len(allowed):
            return False
        out[0, ue] = allowed[actions[ue]]
    return True


@kernel
def _add_rewards(
    out: NDArray[np.float64],
    efficiency: NDArray[np.float64],
    ue: NDArray[np.int64],
    mcs: NDArray[np.int64],
    delivered: NDArray[np.bool_],
    transmissions: NDArray[np.integer],
) -> None:
    blocks = delivered.shape[2]
    for i in range(len(ue)):
        for block in range(blocks):
            if delivered[0, i, block] and transmissions[0, i, block] == 1:
                out[ue[i]] += efficiency[mcs[0, i]] / blocks


class _Episode:
    """One world, seen through arrays of observations, actions and rewards."""

    def __init__(self, scenario: Scenario, stream: str) -> None:
        self.world = World(scenario, "deployment", [Row(name="a", policy={"kind": ""})], stream)
        self._blocks = scenario.link.hold_blocks
        self._allowed = np.array(scenario.link.mcs_range)
        self._efficiency = nr.mcs_table(scenario.link.mcs_table).spectral_efficiency
        self._sent_mcs = np.zeros((self.world.horizon, 1, self.world.ues), np.int64)

    @property
    def over(self) -> bool:
        return self.world.step >= self.world.steps

    def observe(self) -> Observations:
        seen, out = self.world.observe(), np.empty((self.world.ues, len(FEATURES)), np.float32)
        _fill(out, seen.time_ms, seen.reports[0], seen.report_time_ms, seen.beam_age_ms, seen.due)
        _add_answers(out, self._sent_mcs, self._blocks, *seen.answers)
        return out

    def send(self, actions: ArrayLike) -> Outcome:
        given, mcs = np.asarray(actions), self._sent_mcs[self.world.step % self.world.horizon]
        well_formed = given.shape == (self.world.ues,) and given.dtype.kind in "iu"
        if not (well_formed and _to_mcs(given.astype(np.int64, copy=False), self._allowed, mcs)):
            raise InputError(
                f"Give {self.world.ues} whole-number action(s) from 0 to {len(self._allowed) - 1}, "
                f"not {given!r}"
            )
        return self.world.transmit(mcs)

    def rewards(self, sent: Outcome) -> NDArray[np.float64]:
        out = np.zeros(self.world.ues)
        _add_rewards(out, self._efficiency, sent.ue, sent.mcs, sent.delivered, sent.transmissions)
        return out


class VectorLinkEnv(gymnasium.vector.VectorEnv):
    """`num_envs` UEs of one world. Their episodes end together, and restart on the next step."""

    def __init__(
        self,
        num_envs: int = 1,
        scenario: str | Scenario = "quick",
        case: str | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        _, chosen = _one_case(scenario, case, {**(overrides or {}), "deployment.ues": num_envs})
        self.scenario, self.num_envs, self.mcs = chosen, num_envs, np.array(chosen.link.mcs_range)
        self.metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}
        self._episode: _Episode | None = None
        most_answers = chosen.link.hold_blocks * (chosen.feedback.delay_ms[1] / chosen.slot_ms + 2)
        high = [15, MAX_AGE_MS, MAX_AGE_MS, most_answers, most_answers, self.mcs[-1], 1]
        self.single_observation_space = gymnasium.spaces.Box(
            np.array([-1, 0, 0, 0, 0, -1, 0], np.float32), np.array(high, np.float32)
        )
        self.single_action_space = gymnasium.spaces.Discrete(len(self.mcs))
        batch = gymnasium.vector.utils.batch_space
        self.observation_space = batch(self.single_observation_space, num_envs)
        self.action_space = batch(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        # No case has a name like this, so training never meets the draws that `score` uses.
        self._episode = _Episode(self.scenario, f"training {self.np_random.integers(2**62)}")
        return self._episode.observe(), {}

    def step(self, actions: ArrayLike) -> tuple[Observations, Any, Any, Any, dict[str, Any]]:
        episode, terminated = self._episode, np.zeros(self.num_envs, bool)
        if episode is None:
            raise gymnasium.error.ResetNeeded("Call reset before step")
        if episode.over:
            return self.reset()[0], np.zeros(self.num_envs), terminated, terminated.copy(), {}
        rewards = episode.rewards(episode.send(actions))
        truncated = ~terminated if episode.over else terminated.copy()
        return episode.observe(), rewards, terminated, truncated, {}


class LinkEnv(gymnasium.Env):
    """One UE."""

    def __init__(
        self,
        scenario: str | Scenario = "quick",
        case: str | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self._vector = VectorLinkEnv(1, scenario, case, overrides)
        self.scenario, self.mcs = self._vector.scenario, self._vector.mcs
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        return self._vector.reset()[0][0], {}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        observations, rewards, _, truncated, info = self._vector.step([action])
        return observations[0], float(rewards[0]), False, bool(truncated[0]), info


def score(
    act: Callable[[Observations], ArrayLike],
    scenario: str | Scenario = "quick",
    case: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    name: str = "yours",
) -> pd.DataFrame:
    """The summary of `linkadapt run`, with a row for `act` on the same channels, bits and noise.

    `act` is called once a step with every UE's observation, and returns their actions.
    """
    from linkadapt.local import LocalController
    from linkadapt.study.runner import measure
    from linkadapt.study.summary import summarise
    from linkadapt.study.tally import Tally

    whole, chosen = _one_case(scenario, case, overrides or {})
    episode = _Episode(chosen, case if case and whole.cases and whole.independent_cases else "")
    tally = Tally(chosen, episode.world, [name])
    while not episode.over:
        tally.add(episode.send(act(episode.observe())))
    with LocalController() as controller:
        others = measure(whole, controller).summary
    own = summarise(tally.by_ue(), chosen.model_copy(update={"baseline": None}))
    for baseline in others.loc[others["role"] == "baseline", "spectral_efficiency"]:
        own["gain"] = own["spectral_efficiency"] / baseline - 1
    shown = others[others["role"] != "candidate"]
    return pd.concat([own.assign(case=shown["case"].iloc[0])[shown.columns], shown]).reset_index(
        drop=True
    )


def _one_case(
    scenario: str | Scenario, case: str | None, overrides: Mapping[str, Any]
) -> tuple[Scenario, Scenario]:
    """The scenario with only this case left in it, and that case expanded."""
    loaded = scenario if isinstance(scenario, Scenario) else catalog.load(str(scenario))
    names = [each.name for each in loaded.cases]
    if case not in names and (names or case):
        raise InputError(f"case: choose from {', '.join(names) or 'None; the scenario has none'}")
    whole = catalog.with_overrides(catalog.only(loaded, [case] if case else []), overrides)
    return whole, next(iter(catalog.cases(whole).values()))


gymnasium.register(
    "linkadapt/Link-v0",
    entry_point="linkadapt.gym:LinkEnv",
    vector_entry_point="linkadapt.gym:VectorLinkEnv",
)
