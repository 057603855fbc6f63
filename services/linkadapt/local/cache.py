"""Agents in memory, each a copy of one version in the store.

Work is done on the copy and then committed on condition that the version still stands. Even a
reply that writes nothing makes that check, so a stale copy never answers.
"""

import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import orjson

from linkadapt.api.agents import AgentSettings, PolicyChoice
from linkadapt.api.limits import MAX_NAME_LENGTH
from linkadapt.api.problem import Problem
from linkadapt.api.steps import NAME_PATTERN
from linkadapt.engine.agent import COUNTERS_KEY, SETTINGS_KEY, Agent
from linkadapt.engine.batch import DEFAULT
from linkadapt.engine.setup import Setup
from linkadapt.engine.ue import UE_PREFIX, ue_key, ue_name
from linkadapt.policies.registry import DEFAULT_KIND, Registry
from linkadapt.store.base import ABSENT, Change, Refusal, Snapshot, Store, StoreUnavailable

T = TypeVar("T")

# How long a request may go on losing races for an agent before it gets a 503.
PATIENCE_S = 5.0
_LONGEST_REST_S = 1.0


class _Parsed(NamedTuple):
    stored: bytes
    setup: Setup
    made_with: AgentSettings


def is_name(name: str) -> bool:
    return len(name) <= MAX_NAME_LENGTH and re.fullmatch(NAME_PATTERN, name) is not None


