"""What each store format left on disk still opens whole.

After raising FORMAT, add its folder with `python -m tests.durability.test_stored_formats`.
"""

import json
import shutil
from pathlib import Path

import pytest

from linkadapt.local import LocalController
from linkadapt.store import open_store
from linkadapt.store.base import FORMAT
from tests.durability.ledger import decide, make_agent, statuses, updates
from tests.store.cluster import ask
from tests.support import redis_server

STORED = Path(__file__).with_name("stored")
KINDS = ("olla", "thompson", "tracking-q")


def fill(controller):
    """An agent of each learning policy, with three updates and two open decisions."""
    make_agent(controller, "q")
    for kind in KINDS:
        controller.put_agent(kind, {"policy": {"kind": kind}})
    still_open = []
    for agent in ("q", *KINDS):
        controller.patch_agent(agent, ue_idle_s=1e9)
        rows = decide(controller, agent, range(5))
        statuses(controller, rows[:3])
        still_open += rows[3:]
    exports = {agent: controller.export_agent(agent) for agent in ("q", *KINDS)}
    return {"exports": exports, "open": still_open}


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request, tmp_path):
    return shutil.copytree(STORED / f"format-{request.param}", tmp_path / "copy")


def assert_whole(store, contents):
    contents = json.loads(contents.read_text())
    with LocalController(store=store) as controller, LocalController() as other:
        for agent, export in contents["exports"].items():
            other.import_agent(agent, export)
            assert controller.export_agent(agent) == other.export_agent(agent)
            assert other.get_agent(agent)["ues"] == 5
        assert updates(other, "q") == 3
        assert statuses(controller, contents["open"]) == ["applied"] * 2 * len(contents["exports"])
        assert updates(controller, "q") == 5


def test_a_sqlite_file_and_its_exports_open_whole(folder):
    assert_whole(open_store(path=folder / "agents.sqlite3"), folder / "sqlite.json")


def test_a_redis_dump_and_its_exports_open_whole(folder):
    with redis_server(folder) as redis:
        assert_whole(open_store(redis.url), folder / "redis.json")


if __name__ == "__main__":
    new = STORED / f"format-{FORMAT}"
    new.mkdir(parents=True)
    with LocalController(new / "agents.sqlite3") as local:
        (new / "sqlite.json").write_text(json.dumps(fill(local)) + "\n")
    (new / "agents.sqlite3-lock").unlink()
    with redis_server(new) as server, LocalController(store=open_store(server.url)) as local:
        (new / "redis.json").write_text(json.dumps(fill(local)) + "\n")
        ask(server, "SAVE")
