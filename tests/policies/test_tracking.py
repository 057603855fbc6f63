"""What tracking-q learns, and that each of its parts earns its place."""

import numpy as np
import pytest
from numba import njit
from scipy.linalg import expm
from scipy.stats import norm

from linkadapt import nr
from linkadapt.local import LocalController
from linkadapt.policies.check import check_policy
from linkadapt.policies.tracking import TrackingQ, maths
from tests.policies.closed_loop import EXACT, TRACKING, Loop, channel


def test_it_keeps_the_policy_contract():
    assert check_policy(TrackingQ)


def test_it_is_the_default_policy():
    assert LocalController().get_agent("default")["policy"]["kind"] == "tracking-q"


def test_its_approximations_match_scipy():
    normal, swing = njit(lambda z: maths.normal(z)), njit(lambda a: maths.swing(a, 0.6))
    for z in np.linspace(-9, 9, 181):
        assert normal(z) == pytest.approx((norm.cdf(z), norm.pdf(z)), abs=1e-5)
    oscillator = np.array([[0, 1], [-1, -1.2]])
    for angle in np.geomspace(1e-3, 100, 30):
        assert swing(angle) == pytest.approx(expm(angle * oscillator)[0], abs=1e-3)


def test_it_beats_every_olla_that_holds_the_target_while_walking():
    sinr_db = channel(8)
    ollas = [
        Loop({"kind": "olla", "nack_step_db": step_db}, bler_target=target).run(sinr_db)
        for step_db in (0.1, 0.3, 1.0)
        for target in (0.05, 0.1)
    ]
    ours = Loop(TRACKING).run(sinr_db)
    assert ours.efficiency > 1.07 * max(each.efficiency for each in ollas if each.bler <= 0.115)
    assert ours.bler <= 0.115


def test_on_a_constant_channel_it_finds_the_best_mcs_and_stays_far_under_the_target():
    sinr_db, curves = channel(0), nr.bler_curves()
    every = np.arange(29)[:, None]
    best = ((1 - curves.bler(every, sinr_db[0])) * curves.table.spectral_efficiency[every]).max(0)
    settled = Loop(TRACKING).run(sinr_db)[500:]
    assert settled.efficiency > 0.97 * best.mean()
    assert settled.bler < 0.04


@pytest.mark.parametrize("doppler_hz", [6, 40])
def test_explain_shows_the_true_doppler_and_bias(doppler_hz):
    loop = Loop(TRACKING)
    loop.run(channel(doppler_hz), period=10)
    for ue, bias_db in enumerate([2, -2]):
        estimate = loop.explain(ue)["estimate"]
        assert doppler_hz / 2.5 < estimate["doppler_hz"] < doppler_hz * 2.5
        assert estimate["report_bias_db"] == pytest.approx(bias_db, abs=0.8)


def test_explaining_changes_nothing_and_its_best_candidate_is_the_choice():
    asked, unasked = Loop(TRACKING), Loop(TRACKING)
    for loop in (asked, unasked):
        loop.run(channel(8, slots=200))
    for step in range(100):
        row = {"ue": 0, "cqi": 4 + step // 10, "time_ms": 100 + step / 2}
        decision = asked.controller.decide(**row, explain=True)
        best = max(decision["explain"]["candidates"], key=lambda each: each["value"])
        assert best["mcs"] == decision["mcs"] == unasked.controller.decide(**row)["mcs"]


def test_the_table_shows_what_each_mcs_delivered():
    loop = Loop(TRACKING)
    result = loop.run(channel(8, slots=500))
    table = loop.controller.table("default")
    q, visits = np.array(table["q"]), np.array(table["visits"])
    assert q.shape == (len(table["states"]), 29)
    assert visits.sum() == pytest.approx(result.ack.size, rel=0.1)
    assert (q * visits).sum() / visits.sum() == pytest.approx(result.efficiency, rel=0.03)


def test_it_steps_around_an_mcs_that_always_fails():
    sinr_db = channel(3)
    ours = Loop(TRACKING).run(sinr_db, broken=[19])
    assert (ours.mcs == 19).mean() < 0.02
    assert ours.efficiency > 0.97 * Loop(TRACKING).run(sinr_db).efficiency


@pytest.mark.parametrize("doppler_hz", [0, 1, 20, 500])
def test_with_exact_reports_it_keeps_up_with_the_table(doppler_hz):
    sinr_db = channel(doppler_hz, slots=1000)
    ours, table = (Loop(each).run(sinr_db, **EXACT) for each in (TRACKING, {"kind": "table"}))
    assert ours.efficiency > 0.98 * table.efficiency


def bursts():
    sinr_db = channel(2) + 2
    return sinr_db - 10 * (np.arange(len(sinr_db)) % 200 > 185)[:, None]


@pytest.mark.parametrize(
    ("part", "sinr_db", "options"),
    [
        ("filter_bank", channel(2), {}),
        ("jumps", bursts(), {"period": 80}),
        ("probing", channel(8), {"period": 320}),
        ("direct", channel(500), EXACT),
        ("shared_table", channel(3), {"broken": [15, 19, 23], "broken_share": 0.3}),
        ("broken_mcs", channel(3), {"broken": [15, 19], "broken_share": [0, 0, 1, 0]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_part_pays_where_it_should(part, sinr_db, options):
    without = Loop({**TRACKING, part: False}).run(sinr_db, **options)
    assert Loop(TRACKING).run(sinr_db, **options).efficiency > 1.01 * without.efficiency