class Cache:
    """Hold `lock` from `load` to `commit`."""

    def __init__(self, store: Store, registry: Registry) -> None:
        self.store = store
        self.registry = registry
        self.lock = threading.Lock()
        self.agents: dict[str, Agent] = {}
        # Agents that exist but cannot be run here, as of their last `load`.
        self.unusable: dict[str, Problem] = {}
        self.default = Setup(AgentSettings(policy=PolicyChoice(kind=DEFAULT_KIND)), registry)
        self.conflicts = 0
        self.store_errors = 0
        # Outlives a dropped copy, so that reloading is one read and builds no policy.
        self._parsed: dict[str, _Parsed] = {}
        self._failure: StoreUnavailable | None = None
        self._rest_until_s = 0.0

    def ask(self, call: Callable[..., T], *arguments: object) -> T:
        """A store call. After one that was slow to fail, the next ones fail at once for a while."""
        started_s = time.monotonic()
        if self._failure and started_s < self._rest_until_s:
            raise StoreUnavailable(str(self._failure))
        try:
            return call(*arguments)
        except StoreUnavailable as error:
            self.store_errors += 1
            took_s = time.monotonic() - started_s
            if took_s > _LONGEST_REST_S / 4:
                self._failure = error
                self._rest_until_s = started_s + took_s + min(took_s, _LONGEST_REST_S)
            raise

    def load(self, wanted: Mapping[str, Callable[[], list[str]]], verify: bool = False) -> None:
        """Bring these agents, and the UEs that each one's function names, into memory.

        Agents that don't exist stay out. With `verify`, stale copies are found now, not on commit.
        """
        names: Iterable[str] = wanted
        while True:
            keys: dict[str, Sequence[bytes]] = {}
            for name in names:
                if agent := self.agents.get(name):
                    complete = len(agent.ues) == agent.ue_count
                    missing = () if complete else agent.missing_keys(wanted[name]())
                    if missing or verify:
                        keys[name] = missing
                elif is_name(name):
                    known = self._parsed.get(name)
                    pages = known.setup.page_keys if known else []
                    ues = map(ue_key, set(wanted[name]()))
                    keys[name] = [SETTINGS_KEY, COUNTERS_KEY, *pages, *ues]
            if not keys:
                return
            snapshots = self.ask(self.store.read, keys)
            names = [name for name in keys if not self._take(name, keys[name], snapshots[name])]

    def _take(self, name: str, asked: Sequence[bytes], snapshot: Snapshot) -> bool:
        """Use what was read; false if the agent must be read again."""
        agent = self.agents.get(name)
        if agent:
            if agent.version != snapshot.version:
                del self.agents[name]
                return False
            if snapshot.values:
                _restore_ues(agent, snapshot)
            return True
        self.unusable.pop(name, None)
        try:
            if snapshot.version != ABSENT:
                setup = self._parse(name, snapshot.values[SETTINGS_KEY]).setup
                if setup.page_keys and setup.page_keys[-1] not in asked:
                    return False
            if agent := self.build(name, snapshot):
                self.agents[name] = agent
        except Problem as problem:
            self.unusable[name] = problem
        return True

    def build(self, name: str, snapshot: Snapshot) -> Agent | None:
        """The agent that a snapshot holds, outside the cache. `default` is there unasked."""
        if snapshot.version == ABSENT:
            return Agent(name, self.default) if name == DEFAULT else None
        parsed = self._parse(name, snapshot.values[SETTINGS_KEY])
        agent = Agent(name, parsed.setup)
        agent.made_with, agent.version = parsed.made_with, snapshot.version
        agent.restore(snapshot.values)
        _restore_ues(agent, snapshot)
        return agent

    def _parse(self, name: str, stored: bytes) -> _Parsed:
        known = self._parsed.get(name)
        if known and known.stored == stored:
            return known
        document = orjson.loads(stored)
        try:
            setup = Setup(AgentSettings(**document["settings"]), self.registry)
        except Problem as problem:
            raise Problem(409, f"Agent {name!r} cannot run here. {problem}") from problem
        if setup.layout != document["layout"]:
            raise Problem(
                409,
                f"Agent {name!r} was stored when policy {setup.kind!r} had another table, UE "
                "record or memo. Go back to that policy, or delete the agent.",
            )
        parsed = self._parsed[name] = _Parsed(stored, setup, AgentSettings(**document["made_with"]))
        return parsed

    def commit(self, names: Iterable[str], deadline_s: float) -> list[str]:
        """Commit these agents' copies. Those that were stale are dropped, and returned."""
        changes = [
            Change(name, agent.version, *agent.changes())
            for name in names
            if (agent := self.agents.get(name))
        ]
        return self.send(changes, deadline_s)

    def send(self, changes: list[Change], deadline_s: float) -> list[str]:
        """Commit, waiting for our turn if need be; the names of the agents that were stale."""
        stale = []
        try:
            while changes:
                busy = []
                for change, result in zip(
                    changes, self.ask(self.store.commit, changes), strict=True
                ):
                    if isinstance(result, bytes):
                        if agent := self.agents.get(change.agent):
                            agent.version = result
                    elif result is Refusal.BUSY:
                        busy.append(change)
                    elif result is Refusal.STALE:
                        self.conflicts += 1
                        self.agents.pop(change.agent, None)
                        stale.append(change.agent)
                    else:
                        raise Problem(429, "The store holds its limit of agents; delete some.")
                if (busy or stale) and time.monotonic() > deadline_s:
                    raise StoreUnavailable("Other writers keep this agent busy; try again.")
                if busy:
                    time.sleep(0.001)
                changes = busy
        except BaseException:
            self.drop(change.agent for change in changes)
            raise
        return stale

    def drop(self, names: Iterable[str]) -> None:
        """Discard copies that may differ from the store."""
        for name in names:
            self.agents.pop(name, None)

    def forget(self, name: str) -> None:
        """Keep nothing of an agent that is gone or has been replaced."""
        for held in (self.agents, self.unusable, self._parsed):
            held.pop(name, None)

    def known_names(self) -> set[str]:
        return {*self.agents, *self.unusable, *self._parsed}


def _restore_ues(agent: Agent, snapshot: Snapshot) -> None:
    for key, data in snapshot.values.items():
        if key.startswith(UE_PREFIX):
            agent.restore_ue(ue_name(key), data)
