import httpx
import pytest

from tests.support import service, wait_for

TINY = {
    "name": "tiny",
    "phy": "curves",
    "channel": {"kind": "beams"},
    "learning": {"frames": 10, "ues": 2},
    "deployment": {"frames": 4, "ues": 3},
    "agents": [
        {"name": "q", "policy": {"kind": "qlearning"}},
        {"name": "olla", "policy": {"kind": "olla"}},
    ],
}
# Hours long, so it is still running whenever a test looks.
ENDLESS = TINY | {"name": "endless", "learning": {"frames": 3_000_000, "ues": 2}}


class Emulator(httpx.Client):
    tiny, endless = TINY, ENDLESS

    def __init__(self, url, **options):
        super().__init__(base_url=url, trust_env=False, timeout=60, **options)
        self.url = url

    def start(self, scenario, **fields):
        reply = self.post("/runs", json={"scenario": scenario, **fields})
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def run(self, run_id):
        return self.get(f"/runs/{run_id}").json()

    def ended(self, run_id):
        def finished():
            run = self.run(run_id)
            return run["state"] not in ("queued", "running") and run

        return wait_for(finished, "the run's end")

    def under_way(self, run_id):
        return wait_for(lambda: self.run(run_id)["progress"] > 0, "progress")


@pytest.fixture(scope="session")
def connect():
    return Emulator


@pytest.fixture(scope="session")
def emulator(controller_url):
    with (
        service("emulator", "--controller", controller_url) as process,
        Emulator(process.url) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def done(emulator):
    """A finished run, which tests must not delete."""
    run = emulator.ended(emulator.start(TINY, seed=7))
    assert run["state"] == "done", run["error"]
    return run
