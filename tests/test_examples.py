import runpy
import sys
from importlib.util import find_spec

from linkadapt.report.csv import read_csv
from tests.support import ROOT, linkadapt, need

EXAMPLES = ROOT / "examples"


def test_the_example_policy_passes_the_check():
    checked = linkadapt("check", EXAMPLES / "my_policy.py", "--param", "first_step_db=1")
    assert "settling-olla keeps the contract" in checked.stdout, checked.stderr


def test_the_example_policy_runs_beside_ours_and_holds_its_target(tmp_path):
    options = ["--only", "walking", "--only", "table", "--set", "baseline.nack_steps_db=[1.0]"]
    options += ["--set", "deployment.frames=100", "--out", tmp_path]
    run = linkadapt("run", "field", "--policy", EXAMPLES / "my_policy.py", *options)
    assert run.returncode == 0, run.stderr
    bler = read_csv(tmp_path / "summary.csv").set_index("agent")["bler"]
    assert 0.08 < bler["settling-olla"] < 0.13 < bler["table"]


def test_the_agent_trained_in_gymnasium_beats_the_fixed_table():
    need(find_spec("gymnasium"), "needs the extra gym")
    summary = runpy.run_path(str(EXAMPLES / "train_in_gym.py"))["summary"].set_index("agent")
    carried = summary["spectral_efficiency"]
    assert carried["table"] < carried["bandit"] < carried["genie"]


def test_the_controller_learns_a_report_error_inside_a_sionna_link(monkeypatch):
    need(find_spec("sionna"), "needs the extra sionna")
    monkeypatch.setattr(sys, "argv", ["sionna_link.py", "12"])
    acks = runpy.run_path(str(EXAMPLES / "sionna_link.py"))["acks"]
    assert not all(acks[:4])
    assert sum(acks[4:]) >= 6
