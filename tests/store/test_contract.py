"""What every store promises, on each real one."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from linkadapt.store import open_store, redis, sqlite
from linkadapt.store.base import ABSENT, Change, Refusal, Snapshot

SHARED = ["sqlite", "redis", "cluster"]
shared_only = pytest.mark.parametrize("connect", SHARED, indirect=True)


@pytest.fixture(params=["memory", *SHARED])
def connect(request, tmp_path):
    """Opens one more writer on the same data."""
    url, path, opened = None, None, []
    if request.param == "sqlite":
        path = tmp_path / "new folder" / "agents.db"
    elif request.param == "redis":
        url = request.getfixturevalue("redis_url")
    elif request.param == "cluster":
        url = request.getfixturevalue("nodes")[0].url

    def connect(**options):
        opened.append(open_store(url, path, durable=False, **options))
        return opened[-1]

    yield connect
    for store in opened:
        store.close()


def set_lease_ms(monkeypatch, lease_ms):
    for module in (redis, sqlite):
        monkeypatch.setattr(module, "LEASE_MS", lease_ms)


def commit(store, *arguments, **options):
    (result,) = store.commit([Change(*arguments, **options)])
    return result


def whole(store, agent):
    return store.read({agent: None})[agent]


def test_a_read_gives_the_named_values_and_the_version_of_each_agent(connect):
    store = connect()
    store.ping()
    names = [f"cell-{i}" for i in range(20)]
    versions = store.commit([Change(n, ABSENT, {b"a": n.encode(), b"b": b""}) for n in names])
    read = store.read({**{name: [b"a", b"none"] for name in names}, "other": [b"a"]})
    assert read.pop("other") == Snapshot(ABSENT, {})
    assert list(read.values()) == [
        (v, {b"a": n.encode()}) for n, v in zip(names, versions, strict=True)
    ]
    assert store.read({"cell-0": []})["cell-0"] == (versions[0], {})
    assert store.agents() == sorted(names)
    assert (store.read({}), store.commit([])) == ({}, [])


def test_a_stale_change_is_refused_whole_and_the_others_are_applied(connect):
    store = connect()
    a, b = store.commit([Change(name, ABSENT, {b"k": b"1"}) for name in "ab"])
    newer = commit(store, "a", a, {b"k": b"2"})
    results = store.commit([Change("a", a, {b"x": b"3"}, [b"k"]), Change("b", b, {b"k": b"3"})])
    assert results[0] is Refusal.STALE
    assert whole(store, "a") == (newer, {b"k": b"2"})
    assert whole(store, "b") == (results[1], {b"k": b"3"})


def test_a_check_keeps_the_version_and_creates_nothing(connect):
    store = connect()
    version = commit(store, "a", ABSENT, {b"k": b"1"})
    assert commit(store, "a", version) == version
    assert commit(store, "a", ABSENT) is Refusal.STALE
    assert commit(store, "b", ABSENT) == ABSENT
    assert commit(store, "b", version, {b"k": b"1"}) is Refusal.STALE
    assert store.agents() == ["a"]


def test_a_version_does_not_return_when_an_agent_is_made_again(connect):
    store = connect()
    first = commit(store, "a", ABSENT, {b"k": b"1"})
    assert commit(store, "a", first, clear=True) == ABSENT
    assert store.agents() == []
    assert commit(store, "a", ABSENT, {b"k": b"1"}) != first


def test_a_large_change_is_read_scanned_and_deleted(connect):
    store = connect()
    ues = {b"u*[%d" % i: bytes([i % 256]) * 9 for i in range(9000)}
    version = commit(store, "a", ABSENT, {b"t": b"1", b"u1": b"2", b"v": b"3", **ues})
    assert store.read({"a": list(ues)})["a"].values == ues
    cursor, seen = store.scan("a", b"u*[")
    assert len(seen) < len(ues)
    while cursor:
        cursor, page = store.scan("a", b"u*[", cursor)
        seen |= page
    assert seen == ues
    commit(store, "a", version, delete=list(ues))
    assert whole(store, "a").values == {b"t": b"1", b"u1": b"2", b"v": b"3"}
    assert store.scan("none", b"") == (b"", {})


def test_agents_past_the_cap_are_refused_until_one_is_deleted(connect):
    store = connect(max_agents=2)
    a, b, c = store.commit([Change(name, ABSENT, {b"k": b"1"}) for name in "abc"])
    assert c is Refusal.FULL
    assert isinstance(commit(store, "b", b, {b"k": b"2"}), bytes)
    commit(store, "a", a, clear=True)
    commit(store, "c", ABSENT, {b"k": b"1"})
    assert store.agents() == ["b", "c"]


KEYS = st.binary(max_size=2).map(lambda tail: b"k" + tail)
VALUES = st.dictionaries(KEYS, st.none() | st.binary(max_size=8), max_size=4)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(changes=st.lists(st.tuples(VALUES, st.booleans()), max_size=8))
def test_any_changes_leave_what_a_dictionary_would_hold(connect, changes):
    store, model = connect(), {}
    version = commit(store, "a", whole(store, "a").version, clear=True)
    for values, clear in changes:
        put = {key: value for key, value in values.items() if value is not None}
        version = commit(store, "a", version, put, list(values.keys() - put), clear)
        model = {k: v for k, v in (values if clear else model | values).items() if v is not None}
        assert whole(store, "a") == (version, model)


@shared_only
def test_writers_that_met_a_conflict_are_served_in_order(connect, monkeypatch):
    set_lease_ms(monkeypatch, 600_000)
    fast, slow, slower = connect(), connect(), connect()
    version = commit(fast, "a", ABSENT, {b"k": b"0"})
    assert commit(slow, "a", b"old", {b"k": b"1"}) is Refusal.STALE
    assert commit(slower, "a", b"old", {b"k": b"2"}) is Refusal.BUSY
    assert commit(fast, "a", version) == version
    assert commit(fast, "a", version, {b"k": b"3"}) is Refusal.BUSY
    assert whole(fast, "a") == (version, {b"k": b"0"})
    version = commit(slow, "a", version, {b"k": b"1"})
    assert commit(fast, "a", version, {b"k": b"3"}) is Refusal.BUSY
    assert commit(slower, "a", version) == version
    assert isinstance(commit(fast, "a", version, {b"k": b"3"}), bytes)


@shared_only
def test_a_dead_writer_loses_its_lease(connect, monkeypatch):
    set_lease_ms(monkeypatch, 20)
    alive, dead = connect(), connect()
    version = commit(alive, "a", ABSENT, {b"k": b"0"})
    assert commit(dead, "a", b"old", {b"k": b"1"}) is Refusal.STALE
    time.sleep(0.03)
    assert isinstance(commit(alive, "a", version, {b"k": b"2"}), bytes)


@shared_only
def test_racing_writers_lose_no_update(connect):
    def count(store):
        for _ in range(40):
            while True:
                version, values = whole(store, "a")
                total = b"%d" % (int(values.get(b"n", 0)) + 1)
                if isinstance(commit(store, "a", version, {b"n": total}), bytes):
                    break
                time.sleep(0.001)

    with ThreadPoolExecutor() as pool:
        list(pool.map(count, [connect() for _ in range(4)]))
    assert whole(connect(), "a").values == {b"n": b"160"}
