"""The controller's application, and its housekeeping."""

import asyncio
import contextlib
import gc
import logging
import time
from collections.abc import AsyncIterator
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from linkadapt.api.limits import MAX_BODY_BYTES, MAX_IMPORT_BYTES
from linkadapt.controller import agents, steps
from linkadapt.controller.batcher import Batcher
from linkadapt.controller.metrics import Metrics
from linkadapt.engine.views import warm_up
from linkadapt.local.agents import Agents
from linkadapt.local.cache import Cache
from linkadapt.local.sweep import sweep
from linkadapt.policies.registry import Registry
from linkadapt.store import open_store
from linkadapt.store.base import Store, StoreUnavailable
from linkadapt.web.app import Service

log = logging.getLogger(__name__)
_FLUSH_EVERY_S = 0.25
# Sweeps take about this share of the time, with pauses between these bounds.
_SWEEP_SHARE = 0.02
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 60.0


def create_app(store: Store | None = None, registry: Registry | None = None) -> Service:
    """A controller on `store` (by default in memory), which it closes when it stops."""
    cache = Cache(store or open_store(), registry or Registry())
    metrics = Metrics(cache)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warm_up(cache.default)
        # Numba and FastAPI leave so many objects that one full collection would stall requests.
        gc.freeze()
        # A batch's rows make no cycles, and by default each batch would be scanned several times.
        gc.set_threshold(50_000)
        chores = [asyncio.create_task(_flush(metrics)), asyncio.create_task(_sweep(cache))]
        yield
        for chore in chores:
            chore.cancel()
        cache.store.close()

    app = Service(
        title="linkadapt controller",
        description="Chooses the MCS for each transport block, and learns from ACKs and NACKs.",
        lifespan=lifespan,
        body_limit=lambda path: MAX_IMPORT_BYTES if path.endswith("/import") else MAX_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    steps.add_routes(app, Batcher(cache), metrics)
    app.include_router(agents.router(Agents(cache)))

    @app.get("/policies", tags=["Agents"])
    def list_policies() -> dict[str, Any]:
        """Each `policy.kind` that this controller offers, with the schema of its parameters."""
        kinds = cache.registry.kinds
        return {kind: cache.registry.get(kind).Params.model_json_schema() for kind in kinds}

    @app.get("/healthz", tags=["Operations"])
    async def healthz() -> dict[str, str]:
        """The process is up."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["Operations"])
    def readyz() -> dict[str, str]:
        """The store can take a write; otherwise 503."""
        try:
            cache.ask(cache.store.ping)
        except StoreUnavailable as error:
            # This route needs no token, so it does not say where the store is.
            raise StoreUnavailable("The store is not ready; any other route says why.") from error
        return {"status": "ok"}

    @app.get("/metrics", response_class=PlainTextResponse, tags=["Operations"])
    async def get_metrics() -> Response:
        """Counts and latencies, for Prometheus."""
        metrics.flush()
        return Response(await asyncio.to_thread(metrics.text), media_type=CONTENT_TYPE_LATEST)

    return app


async def _flush(metrics: Metrics) -> None:
    while True:
        await asyncio.sleep(_FLUSH_EVERY_S)
        metrics.flush()


async def _sweep(cache: Cache) -> None:
    was_up, used_s = True, 0.0
    while True:
        await asyncio.sleep(min(max(used_s / _SWEEP_SHARE, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S))
        try:
            used_s = await asyncio.to_thread(_timed_sweep, cache)
        except StoreUnavailable as error:
            if was_up:
                log.warning("%s", error)
            was_up = False
        except Exception:
            log.exception("Removing idle UEs failed")
        else:
            if not was_up:
                log.warning("The store is back.")
            was_up = True


def _timed_sweep(cache: Cache) -> float:
    started_s = time.monotonic()
    sweep(cache)
    return time.monotonic() - started_s
