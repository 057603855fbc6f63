import signal
import traceback

import pytest
from redis.crc import key_slot

from linkadapt.errors import UserError
from linkadapt.store import open_store
from linkadapt.store.base import ABSENT, Change, NewerFormat, StoreUnavailable
from tests.store.cluster import ask
from tests.support import free_port, redis_server, wait_for

KEY = "linkadapt:agent:{a}"


@pytest.fixture
def server(tmp_path):
    with redis_server(tmp_path) as server:
        yield server


def write(store, version, value):
    return store.commit([Change("a", version, {b"k": value})])[0]


def test_a_flushed_script_cache_is_not_noticed(server):
    store = open_store(server.url)
    version = write(store, ABSENT, b"1")
    ask(server, "SCRIPT", "FLUSH")
    version = write(store, version, b"2")
    assert store.read({"a": None})["a"] == (version, {b"k": b"2"})


def test_at_the_memory_limit_a_change_is_whole_or_absent_and_deleting_works(server):
    store = open_store(server.url)
    version = write(store, ABSENT, b"1")
    ask(server, "CONFIG", "SET", "maxmemory", 1)
    for clear in (False, True):
        with pytest.raises(StoreUnavailable, match="maxmemory"):
            store.commit([Change("a", version, {b"new": b"2"}, [b"k"], clear)])
    with pytest.raises(StoreUnavailable, match="maxmemory"):
        store.ping()
    assert store.read({"a": None})["a"] == (version, {b"k": b"1"})
    assert store.commit([Change("a", version, clear=True)]) == [ABSENT]


def test_a_change_that_crosses_the_memory_limit_is_not_cut_short(server):
    store = open_store(server.url)
    ask(server, "CONFIG", "SET", "maxmemory", "8mb")
    version, rounds = ABSENT, 0
    while rounds < 100:
        values = {b"%d %d" % (rounds, i): bytes(100) for i in range(5000)}
        try:
            (version,) = store.commit([Change("a", version, values)])
        except StoreUnavailable:
            break
        rounds += 1
    assert 0 < rounds < 100
    assert len(store.read({"a": None})["a"].values) == rounds * 5000


def test_a_commit_that_timed_out_is_not_sent_again(server):
    store = open_store(server.url + "?socket_timeout=0.5")
    version = write(store, ABSENT, b"1")
    ask(server, "CONFIG", "RESETSTAT")
    server.send_signal(signal.SIGSTOP)
    with pytest.raises(StoreUnavailable, match="Timeout"):
        write(store, version, b"2")
    with pytest.raises(StoreUnavailable, match="does not answer"):
        store.ping()
    server.send_signal(signal.SIGCONT)
    wait_for(lambda: ask(server, "HGET", KEY, "k") == "2", "the late commit")
    assert "cmdstat_evalsha:calls=1," in ask(server, "INFO", "commandstats")


def test_a_connection_that_redis_closed_while_idle_costs_no_error(server):
    store = open_store(server.url)
    version = write(store, ABSENT, b"1")
    ask(server, "CONFIG", "SET", "timeout", 1)
    wait_for(lambda: "connected_clients:1\r" in ask(server, "INFO"), "Redis to hang up")
    assert isinstance(write(store, version, b"2"), bytes)


def test_a_read_only_replica_is_not_ready(server):
    ask(server, "REPLICAOF", "127.0.0.1", free_port())
    with pytest.raises(StoreUnavailable, match="replica"):
        open_store(server.url).ping()


def test_a_newer_format_is_neither_read_nor_overwritten(server):
    store = open_store(server.url)
    version = write(store, ABSENT, b"1")
    ask(server, "HSET", KEY, "!format", 99)
    for call in (
        lambda: store.read({"a": [b"k"]}),
        lambda: store.scan("a", b""),
        lambda: write(store, version, b"2"),
        lambda: store.commit([Change("a", version, clear=True)]),
    ):
        with pytest.raises(NewerFormat, match="format 99"):
            call()
    assert ask(server, "HGET", KEY, "k") == "1"


def test_the_password_works_and_is_never_shown(tmp_path):
    with redis_server(tmp_path, "--requirepass", "right/one") as server:
        open_store(f"redis://:right%2Fone@127.0.0.1:{server.port}/3").ping()
        secret = "hunter2"
        for url in (
            f"redis://:{secret}@127.0.0.1:{server.port}",
            f"redis://:{secret}@127.0.0.1:{free_port()}",
            f"redis://127.0.0.1:{server.port}?password={secret}",
            f"redis://:{secret}/x@127.0.0.1",
            f"redis://:{secret}@127.0.0.1?colour=red",
            f":{secret}@127.0.0.1",
        ):
            with pytest.raises(UserError) as caught:
                open_store(url).ping()
            assert secret not in "".join(traceback.format_exception(caught.value))


def test_a_cluster_spreads_agents_over_its_nodes(nodes):
    open_store(nodes[1].url).commit([Change(f"c{i}", ABSENT, {b"k": b"1"}) for i in range(30)])
    sizes = [ask(node, "DBSIZE") for node in nodes]
    assert sum(sizes) == 30
    assert min(sizes) > 0


def test_an_agent_is_followed_while_its_slot_moves(nodes):
    store = open_store(nodes[0].url)
    version = write(store, ABSENT, b"1")
    source, target = sorted(nodes, key=lambda node: -ask(node, "DBSIZE"))[:2]
    slot = key_slot(KEY.encode())
    ask(target, "SCRIPT", "FLUSH")
    ask(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", source.name)
    ask(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", target.name)
    ask(source, "MIGRATE", "127.0.0.1", target.port, KEY, 0, 20_000)
    version = write(store, version, b"asked")
    for node in (target, source):
        ask(node, "CLUSTER", "SETSLOT", slot, "NODE", target.name)
    version = write(store, version, b"moved")
    assert store.read({"a": None})["a"] == (version, {b"k": b"moved"})
    assert ask(target, "HGET", KEY, "k") == "moved"
