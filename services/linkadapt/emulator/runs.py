"""The queue: one run at a time, each in a process of its own. Only the event loop changes it."""

import asyncio
import json
import logging
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any

from linkadapt.api.problem import Problem
from linkadapt.client import Client
from linkadapt.emulator.admission import Study
from linkadapt.emulator.models import Live, Run, Sample
from linkadapt.emulator.shelf import Shelf
from linkadapt.errors import UserError
from linkadapt.sim.scenario import Scenario

MAX_WAITING_RUNS = 16
MAX_KEPT_RUNS = 500
KEPT_SAMPLES = 600
LATEST = "latest"

log = logging.getLogger(__name__)


@dataclass
class _Job:
    """What a run has only until it ends."""

    study: Study
    task: asyncio.Task[None] = field(init=False)
    samples: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=KEPT_SAMPLES))
    agents: dict[str, str] = field(default_factory=dict)


class Runs:
    def __init__(self, shelf: Shelf, controller_url: str, token: str | None) -> None:
        self.shelf = shelf
        self.controller = Client(controller_url, token=token, retries=1)  # Someone is waiting.
        self._address = {"url": controller_url, "token": token}
        self._runs = {run.id: run for run in shelf.load()}
        self._jobs: dict[str, _Job] = {}
        self._turn = asyncio.Lock()  # first come, first served

    def newest_first(self) -> list[Run]:
        return list(reversed(self._runs.values()))

    def find(self, run_id: str) -> Run:
        if run_id == LATEST and self._runs:
            return self.newest_first()[0]
        if run_id not in self._runs:
            raise Problem(404, "There is no such run. GET /runs lists them.", "id")
        return self._runs[run_id]

    def submit(self, study: Study, overrides: Sequence[str] = ()) -> Run:
        if len(self._jobs) > MAX_WAITING_RUNS:
            raise Problem(429, f"{MAX_WAITING_RUNS} runs are waiting. Cancel one, or try later.")
        if len(self._runs) >= MAX_KEPT_RUNS:
            raise Problem(429, f"The emulator keeps {MAX_KEPT_RUNS} runs. Delete one first.")
        run = Run(
            id=f"r{token_hex(5)}",
            kind="link" if isinstance(study, Scenario) else "tune",
            name=study.name,
            seed=study.seed,
            set=list(overrides),
            created=datetime.now(UTC),
        )
        try:
            self.shelf.save(run)
        except OSError as error:
            raise Problem(503, f"The run cannot be stored: {error.strerror}.") from error
        job = self._jobs[run.id] = _Job(study)
        job.task = asyncio.create_task(self._work(run, job))
        job.task.add_done_callback(lambda task: self._finish(run, task))
        self._runs[run.id] = run
        return run

    async def cancel(self, run: Run) -> None:
        """Return once the run has ended, however it did."""
        if job := self._jobs.get(run.id):
            if not job.task.cancelling():
                job.task.cancel()
            await asyncio.wait([job.task])

    async def delete(self, run: Run) -> None:
        await self.cancel(run)
        try:
            await asyncio.to_thread(self._delete_agents, run)
        except UserError as error:
            raise Problem(503, f"The run is kept until its agents can go too: {error}") from error
        if self._runs.pop(run.id, None):
            await asyncio.to_thread(self.shelf.remove, run)

    async def close(self) -> None:
        await asyncio.gather(*(self.cancel(self._runs[run_id]) for run_id in self._jobs))
        self.controller.close()

    async def live(self, run: Run, row: str | None) -> Live:
        job = self._jobs.get(run.id)
        moments = list(job.samples) if job else await asyncio.to_thread(self.shelf.samples, run)
        rows = list(dict.fromkeys(name for moment in moments for name in moment["rows"]))
        row = row if row in rows else next(iter(rows), None)
        samples = [Sample(**moment, **moment["rows"].get(row, {})) for moment in moments]
        agent = job.agents.get(row or "") if job else None
        table = await asyncio.to_thread(self._table, run, row, agent)
        return Live(rows=rows, row=row, samples=samples, table=table)

    def _table(self, run: Run, row: str | None, agent: str | None) -> dict[str, Any] | None:
        if agent:
            with suppress(UserError):  # If the controller is gone, the run itself says so.
                return self.controller.table(agent)
        return next((t for t in reversed(self.shelf.tables(run)) if t["agent"] == row), None)

    def _delete_agents(self, run: Run) -> None:
        for agent in self.controller.agents() if run.kind == "link" else []:
            if agent["name"].startswith(f"{run.id}-"):
                try:
                    self.controller.delete_agent(agent["name"])
                except Problem as problem:
                    if problem.status != 404:
                        raise

    async def _work(self, run: Run, job: _Job) -> None:
        async with self._turn:
            run.state, run.stage = "running", "starting"
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "linkadapt.emulator.job"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=1 << 24,
                start_new_session=True,  # Ctrl-C is the service's to handle
            )
            try:
                await self._follow(run, job, process)
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()

    async def _follow(self, run: Run, job: _Job, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        order = {"id": run.id, "kind": run.kind, "folder": str(self.shelf.results(run))}
        order["settings"] = job.study.model_dump_json()
        process.stdin.write(json.dumps(order | self._address).encode() + b"\n")
        async for line in process.stdout:
            message = json.loads(line)
            if "error" in message:
                raise UserError(message["error"])
            run.progress, run.stage = message["fraction"], message["stage"]
            job.agents = message["agents"]
            if message["live"]:
                job.samples.append({"progress": run.progress, **message["live"]})
        if code := await process.wait():
            raise UserError(f"The run's process ended with code {code}. See the emulator's log.")

    def _finish(self, run: Run, task: asyncio.Task[None]) -> None:
        if task.cancelled():
            run.state = "cancelled"
        elif error := task.exception():
            run.state, run.error = "failed", str(error)
        else:
            run.state, run.progress, run.stage = "done", 1.0, ""
        log.info("Run %s (%s): %s", run.id, run.name, run.error or run.state)
        self.shelf.save(run, self._jobs.pop(run.id).samples)
