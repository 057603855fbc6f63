import numpy as np
import pytest

from linkadapt.policies.check import check_policy
from linkadapt.policies.thompson import Thompson
from tests.policies.closed_loop import OLLA_1_DB, THOMPSON, Loop, channel


def test_it_keeps_the_policy_contract():
    assert check_policy(Thompson)


def test_it_learns_the_bias_of_the_reports_and_beats_olla():
    loop, sinr_db = Loop(THOMPSON), channel(0, slots=1000)
    ours = loop.run(sinr_db, report="snr_db", bias_db=3)
    for ue, offset_db in enumerate([-3, 3]):
        estimate = loop.explain(ue)["estimate"]
        assert abs(estimate["offset_db"] - offset_db) < 2 * estimate["uncertainty_db"] < 4
    assert ours.efficiency > Loop(OLLA_1_DB).run(sinr_db, report="snr_db", bias_db=3).efficiency


def test_failures_of_one_mcs_rule_out_those_above_it():
    controller = Loop(THOMPSON).controller
    for _ in range(5):
        controller.feedback(controller.decide(cqi=12)["decision_id"], ack=False, mcs=12)
    assert max(controller.decide(cqi=12)["mcs"] for _ in range(50)) <= 12


@pytest.mark.parametrize(
    ("drift_db", "forgetting", "follows"), [(0.2, 1e-3, True), (0.0, 1e-30, False)]
)
def test_forgetting_lets_it_follow_a_change_that_reports_miss(drift_db, forgetting, follows):
    loop = Loop({**THOMPSON, "drift_db": drift_db, "forgetting": forgetting})
    low_db = np.full((1000, 1), 6.0)
    before = loop.run(low_db, bias_db=0)
    after = loop.run(low_db + 8, bias_db=-8)[500:]
    assert (after.efficiency > 1.8 * before.efficiency) == follows


@pytest.mark.parametrize("target", [0.03, 0.1])
def test_it_holds_the_target_in_fading_too_fast_to_track(target):
    settled = Loop(THOMPSON, bler_target=target).run(channel(120, slots=3000))[1000:]
    assert 0.5 * target < settled.bler < 1.15 * target
