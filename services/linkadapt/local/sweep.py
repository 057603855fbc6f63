"""Removing idle UEs from the store, and unused copies from the cache."""

import contextlib
import time
from functools import partial

from linkadapt.api.problem import Problem
from linkadapt.engine.agent import COUNTERS_KEY, Agent, Counters
from linkadapt.engine.ue import UE_PREFIX, seen_s, ue_name
from linkadapt.local.cache import Cache
from linkadapt.local.run import with_agent
from linkadapt.store.base import NewerFormat, Snapshot

MAX_CACHED_UES = 500_000
# Waiting this share of ue_idle_s longer bounds the scans to ten per idle period.
_GRACE = 0.1


def read_all(cache: Cache, keys: list[bytes]) -> dict[str, Snapshot]:
    """These keys of every stored agent, less those that a later release wrote."""
    names = cache.ask(cache.store.agents)
    try:
        found = cache.ask(cache.store.read, dict.fromkeys(names, keys))
    except NewerFormat:
        found = {}
        for name in names:
            with contextlib.suppress(NewerFormat):
                found |= cache.store.read({name: keys})
    return {name: found[name] for name in names if name in found and found[name].values}


def sweep(cache: Cache) -> None:
    """One pass. It holds the cache's lock only for a page of UEs at a time."""
    with cache.lock:
        versions = {name: agent.version for name, agent in cache.agents.items()}
        known = cache.known_names()
    stored = read_all(cache, [COUNTERS_KEY])
    with cache.lock:
        for name in known - stored.keys():
            cache.forget(name)
        # A copy that stood still while the store moved on belongs to another replica now.
        cache.drop(
            name
            for name, agent in list(cache.agents.items())
            if name in stored and versions.get(name) == agent.version != stored[name].version
        )
        by_size = sorted(cache.agents.values(), key=lambda agent: len(agent.ues))
        while sum(len(agent.ues) for agent in by_size) > MAX_CACHED_UES:
            cache.drop([by_size.pop().name])
    for name, snapshot in stored.items():
        counters = Counters.unpack(snapshot.values[COUNTERS_KEY])
        if counters.ues and time.time() > counters.oldest_s + (1 + _GRACE) * counters.ue_idle_s:
            with contextlib.suppress(Problem):  # deleted meanwhile, or not one that we can run
                _sweep_agent(cache, name, counters.ue_idle_s)


def _sweep_agent(cache: Cache, name: str, idle_s: float) -> None:
    now_s = oldest_s = time.time()
    cursor, removed = b"", 0
    while True:
        cursor, page = cache.ask(cache.store.scan, name, UE_PREFIX, cursor)
        seen = {ue_name(key): seen_s(data) for key, data in page.items()}
        idle = [ue for ue, at_s in seen.items() if now_s - at_s > idle_s]
        oldest_s = min([oldest_s, *(at_s for at_s in seen.values() if now_s - at_s <= idle_s)])
        if idle:
            with_agent(cache, name, partial(_remove_idle, names=idle), idle)
            removed += len(idle)
        if not cursor:
            break

    def finish(agent: Agent) -> bool:
        agent.oldest_s, agent.changed = oldest_s, True
        return removed > len(agent.ues)

    if with_agent(cache, name, finish):
        with cache.lock:
            cache.drop([name])  # its array of records is now mostly empty


def _remove_idle(agent: Agent, names: list[str]) -> None:
    now_s = time.time()
    for name in names:
        if name in agent.ues and not agent.live_ue(name, now_s):
            agent.remove_ue(name)
