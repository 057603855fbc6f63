import sqlite3
from contextlib import closing

import pytest

from linkadapt.store import open_store, sqlite_file
from linkadapt.store.base import ABSENT, Change, NewerFormat, StoreUnavailable


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agents.db"


def other_program(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def test_by_default_each_commit_is_synced_to_the_log(path):
    database = open_store(path=path)._db
    assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    assert database.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 99", "format 99"), ("CREATE TABLE notes (a)", "another program")],
)
def test_a_file_that_is_not_ours_to_write_is_left_untouched(path, statement, message):
    with other_program(path) as database:
        database.execute(statement)
    before = path.read_bytes()
    with pytest.raises(StoreUnavailable, match=message):
        open_store(path=path)
    assert path.read_bytes() == before


def test_a_file_upgraded_while_it_is_open_is_no_longer_written(path):
    store = open_store(path=path)
    with other_program(path) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(NewerFormat):
        store.commit([Change("a", ABSENT, {b"k": b"1"})])


def test_a_path_that_cannot_hold_a_store_is_named(path):
    path.write_text("my notes, which are not a database")
    for bad in (path, path / "below", path.parent):
        with pytest.raises(StoreUnavailable, match=bad.name):
            open_store(path=bad)
    assert path.read_text().startswith("my notes")


@pytest.mark.parametrize("suffix", ["", "-lock"])
def test_a_locked_file_is_unavailable_until_it_is_released(path, monkeypatch, suffix):
    monkeypatch.setattr(sqlite_file, "LOCK_TIMEOUT_S", 0.05)
    store = open_store(path=path)
    with other_program(f"{path}{suffix}") as database:
        database.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreUnavailable, match="locked"):
            store.ping()
    store.ping()


def test_a_full_file_takes_no_part_of_a_change(path):
    store = open_store(path=path)
    (version,) = store.commit([Change("a", ABSENT, {b"k": b"1"})])
    store._db.execute("PRAGMA max_page_count = 20")
    with pytest.raises(StoreUnavailable, match="full"):
        store.commit([Change("a", version, {b"%d" % i: bytes(900) for i in range(999)}, [b"k"])])
    assert store.read({"a": None})["a"] == (version, {b"k": b"1"})
