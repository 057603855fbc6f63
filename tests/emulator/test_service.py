import json
import signal
import subprocess
from datetime import UTC, datetime

import httpx
import tomlkit
from fastapi.testclient import TestClient

from linkadapt.emulator.admission import admit
from linkadapt.emulator.app import bare_app, create_app
from linkadapt.emulator.models import Run, RunRequest
from linkadapt.emulator.runs import Runs
from linkadapt.emulator.shelf import Shelf
from tests.support import ROOT, free_port, linkadapt, service

TOKEN = "a-secret-for-this-test"


def test_the_published_spec_is_up_to_date():
    published = json.loads((ROOT / "openapi" / "emulator.json").read_text())
    assert published == bare_app().openapi(), "run make openapi"


def test_each_example_of_a_new_run_is_accepted():
    body = bare_app().openapi()["paths"]["/runs"]["post"]["requestBody"]
    examples = body["content"]["application/json"]["examples"].values()
    names = [admit(RunRequest(**example["value"])).name for example in examples]
    assert names == ["small", "quick", "quick", "tune"]


def test_finished_runs_survive_a_kill_and_no_process_does(connect, controller_url, tmp_path):
    (tmp_path / "first.toml").write_text(tomlkit.dumps(connect.tiny))
    env = {"LINKADAPT_DATA_DIR": tmp_path, "LINKADAPT_TOKEN": TOKEN}
    headers = {"Authorization": f"Bearer {TOKEN}"}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with (
        service("emulator", "--start", tmp_path / "first.toml", env=env, **output) as process,
        connect(process.url, headers=headers) as emulator,
    ):
        assert httpx.get(f"{process.url}/runs", trust_env=False).status_code == 401
        done = emulator.ended("latest")
        live = emulator.get(f"/runs/{done['id']}/live").json()
        emulator.under_way(cut_short := emulator.start(emulator.endless))
        process.kill()
        # The run's process and the private controller share the pipe, so it ends only with them.
        log, _ = process.communicate(timeout=60)
    assert f"Running tiny. Watch it at {process.url}/" in log
    assert TOKEN not in log
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.rglob("*.*"))

    with (
        service("emulator", "--controller", controller_url, env=env, **output) as process,
        connect(process.url, headers=headers) as emulator,
    ):
        assert done["state"] == "done"
        assert emulator.run(done["id"]) == done
        assert emulator.get(f"/runs/{done['id']}/live").json() == live
        assert emulator.run(cut_short)["state"] == "failed"
        assert emulator.delete(f"/runs/{cut_short}").status_code == 204
        assert not (tmp_path / "runs" / cut_short).exists()
        stopped = emulator.start(emulator.endless)
        process.send_signal(signal.SIGINT)
        log, _ = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in log) == (0, False)
    states = {run.id: run.state for run in Shelf(tmp_path / "runs").load()}
    assert states == {done["id"]: "done", stopped: "cancelled"}


def test_a_damaged_or_newer_run_is_left_alone(tmp_path):
    shelf = Shelf(tmp_path)
    for name in ("good", "damaged", "newer"):
        shelf.save(Run(id=name, kind="link", name="a", seed=1, created=datetime.now(UTC)))
    (tmp_path / "damaged" / "run.json").write_text("{")
    newer = tmp_path / "newer" / "run.json"
    newer.write_text(text := newer.read_text().replace('"format":1', '"format":2'))
    assert [run.id for run in shelf.load()] == ["good"]
    assert newer.read_text() == text


def test_a_run_is_kept_while_its_agents_cannot_be_deleted(tmp_path):
    shelf = Shelf(tmp_path)
    shelf.save(Run(id="a", kind="link", name="a", seed=1, created=datetime.now(UTC), state="done"))
    app = create_app(Runs(shelf, f"http://127.0.0.1:{free_port()}", None))
    with TestClient(app, base_url="http://localhost") as emulator:
        assert emulator.get("/readyz").status_code == 503
        assert emulator.delete("/runs/a").status_code == 503
        assert emulator.get("/runs/a").json()["state"] == "done"
    assert len(shelf.load()) == 1


def test_an_unreachable_controller_is_one_message(tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    env = {"LINKADAPT_DATA_DIR": tmp_path}
    ended = linkadapt("emulator", "--port", 0, "--controller", url, env=env)
    assert ended.returncode == 1
    assert ended.stderr.startswith(f"Error: Cannot reach the controller at {url}")
    assert len(ended.stderr.splitlines()) == 1
