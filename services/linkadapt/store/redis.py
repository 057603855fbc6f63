"""The store on Redis or Redis Cluster. An agent is one hash, which one script changes whole."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from itertools import chain
from typing import Any

from redis.exceptions import RedisError

from linkadapt.store.base import (
    ABSENT,
    FORMAT,
    LEASE_MS,
    MAX_AGENTS,
    Change,
    NewerFormat,
    Refusal,
    Snapshot,
    StoreUnavailable,
)
from linkadapt.store.redis_nodes import Command, Nodes

SCRIPT = files(__package__).joinpath("commit.lua").read_bytes()
SCRIPT_SHA = hashlib.sha1(SCRIPT, usedforsecurity=False).hexdigest().encode()
PREFIX = b"linkadapt:agent:{"


def _key(agent: str) -> bytes:
    return b"%s%s}" % (PREFIX, agent.encode())


class RedisStore:
    """See `Store`. Any one node's URL is enough to find a Cluster."""

    def __init__(self, url: str, *, max_agents: int = MAX_AGENTS) -> None:
        self._nodes = Nodes(url, SCRIPT)
        self.description = f"Redis at {self._nodes.name}"
        self._max_agents = max_agents
        self._writer = os.urandom(8).hex().encode()
        self._lock = threading.Lock()
        self._run(self._nodes.primaries)  # a wrong address or password fails now

    def read(self, wanted: Mapping[str, Sequence[bytes] | None]) -> dict[str, Snapshot]:
        keys = [_key(agent) for agent in wanted]
        asked = [None if f is None else (b"!format", b"!version", *f) for f in wanted.values()]
        commands: list[Command] = [
            (b"HGETALL", key) if fields is None else (b"HMGET", key, *fields)
            for key, fields in zip(keys, asked, strict=True)
        ]
        replies = self._run(self._nodes.by_key, keys, commands)
        snapshots = {}
        for agent, fields, reply in zip(wanted, asked, replies, strict=True):
            if fields is None:
                fields, reply = reply[::2], reply[1::2]
            values = {k: v for k, v in zip(fields, reply, strict=True) if v is not None}
            if (found := int(values.pop(b"!format", 0))) > FORMAT:
                raise NewerFormat(f"Agent {agent!r}", found)
            values.pop(b"!queue", None)
            values.pop(b"!lease_ms", None)
            snapshots[agent] = Snapshot(values.pop(b"!version", ABSENT), values)
        return snapshots

    def scan(
        self, agent: str, prefix: bytes, cursor: bytes = b"", count: int = 1000
    ) -> tuple[bytes, dict[bytes, bytes]]:
        key, pattern = _key(agent), re.sub(rb"([\\*?\[\]])", rb"\\\1", prefix) + b"*"
        commands = [
            (b"HGET", key, b"!format"),
            (b"HSCAN", key, cursor or b"0", b"MATCH", pattern, b"COUNT", count),
        ]
        found, (cursor, flat) = self._run(self._nodes.by_key, [key, key], commands)
        if int(found or 0) > FORMAT:
            raise NewerFormat(f"Agent {agent!r}", int(found))
        values = {k: v for k, v in zip(flat[::2], flat[1::2], strict=True) if k[:1] != b"!"}
        return b"" if cursor == b"0" else cursor, values

    def agents(self) -> list[str]:
        return sorted(self._run(self._names))

    def commit(self, changes: Sequence[Change]) -> list[bytes | Refusal]:
        new = [change.agent for change in changes if change.version == ABSENT and change.put]
        refused = self._run(self._over_cap, new) if new else ()
        token = os.urandom(8)
        keys, commands = [], []
        for agent, version, put, delete, clear in changes:
            if agent not in refused:
                keys.append(key := _key(agent))
                head = (b"EVALSHA", SCRIPT_SHA, 1, key, FORMAT, LEASE_MS, self._writer, version)
                pairs = chain.from_iterable(put.items())
                commands.append((*head, token, int(clear), len(delete), *delete, *pairs))
        replies = iter(self._run(self._nodes.by_key, keys, commands))
        results: list[bytes | Refusal] = []
        for change in changes:
            reply = Refusal.FULL if change.agent in refused else next(replies)
            if isinstance(reply, int):
                if reply < 0:
                    raise NewerFormat(f"Agent {change.agent!r}", -reply)
                reply = Refusal(reply)
            results.append(reply)
        return results

    def ping(self) -> None:
        self._run(self._probe)

    def close(self) -> None:
        with self._lock:
            self._nodes.close()

    def _run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            try:
                return work(*arguments)
            except RedisError as error:
                cause = str(error).partition(" script: ")[0].rstrip(".")
                raise StoreUnavailable(f"Cannot use {self.description}: {cause}.") from error

    def _probe(self) -> None:
        for node in self._nodes.primaries():
            # With a shebang Redis refuses even an empty script wherever it would refuse a write:
            # at the memory limit, on a replica, after a disk error. Hence Redis 7 or later.
            self._nodes.on(node, b"EVAL", b"#!lua\nreturn 1", 0)
        # A command with no key cannot tell that the Cluster is down.
        self._nodes.by_key([PREFIX], [(b"EXISTS", PREFIX)])

    def _names(self) -> set[str]:
        """The keys are the only list of agents, so no index can disagree with them."""
        names: set[str] = set()
        for node in self._nodes.primaries():
            cursor = None
            while cursor != b"0":
                cursor, keys = self._nodes.on(
                    node, b"SCAN", cursor or b"0", b"MATCH", PREFIX + b"*", b"COUNT", 10_000
                )
                names.update(key[len(PREFIX) : -1].decode() for key in keys)
        return names

    def _over_cap(self, new: list[str]) -> set[str]:
        """Those of the new agents that do not fit. Racing writers can each add their last few."""
        keys = sum(self._nodes.on(node, b"DBSIZE") for node in self._nodes.primaries())
        if keys + len(new) <= self._max_agents:
            return set()
        names = self._names()
        absent = [agent for agent in new if agent not in names]
        return set(absent[max(0, self._max_agents - len(names)) :])
