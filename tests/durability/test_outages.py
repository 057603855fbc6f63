"""While the store cannot work, calls get a 503 and change nothing; then the service recovers."""

import resource
import shutil
import signal
import sqlite3
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx
import pytest

from linkadapt.api import Problem
from linkadapt.client import Client
from tests.durability.ledger import decide, make_agent, statuses, updates
from tests.store.cluster import ask
from tests.support import free_port, linkadapt, need, redis_server, service, wait_for

SYNCED = ("--appendonly", "yes", "--appendfsync", "always")


@pytest.fixture(scope="module")
def _on_redis(tmp_path_factory):
    port = free_port()
    with ExitStack() as stack:
        with redis_server(tmp_path_factory.mktemp("first"), port=port) as redis:
            controller = stack.enter_context(service("controller", env={"REDIS_URL": redis.url}))
        yield controller, port


@pytest.fixture
def stack(_on_redis, tmp_path):
    """One controller outlives every test's Redis. Agent `a` has one update and two open rows."""
    controller, port = _on_redis
    with ExitStack() as exits:

        def start_redis(directory=tmp_path):
            stack.redis = exits.enter_context(redis_server(directory, *SYNCED, port=port))
            wait_for(lambda: ready(controller), "the controller to be ready")

        client = exits.enter_context(Client(controller.url, retries=0))
        stack = SimpleNamespace(controller=controller, client=client, start_redis=start_redis)
        start_redis()
        stack.rows = prepare(client)
        yield stack


def prepare(client):
    make_agent(client, "a")
    first, *rows = decide(client, "a", range(3))
    assert statuses(client, [first]) == ["applied"]
    return rows


def ready(controller):
    return httpx.get(f"{controller.url}/readyz", trust_env=False).is_success


def assert_unavailable(controller, rows, cause):
    with httpx.Client(base_url=controller.url, trust_env=False, timeout=60) as http:
        refused = http.post("/step", json={"feedback": rows})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert cause in refused.json()["detail"]
        assert http.get("/readyz").status_code == 503
        assert http.get("/healthz").status_code == 200
        assert http.get("/metrics").status_code == 200


def assert_recovered(client, rows):
    assert statuses(client, rows) == ["applied"] * 2
    assert updates(client, "a") == 3


def limit_files(process, size):
    """To the process, the disk is full once a file reaches this size."""
    need(hasattr(resource, "prlimit"), "needs Linux's prlimit")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_redis_goes_down_and_comes_back(stack):
    stack.redis.kill()
    stack.redis.wait()
    assert_unavailable(stack.controller, stack.rows, "Redis")
    stack.start_redis()
    assert_recovered(stack.client, stack.rows)


def test_redis_hangs_and_a_commit_that_landed_late_counts_once(stack):
    stack.redis.send_signal(signal.SIGSTOP)
    try:
        assert_unavailable(stack.controller, stack.rows, "Redis")
    finally:
        stack.redis.send_signal(signal.SIGCONT)
    wait_for(lambda: ready(stack.controller), "recovery")
    assert set(statuses(stack.client, stack.rows)) in ({"applied"}, {"duplicate"})
    assert updates(stack.client, "a") == 3


def test_redis_reaches_its_memory_limit(stack):
    ask(stack.redis, "CONFIG", "SET", "maxmemory", 1)
    assert_unavailable(stack.controller, stack.rows, "maxmemory")
    ask(stack.redis, "CONFIG", "SET", "maxmemory", 0)
    assert_recovered(stack.client, stack.rows)


def test_redis_fills_its_disk_halfway_through_a_commit(stack, tmp_path):
    (log,) = tmp_path.glob("appendonlydir/*.incr.aof")
    limit_files(stack.redis, log.stat().st_size + 100)
    assert_unavailable(stack.controller, stack.rows, "Redis")
    stack.redis.kill()
    stack.redis.wait()
    stack.start_redis()
    assert_recovered(stack.client, stack.rows)


def test_redis_forgets_its_scripts(stack):
    ask(stack.redis, "SCRIPT", "FLUSH")
    assert_recovered(stack.client, stack.rows)


def test_redis_is_restored_from_an_older_copy(stack, tmp_path, tmp_path_factory):
    backup = shutil.copytree(tmp_path, tmp_path_factory.mktemp("backup"), dirs_exist_ok=True)

    def restore():
        stack.redis.kill()
        stack.redis.wait()
        stack.start_redis(backup)

    assert_rolls_back(stack.client, stack.rows, restore)


def assert_rolls_back(client, rows, restore):
    later = decide(client, "a", range(3))
    assert statuses(client, rows + later) == ["applied"] * 5
    restore()
    # The cache still says "duplicate", and a reply that writes nothing must not trust it.
    assert_recovered(client, rows)
    anew = decide(client, "a", range(3))
    assert not {row["decision_id"] for row in anew} & {row["decision_id"] for row in later}
    assert statuses(client, later + anew) == ["unknown"] * 3 + ["applied"] * 3


def test_an_agent_in_a_newer_format_is_refused_and_left_alone(stack):
    key = "linkadapt:agent:{a}"
    ask(stack.redis, "HSET", key, "!format", 99)
    version = ask(stack.redis, "HGET", key, "!version")
    for call in (statuses, lambda c, _: c.delete_agent("a"), lambda c, _: make_agent(c, "a")):
        with pytest.raises(Problem, match="format 99"):
            call(stack.client, stack.rows)
    assert ask(stack.redis, "HGET", key, "!version") == version


def test_sqlite_fills_its_disk_and_is_restored_from_an_older_copy(tmp_path):
    env = {"LINKADAPT_DATA_DIR": tmp_path}
    with service("controller", env=env) as controller, Client(controller.url, retries=0) as client:
        rows = prepare(client)
        (log,) = tmp_path.rglob("*-wal")
        limit_files(controller, log.stat().st_size + 100)
        assert_unavailable(controller, rows, "SQLite")
        limit_files(controller, resource.RLIM_INFINITY)
        assert ready(controller)
        live = sqlite3.connect(str(log).removesuffix("-wal"))
        with closing(live), closing(sqlite3.connect(":memory:")) as backup:
            live.backup(backup)
            assert_rolls_back(client, rows, lambda: backup.backup(live))


def test_an_unreachable_redis_stops_the_start_and_no_sqlite_file_appears(tmp_path):
    port = free_port()
    env = {"REDIS_URL": f"redis://:hunter2@127.0.0.1:{port}", "LINKADAPT_DATA_DIR": tmp_path}
    result = linkadapt("controller", "--port", 0, env=env)
    assert result.returncode != 0
    assert f"Redis at 127.0.0.1:{port}" in result.stderr
    assert "hunter2" not in result.stderr + result.stdout
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())
