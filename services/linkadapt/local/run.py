"""Running requests against the cache and the store: many share one commit."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from linkadapt.api.problem import Problem
from linkadapt.engine import steps
from linkadapt.engine.agent import Agent
from linkadapt.engine.batch import Batch, no_agent
from linkadapt.engine.setup import PolicyFault
from linkadapt.local.cache import PATIENCE_S, Cache
from linkadapt.store.base import NewerFormat, StoreUnavailable

T = TypeVar("T")
log = logging.getLogger(__name__)


def run_batches(cache: Cache, batches: list[Batch]) -> None:
    """Carry out the requests in order. Each ends with its results committed, or with an error."""
    deadline_s = time.monotonic() + PATIENCE_S
    with cache.lock:
        while batches:
            try:
                batches = _attempt(cache, batches, deadline_s)
            except (StoreUnavailable, Problem) as error:
                for batch in batches:
                    batch.error = error
                return


def _attempt(cache: Cache, batches: list[Batch], deadline_s: float) -> list[Batch]:
    """One read, the work and one commit. It returns the requests that have work left."""
    if len(batches) == 1:
        wanted = {name: part.ue_names for name, part in batches[0].parts.items()}
    else:
        names = {name for batch in batches for name in batch.parts}
        wanted = {name: partial(_ue_names, batches, name) for name in names}
    try:
        # A request for several agents must learn that one is gone before it changes another.
        cache.load(wanted, verify=any(len(batch.parts) > 1 for batch in batches))
    except NewerFormat:
        if len(batches) == 1:
            raise
        return _apart(cache, batches, deadline_s)
    now_s = time.time()
    try:
        for batch in batches:
            _apply(cache, batch, now_s)
    except PolicyFault as fault:
        # Nothing of this round is stored. The other requests start again from the store's state.
        cache.drop(wanted)
        batch.error = fault
        log.debug("%s", fault, exc_info=fault)
        return [other for other in batches if other is not batch]
    except BaseException:
        cache.drop(wanted)
        raise
    stale = set(cache.commit(wanted, deadline_s))
    if not stale:
        return []
    batches = [batch for batch in batches if not stale.isdisjoint(batch.parts)]
    for batch in batches:
        if not batch.error:
            batch.parts = {name: part for name, part in batch.parts.items() if name in stale}
    return batches


def _apart(cache: Cache, batches: list[Batch], deadline_s: float) -> list[Batch]:
    """Keep one agent that cannot be read from failing the requests for others."""
    left = []
    for batch in batches:
        try:
            left += _attempt(cache, [batch], deadline_s)
        except (StoreUnavailable, Problem) as error:
            batch.error = error
    return left


def _ue_names(batches: list[Batch], name: str) -> list[str]:
    return [ue for batch in batches if name in batch.parts for ue in batch.parts[name].ue_names()]


def _apply(cache: Cache, batch: Batch, now_s: float) -> None:
    agents = cache.agents
    batch.error = None
    try:
        for name in batch.parts:
            agent = agents.get(name)
            if agent is None and name in cache.unusable:
                raise cache.unusable[name]
            batch.check(name, agent)
    except Problem as problem:
        batch.error = problem
        return
    for name, part in batch.parts.items():
        agent = agents.get(name)
        if agent is None:
            for row in part.feedback:
                batch.statuses[row[0]] = "unknown"
            continue
        if part.feedback:
            steps.learn(agent, part, batch.statuses, now_s)
        if part.decide:
            steps.decide(agent, part, batch.decisions, now_s)


def with_agent(
    cache: Cache, name: str, work: Callable[[Agent], T], ues: list[str] | None = None
) -> T:
    """Do `work` on one agent and commit. It may run again, and raises only before any change."""
    deadline_s = time.monotonic() + PATIENCE_S
    with cache.lock:
        while True:
            cache.load({name: lambda: ues or []}, verify=True)
            agent = cache.agents.get(name)
            if agent is None:
                raise cache.unusable.get(name) or no_agent(name)
            try:
                result = work(agent)
            except BaseException:
                if agent.changed:
                    cache.drop([name])
                raise
            # A read needs no commit: loading has just checked the version.
            if not agent.changed or not cache.commit([name], deadline_s):
                return result
