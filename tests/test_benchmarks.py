"""The benchmarks still run, and compare like with like. No speed is asserted."""

from importlib import import_module
from importlib.util import find_spec
from itertools import repeat

import pytest

from benchmarks import controller, controller_load
from tests.support import need


def test_both_services_answer_every_loop_of_the_load():
    with controller.both_services() as (baseline, ours):
        (agent,) = controller.make_agents(ours, "qlearning")
        rows = controller_load.rows_for([agent], range(8))
        theirs = controller_load.measure(baseline, controller_load.single_calls({}), 0.0)
        run = controller_load.measure(ours.port, controller_load.steps(repeat(rows)), 0.0)
        stats = ours.client.get_agent(agent)["stats"]
    assert (len(theirs.latencies_s), len(run.latencies_s)) == (4, 2)
    assert (stats["decisions"], stats["feedback"]) == (32, 24)  # with the warm-up's two steps


def test_the_phy_is_timed_at_its_ten_percent_point():
    need(find_spec("sionna"), "needs the extra `sionna`")
    _, bler = import_module("benchmarks.phy").ours([12] * 4000, 1032)
    assert bler == pytest.approx(0.1, abs=0.03)
