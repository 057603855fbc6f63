"""`table`, and `olla` on top of it."""

import numpy as np
import pytest

from linkadapt import nr
from linkadapt.local import LocalController


def agent(kind="olla", settings=None, **params):
    controller = LocalController()
    controller.put_agent("default", {"policy": {"kind": kind, **params}, **(settings or {})})
    return controller


def offset_after(controller, outcomes, sent=None, **asked):
    for ack in outcomes:
        controller.feedback(controller.decide(**asked)["decision_id"], ack=ack, mcs=sent)
    return controller.ue("default", "default")["state"]["offset_db"]


@pytest.mark.parametrize(
    ("table", "target", "tb_bits"), [(1, 0.1, 1024), (2, 0.01, 77), (4, 0.3, 30000)]
)
def test_table_picks_the_highest_mcs_that_meets_the_target(table, target, tb_bits):
    controller = agent("table", {"mcs_table": table, "bler_target": target})
    curves, snrs_db = nr.bler_curves(table, tb_bits), np.arange(-10, 36, 0.37)
    made = controller.step(decide=[{"snr_db": snr, "tb_bits": tb_bits} for snr in snrs_db])
    meets = curves.bler(np.arange(len(curves.mid_db)), snrs_db[:, None]) <= target
    expected = [max(np.flatnonzero(row), default=0) for row in meets]
    assert [each["mcs"] for each in made["decisions"]] == expected


def test_table_gives_each_cqi_the_mcs_of_its_own_rate():
    made = agent("table").step(decide=[{"cqi": cqi} for cqi in range(16)])["decisions"]
    # TS 38.214: CQI 2 to 15 of table 5.2.2.1-2 are these rows of table 5.1.3.1-1.
    assert [each["mcs"] for each in made] == [
        0,
        0,
        0,
        2,
        4,
        6,
        8,
        11,
        13,
        15,
        18,
        20,
        22,
        24,
        26,
        28,
    ]


@pytest.mark.parametrize(("printed_sign", "sign"), [(False, 1), (True, -1)])
def test_the_steps_follow_equation_12(printed_sign, sign):
    controller = agent(nack_step_db=0.9, printed_sign=printed_sign)
    assert offset_after(controller, [False], snr_db=8) == pytest.approx(-0.9 * sign)
    assert offset_after(controller, [True] * 3, snr_db=8) == pytest.approx(-0.6 * sign)


@pytest.mark.parametrize("target", [0.03, 0.1, 0.3])
def test_olla_settles_on_its_target_despite_a_biased_report(target):
    controller, rng = agent(settings={"bler_target": target}), np.random.default_rng(0)
    rows, feedback, acks = [{"ue": ue, "snr_db": 14} for ue in range(20)], [], []
    for _ in range(600):
        made = controller.step(feedback, rows)["decisions"]
        bler = nr.bler_curves().bler([d["mcs"] for d in made], rng.normal(10, 1, len(made)))
        acks.append(rng.random(len(made)) >= bler)
        feedback = [
            {"decision_id": d["decision_id"], "ack": a} for d, a in zip(made, acks[-1], strict=True)
        ]
    assert 1 - np.mean(acks[100:]) == pytest.approx(target, abs=0.005)


@pytest.mark.parametrize(
    ("ack", "asked"),
    [
        (True, {"snr_db": 35}),
        (True, {"snr_db": 10, "mcs_max": 5}),
        (False, {"snr_db": -15}),
        (False, {"snr_db": 0, "mcs_min": 20}),
    ],
)
def test_the_offset_does_not_wind_up_at_a_limit(ack, asked):
    assert offset_after(agent(), [ack] * 50, **asked) == 0


def test_the_offset_is_bounded():
    controller = agent(max_offset_db=4)
    assert offset_after(controller, [False] * 20, snr_db=15) == -4
    controller.feedback(controller.decide(snr_db=15)["decision_id"], acks=10**6, nacks=0)
    assert offset_after(controller, []) == 4


def test_an_override_counts_only_where_it_says_something_about_the_choice():
    assert offset_after(agent(), [True], sent=2, cqi=9) == 0
    assert offset_after(agent(), [False], sent=25, cqi=9) == 0
    assert offset_after(agent(), [False], sent=2, cqi=9) == -0.5
