import signal
import subprocess

import pandas as pd
import pytest

from linkadapt.errors import InputError, UserError
from linkadapt.local import LocalController
from linkadapt.report.csv import read_csv
from linkadapt.report.sweep import means
from linkadapt.sim import catalog
from linkadapt.study.runner import measure
from linkadapt.study.sweep import run_point, run_sweep
from linkadapt.study.sweep_plan import Sweep, parse_grid, points, recorded_sweep
from tests.support import COMMAND, environment, linkadapt, running, wait_for

SCENARIO = """
phy = "curves"
channel.kind = "fading"
deployment = { frames = 10, ues = 4 }
agents = [{ name = "olla", policy.kind = "olla" }, { name = "q", policy.kind = "qlearning" }]
"""
STEP = "agents.olla.policy.nack_step_db"
VARY = {"channel.doppler_hz": [5, 100], STEP: [0.1, 1.0]}


@pytest.fixture(scope="module")
def scenario_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenario") / "small.toml"
    path.write_text(SCENARIO)
    return path


@pytest.fixture(scope="module")
def sweep(scenario_file):
    return Sweep(scenario=catalog.load(str(scenario_file)), seeds=[1, 2], vary=VARY)


@pytest.fixture(scope="module")
def done(sweep, tmp_path_factory):
    return run_sweep(sweep, tmp_path_factory.mktemp("sweep"), jobs=2)


def test_each_line_of_the_csv_is_what_a_single_run_gives(sweep, done):
    table = read_csv(done.folder / "summary.csv")
    assert list(table.columns[:5]) == [*VARY, "seed", "case", "agent"]
    assert len(table) == 2 * 2 * 2 * 3
    point = {"channel.doppler_hz": 100, STEP: 0.1, "seed": 2}
    with LocalController() as controller:
        single = measure(catalog.with_overrides(sweep.scenario, point), controller).summary
    rows = table[(table[list(point)] == pd.Series(point)).all(axis=1)]
    assert rows["spectral_efficiency"].tolist() == single["spectral_efficiency"].tolist()


def test_the_plotted_interval_is_students_over_the_seeds(done):
    first, second = done.summary["spectral_efficiency"][[0, 3]]
    plotted = read_csv(done.folder / "figures" / "spectral_efficiency-1.csv").iloc[0]
    assert first != second
    assert plotted["spectral_efficiency"] == pytest.approx((first + second) / 2)
    assert plotted["spectral_efficiency_ci"] == pytest.approx(
        12.706 * abs(first - second) / 2, rel=1e-4
    )


def test_one_seed_takes_its_interval_from_the_ues(done):
    one = done.summary[done.summary["seed"] == 1]
    assert means(one, list(VARY))["bler_ci"].tolist() == one["bler_ci"].tolist()


def test_the_record_holds_the_whole_sweep(sweep, done):
    assert [p.key for p in points(recorded_sweep(done.folder))] == [p.key for p in points(sweep)]


def test_a_dask_cluster_gives_the_same_bytes(sweep, done, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        result = run_sweep(sweep, tmp_path, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == result.ran == 8
    assert (tmp_path / "summary.csv").read_bytes() == (done.folder / "summary.csv").read_bytes()


def test_a_killed_sweep_resumes_without_redoing_work(scenario_file, tmp_path):
    arguments = ["sweep", scenario_file, "--vary", "deployment.frames=1,200", "--seeds", 2]
    arguments += ["--jobs", 1, "--out", tmp_path]
    with running([*COMMAND, *arguments], env=environment(), stderr=subprocess.PIPE) as process:
        wait_for(lambda: list(tmp_path.glob("points/*.json")), "the first run")
        process.send_signal(signal.SIGKILL)
        process.communicate(timeout=60)  # the pipe closes only when the worker has gone too
    kept = {file: file.stat().st_mtime_ns for file in tmp_path.glob("points/*.json")}
    resumed = linkadapt(*arguments)
    assert f"{4 - len(kept)} runs done, {len(kept)} reused" in resumed.stdout, resumed.stderr
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    assert read_csv(tmp_path / "summary.csv")["blocks"].tolist() == [40] * 6 + [8000] * 6


def test_a_finished_sweep_runs_nothing_again(sweep, done):
    again = run_sweep(sweep, done.folder)
    assert (again.ran, again.reused) == (0, 8)
    pd.testing.assert_frame_equal(again.summary, done.summary)


def test_other_settings_are_not_mixed_into_a_folder(sweep, done):
    other = catalog.with_overrides(sweep.scenario, {"link.bler_target": 0.01})
    with pytest.raises(InputError, match="8 runs that are not in this sweep"):
        run_sweep(sweep.model_copy(update={"scenario": other}), done.folder)


def test_an_edited_file_makes_a_point_another_one(sweep, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("time_ms,snr\n0,1\n9,2\n")
    traced = sweep.model_copy(update={"vary": {"channel": [{"kind": "trace", "path": str(log)}]}})
    before = points(traced)[0]
    log.write_text("time_ms,snr\n0,1\n9,3\n")
    assert points(traced)[0].key != before.key
    with pytest.raises(UserError, match="has changed since the sweep began"):
        run_point(before)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"reports.perod_ms": [5]}, r"Did you mean reports\.period_ms"),
        ({STEP: [1.0, -1.0]}, r"nack_step_db=-1\.0.*greater than 0"),
        ({"slot_ms": [1, 1.0]}, "same value twice"),
        ({"seed": [1, 2]}, "--seeds"),
        ({"slot_ms": list(range(1, 200)), "link.tb_bits": list(range(24, 200))}, "the limit is"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(sweep, tmp_path, vary, message):
    with pytest.raises(InputError, match=message):
        run_sweep(sweep.model_copy(update={"vary": vary}), tmp_path)
    assert not any(tmp_path.iterdir())


def test_values_are_toml_and_words_need_no_quotes():
    grid = parse_grid(["a=1,2.5", "b=se, bler", "c=[1,2],[3,4]"])
    assert grid == {"a": [1, 2.5], "b": ["se", "bler"], "c": [[1, 2], [3, 4]]}
