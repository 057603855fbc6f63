import numpy as np
import pytest

from linkadapt import nr
from linkadapt.sim import catalog
from linkadapt.sim.world import World

STEADY = {"kind": "fading", "rice_k": 1e6, "mean_sinr_db": 10}


def play(mcs=10, steps=400, ues=50, **sections):
    """Each step's observation and outcome, for a row of SINR reports and one of CQI."""
    rows = [{"name": kind, "report": kind, "policy": {"kind": "table"}} for kind in ("snr", "cqi")]
    data = {"phy": "curves", "channel": {"kind": "fading", "doppler_hz": 50}, "agents": rows}
    scenario = catalog.from_data(data | {"deployment": {"ues": ues}} | sections, "test")
    world = World(scenario, "deployment", scenario.rows)
    seen, sent = [], []
    for _ in range(steps):
        seen.append(world.observe())
        sent.append(world.transmit(np.full((2, ues), world.genie_mcs() if mcs is None else mcs)))
    return seen, sent


def test_default_reports_are_exact_and_answers_come_next_step():
    seen, sent = play()
    for now, after, outcome in zip(seen, seen[1:], sent, strict=False):
        assert (now.reports[0] == outcome.sinr_db[:, 0]).all()
        assert (after.answers.step == now.step).all()
        assert (after.answers.acks == outcome.ack[..., 0]).all()


def test_a_cqi_is_the_highest_whose_threshold_is_met():
    reports = np.hstack([now.reports for now in play()[0]])
    edges_db = np.r_[-np.inf, nr.cqi_snr_db(1)[1:], np.inf]
    cqi = reports[1].astype(int)
    assert ((edges_db[cqi] <= reports[0]) & (reports[0] < edges_db[cqi + 1])).all()


def test_reports_are_periodic_late_and_biased():
    seen, sent = play(reports={"period_ms": 10, "delay_ms": 3, "bias_db": 2})
    assert np.isnan(seen[5].reports).all()
    true_db = np.array([outcome.sinr_db[:, 0] for outcome in sent])
    age_ms = np.array([now.time_ms - now.report_time_ms for now in seen[40:]])
    assert (age_ms.min(), age_ms.max()) == (3, 12.5)
    error_db = np.array(
        [
            now.reports[0] - true_db[(now.report_time_ms * 2).astype(int), np.arange(50)]
            for now in seen[6:]
        ]
    )
    assert np.ptp(error_db, axis=0).max() < 1e-9
    assert 1.5 < abs(error_db).max() <= 2


def test_each_answer_comes_once_within_its_delay_unless_lost():
    seen, sent = play(feedback={"delay_ms": [2, 4], "lost": 0.1, "dtx": 0.05})
    acks = {
        (outcome.step, ue): ack
        for outcome in sent
        for ue, ack in zip(outcome.ue, outcome.ack[0, :, 0], strict=True)
    }
    delays, dtx = [], 0
    for now in seen:
        for step, ue, silent, ack in zip(*now.answers[:3], now.answers.acks[0], strict=True):
            delays.append(now.step - step)
            dtx += silent
            assert acks.pop((step, ue), None) == (None if silent else ack)
    assert set(delays) == {4, 5, 6, 7, 8}
    assert len(delays) / (394 * 50) == pytest.approx(0.9, abs=0.01)
    assert dtx / len(delays) == pytest.approx(0.05, abs=0.01)


def test_rows_that_choose_alike_get_the_same_verdicts():
    ack = np.hstack([outcome.ack[..., 0] for outcome in play(mcs=15)[1]])
    assert 0.1 < ack.mean() < 0.9
    assert (ack[0] == ack[1]).all()


def test_retransmissions_rescue_blocks():
    _, sent = play(mcs=22, channel=STEADY, link={"max_transmissions": 4}, steps=20)
    assert not any(outcome.ack.any() for outcome in sent)
    assert all(outcome.delivered.all() for outcome in sent)


def test_a_held_decision_is_answered_by_a_count():
    seen, sent = play(mcs=15, link={"hold_blocks": 5}, steps=20)
    assert seen[1].time_ms == 2.5
    assert (seen[1].answers.acks == sent[0].ack.sum(axis=-1)).all()
    assert seen[1].answers.acks.max() == 5


def test_the_genie_knows_the_receiver():
    (best,) = np.unique(play(None, 1, channel=STEADY)[1][0].mcs)
    broken = {"broken_mcs": [int(best)]}
    assert not play(best, 1, channel=STEADY, receiver=broken)[1][0].ack.any()
    assert set(play(None, 1, channel=STEADY, receiver=broken)[1][0].mcs.flat) < {best - 1, best - 2}
    assert (play(None, 1, channel=STEADY, receiver={"loss_db": 3})[1][0].mcs < best - 1).all()


@pytest.mark.parametrize("section", ["blockage", "interference"])
def test_dips_take_their_share_and_depth(section):
    dips = {"share": 0.25, "mean_ms": 5, "depth_db": 8}
    sinr_db = np.array([o.sinr_db for o in play(channel=STEADY, **{section: dips})[1][100:]])
    assert sinr_db.mean() == pytest.approx(10 - 0.25 * 8, abs=0.3)


def test_idle_ues_send_nothing():
    seen, sent = play(traffic={"share": 0.4, "mean_ms": 5})
    assert np.mean([now.due for now in seen]) == pytest.approx(0.4, abs=0.04)
    assert all(np.array_equal(n.due.nonzero()[0], o.ue) for n, o in zip(seen, sent, strict=True))
