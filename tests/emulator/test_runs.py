import csv
import io

import httpx
import pytest

from linkadapt.emulator.runs import MAX_WAITING_RUNS


def agents_of(run_id, controller_url):
    agents = httpx.get(f"{controller_url}/agents", trust_env=False).json()["agents"]
    return {agent["name"]: agent for agent in agents if agent["name"].startswith(run_id)}


def test_a_run_teaches_agents_that_stay_in_the_controller(done, controller_url):
    agents = agents_of(done["id"], controller_url)
    assert set(agents) == {f"{done['id']}-q", f"{done['id']}-olla"}
    assert agents[f"{done['id']}-q"]["stats"]["decisions"] == (10 * 2 + 4 * 3) * 10
    assert (done["progress"], done["seed"], done["name"]) == (1, 7, "tiny")


def test_the_results_are_those_of_the_downloaded_summary(emulator, done):
    text = emulator.get(f"/runs/{done['id']}/files/summary.csv").text
    saved = {row["agent"]: float(row["bler"]) for row in csv.DictReader(io.StringIO(text))}
    assert {row["agent"]: row["bler"] for row in done["results"]} == pytest.approx(saved)
    assert list(saved) == ["q", "olla", "genie"]
    assert done["results"][0]["ber"] is None


def test_every_listed_file_downloads_and_no_other(emulator, done):
    files = f"/runs/{done['id']}/files/"
    assert {"report.html", "rerun.toml", "figures/cdf.csv"} <= set(done["files"])
    assert all(emulator.get(files + name).content for name in done["files"])
    assert emulator.get(files + "report.html").headers["content-type"].startswith("text/html")
    for name in ("..%2Frun.json", "figures/%2E%2E/%2E%2E/run.json", "figures", "", "%00"):
        assert emulator.get(files + name).status_code == 404


def test_a_finished_run_shows_the_table_that_the_controller_holds(emulator, done, controller_url):
    live = emulator.get(f"/runs/{done['id']}/live", params={"row": "q"}).json()
    table = httpx.get(f"{controller_url}/agents/{done['id']}-q/table", trust_env=False).json()
    assert live["table"]["q"] == table["q"]
    assert set(live["rows"]) == {"q", "olla", "genie"}
    assert live["samples"][-1]["progress"] == 1


def test_a_full_queue_refuses_and_cancel_and_delete_clear_it(emulator, controller_url):
    first, *waiting = (emulator.start(emulator.endless) for _ in range(MAX_WAITING_RUNS + 1))
    refusal = emulator.post("/runs", json={"scenario": "quick"})
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "1")
    emulator.under_way(first)
    assert {emulator.run(run_id)["state"] for run_id in waiting} == {"queued"}
    assert emulator.get(f"/runs/{first}/files/report.html").status_code == 404

    assert emulator.post(f"/runs/{waiting[0]}/cancel").json()["state"] == "cancelled"
    for run_id in waiting:
        assert emulator.delete(f"/runs/{run_id}").status_code == 204
    assert emulator.run(first)["state"] == "running"
    assert len(agents_of(first, controller_url)) == 2
    assert emulator.delete(f"/runs/{first}").status_code == 204
    assert agents_of(first, controller_url) == {}
    assert emulator.get(f"/runs/{first}").status_code == 404


def test_cancelling_a_finished_run_changes_nothing(emulator, done):
    assert emulator.post(f"/runs/{done['id']}/cancel").json()["state"] == "done"
    assert emulator.run(done["id"]) == done


def test_a_run_that_the_controller_refuses_fails_with_its_reason(emulator):
    agents = [{"name": "a", "policy": {"kind": "olla", "no_such_field": 1}}]
    run = emulator.ended(emulator.start(emulator.tiny | {"agents": agents}))
    assert (run["state"], run["results"], run["files"]) == ("failed", None, [])
    assert "no_such_field" in run["error"]


def test_tuning_is_a_run_too(emulator):
    coarse = {"azimuth_step_deg": 40, "tilt_step_deg": 6, "horizontal_width_step_deg": 30}
    scenario = {"extends": "tune", "training": {"epochs": 10}, "search": coarse}
    run = emulator.ended(emulator.start(scenario, set=["runs=2"]))
    assert (run["state"], run["kind"]) == ("done", "tune")
    sinr_db = {row["method"]: row["mean_sinr_db"] for row in run["results"]}
    assert sinr_db["optimum"] == max(sinr_db.values())
    assert {"report.html", "antennas.csv"} <= set(run["files"])
