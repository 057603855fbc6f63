import numpy as np
import pandas as pd
import pytest

from linkadapt import nr
from linkadapt.client import Client
from linkadapt.errors import InputError
from linkadapt.local import LocalController
from linkadapt.sim import catalog
from linkadapt.study.results import result_folder
from linkadapt.study.runner import measure, run_scenario

KINDS = ("qlearning", "tracking-q", "thompson", "olla", "table")
SMALL = {
    "channel": {"kind": "fading", "doppler_hz": 20},
    "reports": {"period_ms": 2, "delay_ms": 1, "bias_db": 2},
    "feedback": {"delay_ms": [1, 2], "lost": 0.05, "dtx": 0.05},
    "traffic": {"share": 0.8, "mean_ms": 5},
    "learning": {"frames": 2, "ues": 2},
    "deployment": {"frames": 4, "ues": 3},
    "agents": [{"name": kind, "policy": {"kind": kind}} for kind in KINDS],
}


def small(**sections):
    return catalog.from_data(SMALL | sections, "test")


def measured(scenario):
    with LocalController() as controller:
        return measure(scenario, controller)


@pytest.mark.parametrize("transport", ["single", "batch", "stream"])
def test_every_transport_gives_the_results_of_the_library(transport, controller_url):
    with Client(controller_url, transport=transport) as client:
        served = measure(small(), client, f"transport-{transport}-")
    local = measured(small())
    pd.testing.assert_frame_equal(served.frame("timeline"), local.frame("timeline"))
    pd.testing.assert_frame_equal(served.summary, local.summary, check_exact=True)
    assert served.tables == local.tables


def test_the_seed_fixes_the_results_whichever_rows_take_part():
    whole = measured(small()).summary.set_index("agent")
    alone = measured(catalog.only(small(), ["thompson"])).summary.set_index("agent")
    pd.testing.assert_frame_equal(alone, whole.loc[alone.index])
    assert not measured(small(seed=2)).summary.set_index("agent").equals(whole)


def test_cases_side_by_side_give_the_same_results_and_the_first_fault():
    cases = [{"name": f"late-{ms}", "set": {"reports": {"delay_ms": ms}}} for ms in range(3)]
    bad = {"name": "bad", "set": {"agents": [{"name": "x", "policy": {"kind": "tabel"}}]}}
    with LocalController() as one, LocalController() as other:
        together = measure(small(cases=cases), one, spares=[other])
        assert any(agent["name"] in together.agents for agent in other.agents())
        with pytest.raises(InputError, match="tabel"):
            measure(small(cases=[*cases, bad]), one, "again-", spares=[other])
    alone = measured(small(cases=cases))
    for name in alone.frames:
        pd.testing.assert_frame_equal(together.frame(name), alone.frame(name), check_exact=True)


def test_agents_are_deployed_and_hear_every_answer():
    scenario = small(feedback={}, traffic={}, link={"hold_blocks": 2})
    with LocalController() as controller:
        measure(scenario, controller, "run-")
        agent = controller.get_agent("run-qlearning")
    assert agent["phase"] == "deployment"
    stats = agent["stats"]
    assert stats["decisions"] == 10 * 2 + 20 * 3
    assert stats["feedback"] == 9 * 2 + 19 * 3  # each phase ends before its last answers
    assert stats["acks"] + stats["nacks"] == 2 * stats["feedback"]


def test_the_summary_agrees_with_the_blocks(tmp_path):
    scenario = small(save_blocks=True, link={"max_transmissions": 3})
    with LocalController() as controller, result_folder(tmp_path, "test") as folder:
        run_scenario(scenario, folder, controller, "")
    summary = pd.read_csv(tmp_path / "summary.csv", index_col="agent")
    blocks = pd.read_parquet(tmp_path / "blocks.parquet").query("phase == 'deployment'")
    assert set(summary.index) == {*KINDS, "genie"}
    assert (summary["residual_bler"] < summary["bler"]).any()
    for agent, own in blocks.groupby("agent"):
        efficiency = nr.mcs_table(1).spectral_efficiency[own["mcs"]]
        expected = {
            "blocks": len(own),
            "bler": 1 - own["ack"].mean(),
            "spectral_efficiency": np.mean(own["ack"] * efficiency),
            "ber": own["bit_errors"].mean() / 1024,
            "residual_bler": 1 - own["delivered"].mean(),
            "goodput": np.sum(own["delivered"] * efficiency) / own["transmissions"].sum(),
        }
        assert summary.loc[agent, list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)


def test_the_baseline_is_the_best_candidate_within_the_bler_ceiling():
    baseline = {"nack_steps_db": [0.5], "bler_targets": [0.01, 0.05, 0.3], "reports": ["cqi"]}
    scenario = small(phy="curves", baseline=baseline, deployment={"frames": 200, "ues": 4})
    summary = measured(catalog.only(scenario, ["table"])).summary.set_index("agent")
    assert summary.loc["olla-0.5db-0.3-cqi", "bler"] > 0.115
    assert summary.index[summary["role"] == "baseline"].tolist() == ["olla-0.5db-0.05-cqi"]
    efficiency = summary["spectral_efficiency"]
    gain = efficiency / efficiency["olla-0.5db-0.05-cqi"] - 1
    assert summary["gain"].to_dict() == pytest.approx(gain.to_dict())


def test_a_missing_file_stops_a_run_unless_its_case_is_optional():
    traced = {"name": "log", "set": {"channel": {"kind": "trace", "path": "absent.csv"}}}
    with pytest.raises(InputError, match=r"absent\.csv"):
        measured(small(cases=[{"name": "plain"}, traced]))
    results = measured(small(cases=[{"name": "plain"}, traced | {"optional": True}]))
    assert set(results.summary["case"]) == {"plain"}
    assert "log was left out" in results.left_out[0]
