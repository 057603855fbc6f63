"""tracking-q under other targets, poorer input and abuse."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkadapt.local import LocalController
from tests.policies.closed_loop import EXACT, OLLA_1_DB, THOMPSON, TRACKING, Loop, channel


@pytest.mark.parametrize("target", [0.01, 0.1, 0.3])
def test_the_target_is_held_for_every_ue(target):
    result = Loop(TRACKING, bler_target=target).run(channel(50, slots=4000))
    assert min(target, 0.1) / 2 < result.bler < 1.15 * target
    assert (1 - result.ack.mean(0)).max() < 1.3 * target


def test_the_target_can_change_while_it_runs():
    loop, blers = Loop(TRACKING), []
    for seed, target in enumerate([0.3, 0.01, 0.3]):
        loop.controller.patch_agent("default", bler_target=target)
        blers.append(loop.run(channel(50, seed=seed)).bler)
    assert blers[1] < 0.014
    assert min(blers[0], blers[2]) > 0.1


@pytest.mark.parametrize("doppler_hz", [6, 120])
@pytest.mark.parametrize(
    ("agent", "options"),
    [
        pytest.param({}, {"times": ()}, id="no clock"),
        pytest.param({}, {"times": ("time_ms",), "period": 160}, id="repeated reports"),
        pytest.param({}, {"report": None}, id="no reports"),
        pytest.param({}, {"feedback": False}, id="no feedback"),
        pytest.param({}, {"hold": 10}, id="counts"),
        pytest.param({}, {"report": "snr_db"}, id="snr_db"),
        pytest.param({}, EXACT, id="exact"),
        pytest.param({}, {"slot_ms": 1000.0}, id="a decision a second"),
        pytest.param({}, {"slot_ms": 0.0, "times": ("time_ms",)}, id="stuck clock"),
        pytest.param({}, {"tb_bits": 100}, id="100 bits"),
        pytest.param({}, {"tb_bits": 100_000}, id="100,000 bits"),
        *(pytest.param({"mcs_table": n}, {}, id=f"MCS table {n}") for n in (2, 3, 4)),
    ],
)
def test_it_is_no_worse_than_olla_given_the_same_input(agent, options, doppler_hz):
    sinr_db = channel(doppler_hz, slots=1200)
    ours, olla = (Loop(each, **agent).run(sinr_db, **options) for each in (TRACKING, OLLA_1_DB))
    assert ours.efficiency >= olla.efficiency
    assert ours.bler <= max(olla.bler, 0.12)


def jump_clock(by_ms):
    def spell(loop):
        loop.time_ms += by_ms

    return spell


def hold_at(sinr_db, **options):
    return lambda loop: loop.run(np.full((2500, 2), float(sinr_db)), **options)


@pytest.mark.parametrize(
    "spell",
    [
        pytest.param(hold_at(-60), id="outage"),
        pytest.param(hold_at(90, report="snr_db"), id="huge SINR"),
        pytest.param(hold_at(12, broken=range(29)), id="only NACKs with good reports"),
        pytest.param(hold_at(12, report="snr_db", bias_db=60), id="absurd reports"),
        pytest.param(hold_at(12, feedback=False), id="no feedback"),
        pytest.param(jump_clock(-1e9), id="clock jumps back"),
        pytest.param(jump_clock(1.7e12), id="clock jumps on"),
        pytest.param(jump_clock(30_000), id="idle"),
    ],
)
def test_it_recovers_within_100_ms(spell):
    loop, after = Loop(TRACKING), channel(6, slots=1000, ues=2, seed=2)
    loop.run(channel(6, slots=500, ues=2))
    spell(loop)
    recovered, fresh = loop.run(after)[200:], Loop(TRACKING).run(after)[200:]
    assert recovered.efficiency > 0.94 * fresh.efficiency
    assert recovered.bler < 0.12


@pytest.mark.parametrize("doppler_hz", [3, 40])
def test_a_long_spell_above_the_top_mcs_invents_no_bias(doppler_hz):
    loop = Loop(TRACKING)
    swell_db = 0.3 * channel(doppler_hz, slots=8000, ues=1) + np.linspace(22, 30, 8000)[:, None]
    loop.run(swell_db, **EXACT)
    assert abs(loop.explain()["estimate"]["report_bias_db"]) < 1
    decline_db = np.linspace(32, 12, 2000)[:, None]
    ours, table = (each.run(decline_db, **EXACT) for each in (loop, Loop({"kind": "table"})))
    assert ours.efficiency > 0.98 * table.efficiency


@pytest.mark.parametrize(
    "options", [{"period": 4}, {"report": "snr_db", "period": 1, "delay": 0}], ids=["cqi", "exact"]
)
def test_a_step_in_the_reports_bias_is_learnt_within_half_a_second(options):
    sinr_db, results = channel(6, slots=4000), []
    for earlier_bias_db in (0, 3):
        loop = Loop(TRACKING)
        loop.run(sinr_db[:2000], bias_db=earlier_bias_db, **options)
        results.append(loop.run(sinr_db[2000:], bias_db=3, **options)[1000:])
    stepped, steady = results
    for ues in (slice(0, None, 2), slice(1, None, 2)):  # reports too high, and too low
        assert stepped[:, ues].efficiency > 0.97 * steady[:, ues].efficiency


def test_a_broken_ue_does_not_spoil_the_others():
    sinr_db = channel(6)
    hostile = np.column_stack([sinr_db, np.random.default_rng(1).choice([-60, 14], (2000, 4))])
    alone, beside = Loop(TRACKING).run(sinr_db), Loop(TRACKING).run(hostile)[:, :4]
    assert beside.efficiency > 0.99 * alone.efficiency


def numbers(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from numbers(each)
    else:
        yield value


times = st.sampled_from([0.0, 0.5, 1e-9, -1e15, 1e15, 3600e3]) | st.floats(-100, 100)
counts = st.sampled_from([0, 1, 3, 1_000_000])
rows = st.fixed_dictionaries(
    {},
    optional={
        "snr_db": st.floats(-100, 100),
        "time_ms": times,
        "report_time_ms": times,
        "tb_bits": st.sampled_from([24, 1024, 1_000_000]),
        "mcs_max": st.integers(0, 28),
    },
)


@pytest.mark.parametrize("policy", [TRACKING, THOMPSON], ids=lambda policy: policy["kind"])
@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(rows, counts, counts, st.integers(0, 28)), min_size=1, max_size=8))
def test_no_input_makes_its_state_nan(policy, cycle):
    controller = LocalController()
    controller.put_agent("default", {"policy": policy})
    for row, acks, nacks, mcs in cycle * 30:
        if "snr_db" not in row:
            row.pop("report_time_ms", None)
        decision = controller.decide(ue=1, **row)
        if acks + nacks:
            sent = mcs if mcs % 2 else decision["mcs"]
            controller.feedback(decision["decision_id"], acks=acks, nacks=nacks, mcs=sent)
    # The API shows NaN and infinity as null.
    shown = [controller.ue("default", 1)["state"], controller.table("default")]
    assert None not in numbers(shown)
