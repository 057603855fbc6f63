"""The Controller protocol in-process, through the same checks and engine as the service."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from linkadapt.api import wire
from linkadapt.api.agents import AgentExport, AgentPatch, AgentSettings
from linkadapt.api.protocol import Json
from linkadapt.api.splitting import Rows, step_in_parts
from linkadapt.api.steps import Decision, FeedbackReply, StepReply
from linkadapt.engine.batch import Batch
from linkadapt.local.agents import Agents
from linkadapt.local.cache import Cache
from linkadapt.local.run import run_batches
from linkadapt.local.sweep import sweep
from linkadapt.policies.registry import Registry, Source
from linkadapt.store import open_store
from linkadapt.store.base import Store

_SWEEP_EVERY_S = 10.0
_parse_settings = wire.parser(AgentSettings)
_parse_patch = wire.parser(AgentPatch)
_parse_export = wire.parser(AgentExport)


class LocalController:
    """Agents in the SQLite file `path`, or in memory, or in a `store` that it then owns.

    `policies` adds your own: classes, or Python files that define them.
    """

    def __init__(
        self,
        path: Path | str | None = None,
        *,
        policies: Iterable[Source] = (),
        store: Store | None = None,
    ) -> None:
        registry = Registry(policies)
        self._cache = Cache(store or open_store(path=Path(path) if path else None), registry)
        self._agents = Agents(self._cache)
        self._swept_s = time.monotonic()

    def decide(self, **fields: Any) -> Decision:
        return self._run(Batch.from_decide(wire.encode(fields))).decision_reply()

    def feedback(self, decision_id: str, **fields: Any) -> FeedbackReply:
        body = wire.encode({"decision_id": decision_id, **fields})
        return self._run(Batch.from_feedback(body)).feedback_reply()

    def step(self, feedback: Rows = (), decide: Rows = ()) -> StepReply:
        return step_in_parts(
            lambda body: self._run(Batch.from_step(body)).reply(), feedback, decide
        )

    def put_agent(self, name: str, settings: Mapping[str, Any]) -> Json:
        return self._agents.put(name, _parse_settings(wire.encode(settings)))

    def patch_agent(self, name: str, **changes: Any) -> Json:
        return self._agents.patch(name, _parse_patch(wire.encode(changes)))

    def get_agent(self, name: str) -> Json:
        return self._agents.get(name)

    def agents(self) -> list[Json]:
        return self._agents.all()

    def delete_agent(self, name: str) -> None:
        self._agents.delete(name)

    def table(self, name: str) -> Json:
        return self._agents.table(name)

    def table_csv(self, name: str) -> str:
        return self._agents.table_csv(name)

    def ue(self, name: str, ue: str | int) -> Json:
        return self._agents.ue(name, str(ue))

    def forget_ue(self, name: str, ue: str | int) -> None:
        self._agents.forget_ue(name, str(ue))

    def export_agent(self, name: str) -> Json:
        return self._agents.export(name)

    def import_agent(self, name: str, document: Mapping[str, Any]) -> Json:
        return self._agents.import_(name, _parse_export(wire.encode(document)))

    def clone_agent(self, name: str, new_name: str) -> Json:
        return self._agents.clone(name, new_name)

    def close(self) -> None:
        self._cache.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, batch: Batch) -> Batch:
        if time.monotonic() > self._swept_s + _SWEEP_EVERY_S:
            self._swept_s = time.monotonic()
            sweep(self._cache)
        run_batches(self._cache, [batch])
        return batch
