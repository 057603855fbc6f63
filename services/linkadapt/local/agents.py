"""Making, changing, copying and deleting agents. Safe to call from any thread."""

import time
from collections.abc import Callable
from typing import Any

import orjson

from linkadapt.api.agents import AgentExport, AgentPatch, AgentSettings
from linkadapt.api.limits import MAX_NAME_LENGTH
from linkadapt.api.problem import Problem, invalid
from linkadapt.engine import transfer, views
from linkadapt.engine.agent import COUNTERS_KEY, SETTINGS_KEY, Agent, Counters
from linkadapt.engine.batch import DEFAULT, no_agent
from linkadapt.engine.setup import Setup
from linkadapt.local.cache import PATIENCE_S, Cache, is_name
from linkadapt.local.run import with_agent
from linkadapt.local.sweep import read_all
from linkadapt.policies.registry import BUILT_IN
from linkadapt.store.base import ABSENT, Change, Snapshot

Json = dict[str, Any]
_HEAD_KEYS = [SETTINGS_KEY, COUNTERS_KEY]


class Agents:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def put(self, name: str, settings: AgentSettings) -> Json:
        setup = self._setup(name, settings)
        wanted = setup.settings.model_dump(mode="json")

        def is_repeat(found: Snapshot) -> bool:
            stored = orjson.loads(found.values[SETTINGS_KEY])
            return wanted in (stored["made_with"], stored["settings"])

        return self._create(Agent(name, setup), is_repeat)

    def import_(self, name: str, document: AgentExport) -> Json:
        setup = self._setup(name, document.settings)
        return self._create(transfer.imported(name, setup, document, time.time()), lambda _: False)

    def export(self, name: str) -> Json:
        agent = self._cache.build(name, self._read(name, None))
        if agent is None:
            raise no_agent(name)
        return transfer.export(agent, time.time())

    def clone(self, name: str, new_name: str) -> Json:
        return self.import_(new_name, AgentExport(**self.export(name)))

    def get(self, name: str) -> Json:
        return self._info(name, self._read(name, _HEAD_KEYS))

    def all(self) -> list[Json]:
        found = {DEFAULT: Snapshot(ABSENT, {})} | read_all(self._cache, _HEAD_KEYS)
        return [self._info(name, found[name]) for name in sorted(found)]

    def patch(self, name: str, patch: AgentPatch) -> Json:
        def change(agent: Agent) -> Json:
            settings = agent.setup.settings.model_copy(update=patch.model_dump(exclude_none=True))
            setup = Setup(settings, self._cache.registry)
            if setup.layout != agent.setup.layout:
                raise Problem(
                    409,
                    f"Policy {setup.kind!r} sizes its table by these settings, so they cannot "
                    "change. Make a new agent.",
                )
            agent.setup = setup
            agent.changed = agent.settings_changed = True
            return views.agent_info(agent)

        return with_agent(self._cache, name, change)

    def delete(self, name: str) -> None:
        """Works on the stored bytes, so an agent whose policy is gone can go too."""
        deadline_s = time.monotonic() + PATIENCE_S
        with self._cache.lock:
            while True:
                version = self._read(name, []).version
                if version == ABSENT and name != DEFAULT:
                    raise no_agent(name)
                self._cache.forget(name)
                if not self._cache.send([Change(name, version, clear=True)], deadline_s):
                    return

    def table(self, name: str) -> Json:
        return with_agent(self._cache, name, views.table)

    def table_csv(self, name: str) -> str:
        settings, table = with_agent(
            self._cache, name, lambda agent: (agent.setup.settings, agent.table.copy())
        )
        frozen = settings.model_copy(update={"phase": "frozen"})
        return views.mapping_csv(Setup(frozen, self._cache.registry), table)

    def ue(self, name: str, ue: str) -> Json:
        def show(agent: Agent) -> Json:
            now_s = time.time()
            if known := agent.live_ue(ue, now_s):
                return views.ue(agent, ue, known, now_s)
            raise Problem(404, f"ue: agent {name!r} knows no UE {ue[:MAX_NAME_LENGTH]!r}", "ue")

        return with_agent(self._cache, name, show, [ue])

    def forget_ue(self, name: str, ue: str) -> None:
        def forget(agent: Agent) -> None:
            if ue in agent.ues:
                agent.remove_ue(ue)

        with_agent(self._cache, name, forget, [ue])

    def _setup(self, name: str, settings: AgentSettings) -> Setup:
        _check_name(name)
        setup = Setup(settings, self._cache.registry)
        if setup.kind in BUILT_IN:
            views.warm_up(setup)
        return setup

    def _create(self, agent: Agent, is_repeat: Callable[[Snapshot], bool]) -> Json:
        name, deadline_s = agent.name, time.monotonic() + PATIENCE_S
        agent.changed = True
        put, _ = agent.changes()
        with self._cache.lock:
            while True:
                found = self._read(name, _HEAD_KEYS)
                if found.version != ABSENT:
                    if is_repeat(found):
                        return self._info(name, found)
                    if name != DEFAULT or Counters.unpack(found.values[COUNTERS_KEY]).decisions:
                        raise Problem(
                            409,
                            f"name: agent {name!r} exists, and replacing it would wipe what it has "
                            "learned. PATCH it, DELETE it first, or choose another name.",
                            "name",
                        )
                self._cache.forget(name)
                if not self._cache.send([Change(name, found.version, put, clear=True)], deadline_s):
                    return views.agent_info(agent)

    def _read(self, name: str, keys: list[bytes] | None) -> Snapshot:
        _check_name(name)
        return self._cache.ask(self._cache.store.read, {name: keys})[name]

    def _info(self, name: str, found: Snapshot) -> Json:
        if found.version != ABSENT:
            settings = orjson.loads(found.values[SETTINGS_KEY])["settings"]
            return views.info(name, settings, Counters.unpack(found.values[COUNTERS_KEY]))
        if name != DEFAULT:
            raise no_agent(name)
        return views.info(name, self._cache.default.settings.model_dump(mode="json"), Counters())


def _check_name(name: str) -> None:
    if not is_name(name):
        raise invalid(
            "name",
            f"use 1 to {MAX_NAME_LENGTH} letters, digits and characters from _.=,+@~- "
            "that start with a letter, a digit or _",
        )
