import json
from pathlib import Path

import numpy as np
import pytest

from linkadapt.errors import InputError
from linkadapt.report.csv import read_csv
from linkadapt.sim.network_layout import Layout
from linkadapt.study.results import result_folder
from linkadapt.study.tune import measure, run_tune
from linkadapt.study.tune_problem import Problem
from linkadapt.study.tune_settings import load_tune
from tests.support import linkadapt

SMALL = {
    "runs": 2,
    "training.epochs": 40,
    "search.azimuth_step_deg": 20,
    "search.tilt_step_deg": 6,
    "search.horizontal_width_step_deg": 30,
    "search.vertical_width_step_deg": 10,
}
METHODS = ["dynamic-q", "q-learning", "sarsa", "monte-carlo", "random", "optimum", "default"]


def run(out, **changes):
    with result_folder(out, "tune") as folder:
        return run_tune(load_tune(None, SMALL | changes), folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A user's own sites and UEs, through the command."""
    home = tmp_path_factory.mktemp("tune")
    (home / "sites.csv").write_text("site,x_m,y_m\n<b>=Mill</b>,0,0\nB,170,100\nC,170,-100\n")
    points_m = np.random.default_rng(0).uniform([30, -50], [130, 70], (200, 2))
    np.savetxt(home / "ues.csv", points_m, "%.1f", ",", header="x_m,y_m", comments="")
    (home / "town.toml").write_text(
        '[network]\nsites_file = "sites.csv"\nues_file = "ues.csv"\n[region]\nx_m = 80\ny_m = 10\n'
    )
    sets = [f"--set={key}={value}" for key, value in SMALL.items()]
    done = linkadapt("tune", home / "town.toml", "--out", home / "out", "--seed", 5, *sets)
    assert done.returncode == 0, done.stderr
    assert "On seed 5, dynamic Q set cell 0" in done.stdout
    return home / "out"


def test_dynamic_q_ends_near_the_optimum_of_the_full_grid_on_unseen_seeds():
    runs = measure(Problem(load_tune(None, {"runs": 2, "seed": 2001})))["runs"]
    by_method = runs.groupby("method")
    assert by_method.gap_db.max()["dynamic-q"] <= 0.5 < by_method.gap_db.min()["default"]
    needed = by_method.evaluations_to_near.mean()
    assert needed["dynamic-q"] <= needed["q-learning"] / 2


def test_the_summary_holds_every_method_with_the_optimum_on_top(folder):
    summary = read_csv(folder / "summary.csv").set_index("method")
    assert list(summary.index) == METHODS
    assert summary.mean_sinr_db["optimum"] == summary.mean_sinr_db.max()
    assert summary.evaluations["random"] == min(summary.evaluations["dynamic-q"], 7 * 4 * 4 * 3)
    runs = read_csv(folder / "runs.csv").query("seed == 5").set_index("method")
    expectation = runs.iteration_expectation
    assert runs.computational_efficiency["sarsa"] == pytest.approx(
        expectation["monte-carlo"] / expectation["sarsa"]
    )


def test_the_saved_settings_give_the_reported_sinr_inside_and_outside(folder):
    scenario = load_tune(folder, {"network.antennas_file": str(folder / "antennas.csv")})
    layout = Layout(scenario.network, Path(scenario.data_dir))
    network = layout.network(np.random.default_rng(0))
    sinr_db = network.sinr_db(network.links(layout.ues_m).received_mw(layout.antennas))
    inside = np.hypot(*(layout.ues_m - [80, 10]).T) <= 40
    row = read_csv(folder / "runs.csv").query("method == 'dynamic-q'").iloc[0]
    assert row.mean_sinr_db == pytest.approx(sinr_db[inside].mean())
    assert row.share_above_0_db == pytest.approx((sinr_db[inside] > 0).mean())
    assert row.outside_mean_sinr_db == pytest.approx(sinr_db[~inside].mean())
    assert json.loads((folder / "record.json").read_text())["ues"] == inside.sum()


def test_a_result_folder_runs_again_to_the_same_figures(folder):
    again = measure(Problem(load_tune(folder)))["summary"]
    assert again.mean_sinr_db.tolist() == read_csv(folder / "summary.csv").mean_sinr_db.tolist()


def test_the_report_draws_its_figures_offline(folder, page):
    faults = []
    page.on("pageerror", faults.append)
    page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))
    page.goto((folder / "report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    assert not faults
    assert page.locator("figure .js-plotly-plot").count() == 8
    text = page.inner_text("main")
    ours_db = read_csv(folder / "summary.csv").mean_sinr_db[0]
    for expected in (f"{ours_db:.2f} dB", "6.32", "74%", "reconstruction", "Lose over 1 dB"):
        assert expected in text
    names = page.evaluate("document.querySelector('#figure-sinr-after .plot').data[2].text")
    assert names[0] == "cell 0, site &lt;b&gt;=Mill&lt;/b&gt;"


def test_settings_that_tuning_cannot_better_are_kept(tmp_path):
    _, notes = run(tmp_path, **{"runs": 1, "search.azimuth_deg": -60, "search.tilt_deg": 15})
    assert "nothing better for cell 0" in notes[0]
    assert (read_csv(tmp_path / "antennas.csv").azimuth_deg == 0).all()


def test_a_file_of_the_users_is_never_overwritten(tmp_path):
    (tmp_path / "antennas.csv").write_text("mine")
    with pytest.raises(InputError, match=r"already holds antennas\.csv"):
        run(tmp_path)
    assert (tmp_path / "antennas.csv").read_text() == "mine"


def test_without_a_centre_the_region_is_every_ue_of_the_file(folder):
    problem = Problem(load_tune(None, {"network.ues_file": str(folder.parent / "ues.csv")}))
    assert problem.ues == 200


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"region.radius_m": 0}, "the region is empty"),
        ({"region.ues": 0}, "the region is empty"),
        ({"network.ues_file": "ues.csv", "region.x_m": -200, "region.y_m": 0}, "region is empty"),
        ({"region.x_m": 5}, "give the centre as x_m and y_m"),
        ({"region.x_m": 5e5, "region.y_m": 0}, "far outside the network"),
        ({"region.latitude_deg": 60, "region.longitude_deg": 25}, "placed in metres"),
        ({"network.sites_file": "sites.csv"}, "say where the region is"),
        ({"network.sites_file": "missing.csv"}, r"missing\.csv"),
        ({"search.tilt_deg": [16, 20]}, "search.tilt_deg.* no legal setting.* -3 to 15"),
        ({"search.vertical_width_deg": [0, 6]}, "no legal setting.* 7.9 to 30"),
        ({"search.tilt_deg": [9, 3]}, "lowest, highest"),
        ({"search.tilt_step_deg": 0.1}, "the limit is 500,000"),
        ({"network.array_rows": 4}, "vertical_width_deg is 10, but this 4x8 array allows 15.9"),
        ({"network.array_rows": 1}, "no vertical_width_deg is legal"),
        ({"cells": [57]}, "no cell 57"),
        ({"cells": "all", "region.ues": 100_000}, "over the limit"),
        ({"region.radius": 5}, "Did you mean region.radius_m"),
    ],
)
def test_a_bad_scenario_is_refused_before_any_work(folder, changes, message):
    with pytest.raises(InputError, match=message):
        Problem(load_tune(None, {"data_dir": str(folder.parent), **changes}))


def test_the_command_refuses_in_one_line_and_leaves_nothing(tmp_path):
    done = linkadapt("tune", "--out", tmp_path / "out", "--set", "search.tilt_deg=[16, 20]")
    assert (done.returncode, done.stderr.strip().count("\n")) == (1, 0)
    assert "no legal setting" in done.stderr
    assert not (tmp_path / "out").exists()
