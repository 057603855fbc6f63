import json
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from tests.support import COMMAND, environment, free_port, linkadapt, running

TINY = ("quick", "--set", "learning.frames=1", "--set", "deployment.frames=1")


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    out = tmp_path_factory.mktemp("quick")
    done = linkadapt("run", "quick", "--out", out)
    assert done.returncode == 0, done.stderr
    assert f"Report: {out / 'report.html'}" in done.stdout
    return out


def test_quick_gives_the_rows_of_the_paper_in_their_known_order(quick):
    summary = pd.read_csv(quick / "summary.csv", index_col="agent")
    efficiency = summary["spectral_efficiency"]
    assert len(summary) == 17
    assert efficiency["table"] == pytest.approx(efficiency["genie"], rel=0.02)
    assert efficiency["olla-printed-1"] < 0.6 * efficiency["olla-1"]
    assert 0 < summary.loc["ql-se-30", "ber"] < summary.loc["ql-se-30", "bler"]


def test_q_learning_visibly_learns_in_quick(quick):
    curves = pd.read_csv(quick / "learning.csv").query("phase == 'learning'")
    share = curves.pivot(index="time_s", columns="agent", values="spectral_efficiency")
    share = share.div(share["genie"], axis=0).filter(like="ql-")
    assert (share.tail(20).mean() > share.head(20).mean() + 0.15).all()


def test_earlier_results_are_never_overwritten(quick):
    before = (quick / "summary.csv").read_bytes()
    done = linkadapt("run", *TINY, "--out", quick)
    assert (done.returncode, (quick / "summary.csv").read_bytes()) == (1, before)
    assert "already holds" in done.stderr


def test_a_result_folder_runs_again_to_the_same_results(tmp_path):
    assert linkadapt("run", *TINY, "--seed", 5, cwd=tmp_path).returncode == 0
    (first,) = (tmp_path / "results").iterdir()
    assert linkadapt("run", first, "--out", tmp_path / "again").returncode == 0
    assert (first / "ues.csv").read_bytes() == (tmp_path / "again/ues.csv").read_bytes()
    assert json.loads((first / "record.json").read_text())["seed"] == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["quik"], "built-in scenarios are"),
        (["quick", "--set", "agents.table.policy.kind=tabel"], "Agent table: policy.kind"),
        (["quick", "--controller", f"http://127.0.0.1:{free_port()}"], "127.0.0.1"),
    ],
    ids=["scenario", "policy", "controller"],
)
def test_bad_input_gets_one_message_and_leaves_no_folder(arguments, cause, tmp_path):
    done = linkadapt("run", *arguments, "--out", tmp_path / "out")
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert cause in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process(stop, tmp_path):
    command = [*COMMAND, "run", "quick", "--out", tmp_path]
    with running(command, env=environment(), stderr=subprocess.PIPE, text=True) as run:
        assert "learning" in run.stderr.readline()
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        assert "Traceback" not in run.stderr.read()  # ends when the children close it too
        assert run.wait() != 0
    _, left = psutil.wait_procs(children, timeout=5)
    assert children
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)


def test_help_imports_nothing_heavy():
    script = "import sys, linkadapt.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "numba", "fastapi", "pydantic", "httpx"} & set(loaded)
