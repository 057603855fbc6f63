"""The store as one SQLite file that any number of processes may share."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from linkadapt.store.base import (
    ABSENT,
    LEASE_MS,
    MAX_AGENTS,
    Change,
    Refusal,
    Snapshot,
)
from linkadapt.store.sqlite_file import READ, WRITE, SqliteFile

# Old builds of SQLite allow 999 variables in a statement.
KEYS_PER_QUERY = 900


class SqliteStore(SqliteFile):
    """See `Store`."""

    def __init__(self, path: Path, *, durable: bool = True, max_agents: int = MAX_AGENTS) -> None:
        super().__init__(path, durable)
        self._max_agents = max_agents
        self._writer = os.urandom(8).hex()

    def read(self, wanted: Mapping[str, Sequence[bytes] | None]) -> dict[str, Snapshot]:
        return self._run(READ, lambda: {a: self._read(a, keys) for a, keys in wanted.items()})

    def scan(
        self, agent: str, prefix: bytes, cursor: bytes = b"", count: int = 1000
    ) -> tuple[bytes, dict[bytes, bytes]]:
        query = """SELECT key, value FROM items WHERE agent = (SELECT id FROM agents WHERE name = ?)
                   AND key >= ? ORDER BY key LIMIT ?"""
        arguments = (agent, cursor or prefix, count + 1)
        rows = self._run(READ, lambda: self._db.execute(query, arguments).fetchall())
        rows = [row for row in rows if row[0].startswith(prefix)]
        return rows[count][0] if len(rows) > count else b"", dict(rows[:count])

    def agents(self) -> list[str]:
        query = "SELECT name FROM agents ORDER BY name"
        return self._run(READ, lambda: [name for (name,) in self._db.execute(query)])

    def commit(self, changes: Sequence[Change]) -> list[bytes | Refusal]:
        return self._run(WRITE, lambda: self._commit(changes))

    def _read(self, agent: str, keys: Sequence[bytes] | None) -> Snapshot:
        row = self._db.execute("SELECT id, version FROM agents WHERE name = ?", (agent,)).fetchone()
        if row is None:
            return Snapshot(ABSENT, {})
        query = "SELECT key, value FROM items WHERE agent = ?"
        if keys is None:
            return Snapshot(row[1], dict(self._db.execute(query, row[:1])))
        values: dict[bytes, bytes] = {}
        for start in range(0, len(keys), KEYS_PER_QUERY):
            part = keys[start : start + KEYS_PER_QUERY]
            marks = ",".join("?" * len(part))
            values.update(self._db.execute(f"{query} AND key IN ({marks})", (row[0], *part)))
        return Snapshot(row[1], values)

    def _commit(self, changes: Sequence[Change]) -> list[bytes | Refusal]:
        db, token = self._db, os.urandom(8)
        rows = db.execute(
            """SELECT name, agents.id, version, queue, lease_ms
               FROM json_each(?) CROSS JOIN agents ON name = value""",
            (json.dumps([change.agent for change in changes]),),
        )
        known = {row[0]: row for row in rows}
        results: list[bytes | Refusal] = []
        moved: list[tuple[bytes, int]] = []
        items: list[tuple[int, bytes, bytes]] = []
        for agent, expected, put, delete, clear in changes:
            _, number, version, queue, lease_ms = known.get(agent) or (agent, None, ABSENT, "", 0)
            writes = bool(put or delete or clear)
            if queue or version != expected:
                refusal = self._take_turn(number, queue, lease_ms, version == expected, writes)
                if refusal:
                    results.append(refusal)
                    continue
            if number is None and put:
                if db.execute("SELECT count(*) FROM agents").fetchone()[0] >= self._max_agents:
                    results.append(Refusal.FULL)
                    continue
                insert = "INSERT INTO agents (name, version) VALUES (?, ?)"
                number = db.execute(insert, (agent, token)).lastrowid
            if number is None or not writes:
                results.append(version)
                continue
            if clear:
                db.execute("DELETE FROM items WHERE agent = ?", (number,))
                if not put:
                    db.execute("DELETE FROM agents WHERE id = ?", (number,))
                    results.append(ABSENT)
                    continue
            if delete:
                gone = [(number, key) for key in delete]
                db.executemany("DELETE FROM items WHERE agent = ? AND key = ?", gone)
            items += [(number, key, value) for key, value in put.items()]
            moved.append((token, number))
            results.append(token)
        db.executemany("UPDATE agents SET version = ? WHERE id = ?", moved)
        db.executemany(
            """INSERT INTO items VALUES (?, ?, ?)
               ON CONFLICT (agent, key) DO UPDATE SET value = excluded.value""",
            items,
        )
        return results

    def _take_turn(
        self, number: int | None, stored: str, lease_ms: float, current: bool, writes: bool
    ) -> Refusal | None:
        """Join or leave the line for an agent's lease, by the same rules as commit.lua."""
        now_ms = time.time() * 1000
        queue = stored.split()
        # A lease that ends too far ahead was granted before the clock was set back.
        expired = not 0 < lease_ms - now_ms <= LEASE_MS
        if queue and expired and queue[0] != self._writer:
            del queue[0]
        first = not queue or queue[0] == self._writer
        refusal = None
        if current and (first or not writes):
            queue = [writer for writer in queue if writer != self._writer]
        else:
            refusal = Refusal.STALE if first else Refusal.BUSY
            if self._writer not in queue:
                queue.append(self._writer)
        if queue[:1] != stored.split()[:1]:
            lease_ms = now_ms + LEASE_MS
        if " ".join(queue) != stored:
            update = "UPDATE agents SET queue = ?, lease_ms = ? WHERE id = ?"
            self._db.execute(update, (" ".join(queue), lease_ms, number))
        return refusal
