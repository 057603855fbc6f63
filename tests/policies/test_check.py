import random

import numpy as np
import pytest

from linkadapt.policies.base import PolicyParams
from linkadapt.policies.check import RULES, ContractError, check_policy
from linkadapt.policies.registry import BUILT_IN, Registry


class Counter:
    """Keeps the contract. Each class below breaks one rule of it."""

    kind = "counter"
    Params = PolicyParams
    table = np.zeros(256)
    ue = np.zeros((), [("acks", "i8")])
    memo = np.dtype([])

    def __init__(self, params, link):
        self.link, self.calls = link, 0

    def choose(self, table, ues, row):
        return int(table[row["cqi"]]) % 29

    def decide(self, table, ues, rows):
        for row in rows:
            row["mcs"] = min(max(self.choose(table, ues, row), row["mcs_min"]), row["mcs_max"])

    def learn(self, table, ues, rows):
        for row in rows:
            table[row["cqi"]] += row["acks"]


class SizedByLimits(Counter):
    def __init__(self, params, link):
        self.table = np.zeros(256 + link.mcs_max)


class IgnoresLimits(Counter):
    def decide(self, table, ues, rows):
        rows["mcs"] = 10


class WritesInput(Counter):
    def choose(self, table, ues, row):
        row["snr_db"] += 1
        return 0


class KnowsOnlyNrCqi(Counter):
    table = np.zeros(16)


class Unseeded(Counter):
    def choose(self, table, ues, row):
        return random.randrange(29)


class RemembersOnSelf(Counter):
    def choose(self, table, ues, row):
        self.calls += 1
        return self.calls % 29


class Vectorised(Counter):
    def learn(self, table, ues, rows):
        table[rows["cqi"]] += rows["acks"]


class TakesIndexForName(Counter):
    def choose(self, table, ues, row):
        return row["ue"] * 5


class DividesByZero(Counter):
    def choose(self, table, ues, row):
        return 0

    def learn(self, table, ues, rows):
        for row in rows:
            table[0] = 1 / row["acks"] if row["acks"] else np.inf


class ExplainsByChanging(Counter):
    def explain(self, table, ues, row):
        table += 1
        return {}


@pytest.mark.parametrize("kind", BUILT_IN)
def test_every_built_in_policy_keeps_the_contract(kind):
    assert len(check_policy(Registry().get(kind))) == len(RULES)


def test_a_plain_python_policy_keeps_the_contract():
    assert len(check_policy(Counter)) == len(RULES)


@pytest.mark.parametrize(
    ("policy", "evidence"),
    [
        (SizedByLimits, "they change with mcs_min, mcs_max"),
        (IgnoresLimits, "chose MCS 10 for a row with mcs_min"),
        (WritesInput, r'wrote to row\["snr_db"\]'),
        (KnowsOnlyNrCqi, r"raised IndexError at test_check\.py, line"),
        (Unseeded, "same results for the same input"),
        (RemembersOnSelf, "kept on `self`"),
        (Vectorised, "loop over the rows in order"),
        (TakesIndexForName, "only to index `ues`"),
        (DividesByZero, "NaN and infinity"),
        (ExplainsByChanging, "`explain` must only read"),
    ],
)
def test_a_broken_rule_is_named_with_the_policy(policy, evidence):
    with pytest.raises(ContractError, match=f"Policy 'counter'.*{evidence}"):
        check_policy(policy)


def test_a_bad_parameter_is_named():
    with pytest.raises(ContractError, match="parameter nack_step_db"):
        check_policy(Registry().get("olla"), {"nack_step_db": -1})
