import numpy as np
import pytest

from linkadapt import nr
from linkadapt.local import LocalController

GREEDY = {"epsilon_max": 0, "epsilon_min": 0}


def agent(settings=None, **params):
    controller = LocalController()
    controller.put_agent("default", {"policy": {"kind": "qlearning", **params}, **(settings or {})})
    return controller


def choices(controller, count, key="mcs", **asked):
    return np.array([each[key] for each in controller.step(decide=[asked] * count)["decisions"]])


def test_the_defaults_are_those_of_table_ii():
    policy = agent().get_agent("default")["policy"]
    names = ("learning_rate", "discount", "epsilon_max", "epsilon_min")
    assert [policy[name] for name in names] == [0.9, 0.1, 0.5, 0.05]


def test_epsilon_decays_while_learning_and_is_at_its_minimum_in_deployment():
    explored = choices(agent(epsilon_decay_decisions=2000), 10_000, "explored", cqi=5)
    expected = 0.05 + 0.45 * np.exp(-np.arange(10_000) / 2000)
    assert explored.reshape(5, -1).mean(1) == pytest.approx(
        expected.reshape(5, -1).mean(1), abs=0.03
    )
    deployed = choices(agent({"phase": "deployment"}), 5000, "explored", cqi=5)
    assert deployed.mean() == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("params", [GREEDY, {"epsilon_max": 1, "epsilon_min": 1}])
def test_ties_and_exploration_are_uniform_over_the_allowed_range(params):
    counts = np.bincount(choices(agent(**params), 5000, cqi=5, mcs_min=3, mcs_max=7))
    assert counts == pytest.approx([0, 0, 0, *[1000] * 5], rel=0.1)


def test_a_ue_that_has_never_reported_starts_cautiously():
    assert set(choices(agent({"mcs_min": 3}, **GREEDY), 50)) == {3}


@pytest.mark.parametrize("levels", [2, 10, 15, 30, 60])
def test_an_snr_falls_in_the_state_of_equation_7(levels):
    snrs_db = np.arange(-8, 43, 0.25)
    rows = [{"snr_db": snr_db, "explain": True, "mcs_max": 0} for snr_db in snrs_db]
    made = agent({"cqi_levels": levels}).step(decide=rows)["decisions"]
    states = [each["explain"]["estimate"]["state"] for each in made]
    assert states == nr.quantise(snrs_db, levels).tolist()


def test_beam_age_splits_the_state():
    controller = agent(beam_age_bins_ms=[20], epsilon_min=0.5)
    best = {5: 20, 20: 8}
    for age_ms in [5, 20] * 300:
        made = controller.decide(cqi=9, context={"beam_age_ms": age_ms})
        controller.feedback(made["decision_id"], ack=made["mcs"] <= best[age_ms])
    controller.patch_agent("default", phase="frozen")
    assert {age: controller.decide(context={"beam_age_ms": age})["mcs"] for age in best} == best
    assert controller.table("default")["states"][19] == "CQI 9, beam age from 20 ms"
