"""The store as dictionaries, for one process and for as long as it lives."""

import os
import threading
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from linkadapt.store.base import ABSENT, MAX_AGENTS, Change, Refusal, Snapshot


class MemoryStore:
    """See `Store`. It has one writer, so nobody ever waits for a lease."""

    description = "memory"

    def __init__(self, *, max_agents: int = MAX_AGENTS) -> None:
        self._max_agents = max_agents
        self._versions: dict[str, bytes] = {}
        self._values: dict[str, dict[bytes, bytes]] = {}
        self._scans: dict[str, list[bytes]] = {}  # an agent's keys, sorted once for a whole scan
        self._lock = threading.Lock()

    def read(self, wanted: Mapping[str, Sequence[bytes] | None]) -> dict[str, Snapshot]:
        with self._lock:
            return {agent: self._read(agent, keys) for agent, keys in wanted.items()}

    def scan(
        self, agent: str, prefix: bytes, cursor: bytes = b"", count: int = 1000
    ) -> tuple[bytes, dict[bytes, bytes]]:
        with self._lock:
            keys = self._scans.pop(agent, None)
            if keys is None or not cursor:
                keys = sorted(self._values.get(agent, ()))
            start = bisect_left(keys, cursor or prefix)
            page = [key for key in keys[start : start + count + 1] if key.startswith(prefix)]
            if more := len(page) > count:
                self._scans[agent] = keys
            return page[count] if more else b"", self._read(agent, page[:count]).values

    def agents(self) -> list[str]:
        with self._lock:
            return sorted(self._values)

    def commit(self, changes: Sequence[Change]) -> list[bytes | Refusal]:
        results: list[bytes | Refusal] = []
        token = os.urandom(8)
        with self._lock:
            for agent, version, put, delete, clear in changes:
                if self._versions.get(agent, ABSENT) != version:
                    results.append(Refusal.STALE)
                elif not put and (clear or version == ABSENT):
                    for held in (self._versions, self._values, self._scans):
                        held.pop(agent, None)
                    results.append(ABSENT)
                elif not (put or delete):
                    results.append(version)
                elif version == ABSENT and len(self._values) >= self._max_agents:
                    results.append(Refusal.FULL)
                else:
                    if clear or version == ABSENT:
                        self._values[agent] = {}
                    values = self._values[agent]
                    values.update(put)
                    for key in delete:
                        values.pop(key, None)
                    self._versions[agent] = token
                    results.append(token)
        return results

    def ping(self) -> None:
        """Memory is always there."""

    def close(self) -> None:
        """Nothing is open."""

    def _read(self, agent: str, keys: Sequence[bytes] | None) -> Snapshot:
        values = self._values.get(agent, {})
        found = dict(values) if keys is None else {k: values[k] for k in keys if k in values}
        return Snapshot(self._versions.get(agent, ABSENT), found)
