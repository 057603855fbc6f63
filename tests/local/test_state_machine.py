"""Random interleavings on two replicas of one SQLite file, against a model of the contract."""

import copy
import random
from dataclasses import dataclass, field

import numpy as np
import pytest

from linkadapt import nr
from linkadapt.api import Problem
from linkadapt.local import LocalController
from linkadapt.store import open_store
from linkadapt.store.base import Change

AGENTS, UES = ("a", "b"), (1, 2, "three")
SETTINGS = {"policy": {"kind": "qlearning", "learning_rate": 0.5, "discount": 0.5}}
EFFICIENCY = nr.mcs_table(1).spectral_efficiency


@dataclass
class ModelAgent:
    q: np.ndarray = field(default_factory=lambda: np.zeros((16, 29)))
    applied: int = 0
    # By UE: its latest CQI, and its remembered decisions as id -> (cqi, mcs), or None once closed.
    cqi: dict = field(default_factory=dict)
    decisions: dict = field(default_factory=dict)

    def decide(self, ue, cqi, decision):
        self.cqi[ue] = cqi
        remembered = self.decisions.setdefault(ue, {})
        remembered[decision["decision_id"]] = cqi, decision["mcs"]
        if len(remembered) > 64:
            del remembered[next(iter(remembered))]

    def feedback(self, ue, row):
        remembered = self.decisions.get(ue, {})
        if row["decision_id"] not in remembered:
            return "unknown"
        if row.get("harq_round"):
            return "ignored"
        decision, remembered[row["decision_id"]] = remembered[row["decision_id"]], None
        if decision is None:
            return "duplicate"
        if row.get("dtx"):
            return "ignored"
        target = row["ack"] * EFFICIENCY[decision[1]] + 0.5 * self.q[self.cqi[ue]].max()
        self.q[decision] += 0.5 * (target - self.q[decision])
        self.applied += 1
        return "applied"


class Machine:
    def __init__(self, path, seed):
        self.random, self.path = random.Random(seed), path
        self.store = open_store(path=path, durable=False)
        self.replicas = [self.start(), self.start()]
        self.model, self.issued, self.backup, self.seen = {}, {}, None, set()
        for name in AGENTS:
            self.create(name)

    def start(self):
        return LocalController(store=open_store(path=self.path, durable=False))

    @property
    def replica(self):
        return self.random.choice(self.replicas)

    def create(self, name):
        self.replica.put_agent(name, SETTINGS)
        self.model.setdefault(name, ModelAgent())

    def delete(self, name):
        if self.model.pop(name, None):
            self.replica.delete_agent(name)

    def forget(self, name):
        if name in self.model:
            ue = self.random.choice(UES)
            self.replica.forget_ue(name, ue)
            self.model[name].decisions.pop(ue, None)

    def restart(self, _):
        self.replicas.pop(0).close()
        self.replicas.append(self.start())

    def back_up(self, _):
        self.backup = self.store.read(dict.fromkeys(AGENTS)), copy.deepcopy(self.model)

    def roll_back(self, _):
        if self.backup:
            now = self.store.read(dict.fromkeys(AGENTS, ()))
            saved, self.model = self.backup[0], copy.deepcopy(self.backup[1])
            self.store.commit(
                [Change(a, now[a].version, saved[a].values, (), True) for a in AGENTS]
            )

    def step(self, name):
        pick, ids = self.random.choice, list(self.issued)
        outcomes = [{"ack": True}] * 4 + [
            {"ack": False},
            {"dtx": True},
            {"ack": True, "harq_round": 1},
        ]
        feedback = [
            {"decision_id": pick(ids[-pick([5, 30, 600]) :]), **pick(outcomes)}
            for _ in range(pick([0, 1, 8]) if ids else 0)
        ]
        decide = [
            {"agent": pick([name, *self.model]), "ue": pick(UES), "cqi": pick([2, 7, 15])}
            for _ in range(pick([0, 1, 3, 40]))
        ]
        if any(row["agent"] not in self.model for row in decide):
            with pytest.raises(Problem, match="no agent"):
                self.replica.step(feedback, decide)
            return
        reply = self.replica.step(feedback, decide)
        for row, told in zip(feedback, reply["feedback"], strict=True):
            agent, ue = self.issued[row["decision_id"]]
            assert told["status"] == self.model.get(agent, ModelAgent()).feedback(ue, row)
            self.seen.add(told["status"])
        for row, made in zip(decide, reply["decisions"], strict=True):
            assert made["decision_id"] not in self.issued
            self.issued[made["decision_id"]] = row["agent"], row["ue"]
            self.model[row["agent"]].decide(row["ue"], row["cqi"], made)

    def compare(self, _):
        for name, model in self.model.items():
            np.testing.assert_allclose(self.replica.table(name)["q"], model.q, atol=1e-12)
            shown = self.replica.get_agent(name)
            assert (shown["stats"]["feedback"], shown["ues"]) == (
                model.applied,
                len(model.decisions),
            )


@pytest.mark.parametrize("seed", range(5))
def test_any_interleaving_agrees_with_the_model(seed, tmp_path):
    machine = Machine(tmp_path / "agents.db", seed)
    weights = {"step": 80, "compare": 6, "create": 6, "forget": 2, "restart": 2}
    weights |= {"delete": 1, "back_up": 2, "roll_back": 2}
    for action in machine.random.choices(list(weights), list(weights.values()), k=500):
        getattr(machine, action)(machine.random.choice(AGENTS))
    machine.compare(None)
    assert machine.seen == {"applied", "duplicate", "ignored", "unknown"}
    for each in (machine.store, *machine.replicas):
        each.close()
