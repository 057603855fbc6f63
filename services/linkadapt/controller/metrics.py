"""Prometheus metrics. The hot path adds to plain lists, which `flush` hands to the library."""

import os
from collections import Counter as Tally
from collections.abc import Iterator
from operator import itemgetter
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from linkadapt.api.steps import Status
from linkadapt.engine.agent import COUNTERS_KEY, Counters
from linkadapt.engine.batch import Batch
from linkadapt.local.cache import Cache
from linkadapt.local.sweep import read_all
from linkadapt.store.base import StoreUnavailable

# Set before prometheus_client is imported, it makes the workers add their counts up.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
ROUTES = ("/decide", "/feedback", "/step", "/stream")
_BUCKETS_S = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_mcs = itemgetter("mcs")


class Metrics:
    """Call `count` and `flush` on the event loop."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._own = CollectorRegistry()
        self._decisions = self._counter("decisions", "Decisions made.")
        self._by_mcs = self._counter("mcs", "Decisions, by the MCS chosen.", "mcs")
        self._feedback = self._counter("feedback", "Feedback rows, by status.", "status")
        self._conflicts = self._counter("conflicts", "Commits redone after another writer's.")
        self._store_errors = self._counter("store_errors", "Store calls that failed.")
        for status in get_args(Status):
            self._feedback.labels(status)
        latency = Histogram(
            "linkadapt_request_seconds",
            "From a request's body to its reply.",
            ["route"],
            registry=self._own,
            buckets=_BUCKETS_S,
        )
        self.observe = {route: latency.labels(route).observe for route in ROUTES}
        self._chosen: list[int] = []
        self._statuses: list[str] = []
        self._flushed = (0, 0)

    def count(self, batch: Batch) -> None:
        if not batch.error:
            self._chosen += map(_mcs, batch.decisions)
            self._statuses += batch.statuses

    def flush(self) -> None:
        self._decisions.inc(len(self._chosen))
        for counter, values in ((self._by_mcs, self._chosen), (self._feedback, self._statuses)):
            for label, count in Tally[object](values).items():
                counter.labels(label).inc(count)
            values.clear()
        totals = self._cache.conflicts, self._cache.store_errors
        self._conflicts.inc(totals[0] - self._flushed[0])
        self._store_errors.inc(totals[1] - self._flushed[1])
        self._flushed = totals

    def text(self) -> bytes:
        """It reads the store, so call it off the event loop."""
        registry = CollectorRegistry()
        if SHARED_FOLDER in os.environ:
            MultiProcessCollector(registry)
        else:
            registry.register(self._own)
        registry.register(_StoredAgents(self._cache))
        return generate_latest(registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"linkadapt_{name}", meaning, labels, registry=self._own)


class _StoredAgents(Collector):
    """Each agent's totals as the store has them, so every replica reports the same."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def collect(self) -> Iterator[Metric]:
        try:
            stored, up = read_all(self._cache, [COUNTERS_KEY]), 1
        except StoreUnavailable:
            stored, up = {}, 0
        yield GaugeMetricFamily("linkadapt_store_up", "Whether the store answered.", up)
        bler, acks, nacks, ues = families = [
            GaugeMetricFamily(f"linkadapt_{name}", meaning, labels=["agent"])
            for name, meaning in (
                ("bler", "The share of the agent's blocks that failed."),
                ("acks", "The agent's blocks that arrived."),
                ("nacks", "The agent's blocks that failed."),
                ("ues", "UEs that the store holds."),
            )
        ]
        for name, snapshot in stored.items():
            counters = Counters.unpack(snapshot.values[COUNTERS_KEY])
            if blocks := counters.acks + counters.nacks:
                bler.add_metric([name], counters.nacks / blocks)
            for family, value in (
                (acks, counters.acks),
                (nacks, counters.nacks),
                (ues, counters.ues),
            ):
                family.add_metric([name], value)
        yield from families
