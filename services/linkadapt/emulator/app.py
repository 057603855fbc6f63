"""The emulator's routes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path as FilePath
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, Path, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from linkadapt.api.problem import Problem
from linkadapt.emulator import admission
from linkadapt.emulator.models import (
    Live,
    Run,
    RunDetails,
    RunList,
    RunRequest,
    ScenarioInfo,
    ScenarioList,
)
from linkadapt.emulator.runs import LATEST, Runs
from linkadapt.errors import UserError
from linkadapt.report.page import ASSETS
from linkadapt.web.app import Service

MAX_BODY_BYTES = 256 << 10
STATIC = FilePath(__file__).with_name("static")
_SMALL = {
    "extends": "quick",
    "name": "small",
    "phy": "curves",
    "learning": {"frames": 5},
    "deployment": {"frames": 5, "ues": 5},
}
_REQUESTS = {
    "small": {"summary": "A scenario object", "value": {"scenario": _SMALL}},
    "quick": {"summary": "A built-in scenario", "value": {"scenario": "quick"}},
    "overrides": {
        "summary": "With overrides",
        "value": {"scenario": "quick", "seed": 2, "set": ["deployment.ues=10"]},
    },
    "tune": {"summary": "Antenna tuning", "value": {"scenario": "tune"}},
}

router = APIRouter()


def create_app(runs: Runs, first: admission.Study | None = None) -> FastAPI:
    """The service. It runs `first` as soon as it starts."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.runs = runs
        if first:
            runs.submit(first)
        yield
        await runs.close()

    return bare_app(lifespan)


def bare_app(lifespan: Callable[[FastAPI], AbstractAsyncContextManager] | None = None) -> FastAPI:
    """The routes alone, which is all that the OpenAPI spec needs."""
    app = Service(
        title="linkadapt emulator",
        description="Runs scenarios against the controller that it was started with. "
        "The page at / starts, watches and compares them.",
        lifespan=lifespan,
        body_limit=lambda path: MAX_BODY_BYTES,
    )
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/report-assets", StaticFiles(directory=ASSETS))
    app.mount("/plotly", StaticFiles(packages=[("plotly", "package_data")]))
    return app


async def _runs(request: Request) -> Runs:
    return request.app.state.runs


TheRuns = Annotated[Runs, Depends(_runs)]


async def _run(
    runs: TheRuns,
    id: Annotated[
        str,
        Path(
            description=f'A run\'s id, or "{LATEST}" for the newest.',
            openapi_examples={LATEST: {"value": LATEST}},
        ),
    ],
) -> Run:
    return runs.find(id)


TheRun = Annotated[Run, Depends(_run)]


@router.get("/", include_in_schema=False)
def page() -> FileResponse:
    # No other site may frame the page, and so lure a click onto its buttons.
    headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
    return FileResponse(STATIC / "index.html", headers=headers)


@router.get("/scenarios")
def list_scenarios() -> ScenarioList:
    """The built-in scenarios."""
    return ScenarioList(
        scenarios=[
            ScenarioInfo(name=name, description=admission.describe(name))
            for name in admission.builtin_names()
        ]
    )


@router.post("/runs", status_code=201)
async def start_run(
    request: Annotated[RunRequest, Body(openapi_examples=_REQUESTS)],
    runs: TheRuns,
    response: Response,
) -> Run:
    """Queue a run. One runs at a time. Its agents are named `<run id>-<row name>`."""
    study = await asyncio.to_thread(admission.admit, request)
    await asyncio.to_thread(admission.check_policies, study, runs.controller)
    run = runs.submit(study, request.set)
    response.headers["Location"] = f"/runs/{run.id}"
    return run


@router.get("/runs")
async def list_runs(runs: TheRuns) -> RunList:
    return RunList(runs=runs.newest_first())


@router.get("/runs/{id}")
def get_run(run: TheRun, runs: TheRuns) -> RunDetails:
    """A run's state and progress, and its results once it is done."""
    run = run.model_copy()  # It may end while this thread reads its files.
    return RunDetails(**dict(run), results=runs.shelf.summary(run), files=runs.shelf.files(run))


@router.get("/runs/{id}/live")
async def watch_run(
    run: TheRun,
    runs: TheRuns,
    row: Annotated[str | None, Query(description="An agent; otherwise the first.")] = None,
) -> Live:
    """The run's latest samples, taken about five times a second, and one agent's table."""
    return await runs.live(run, row)


@router.get("/runs/{id}/files/{name:path}", response_class=FileResponse)
def get_file(
    run: TheRun,
    runs: TheRuns,
    name: Annotated[str, Path(openapi_examples={"summary": {"value": "summary.csv"}})],
) -> FileResponse:
    """A file of a run that is done, such as report.html."""
    if run.state != "done":
        raise Problem(404, f"The run is {run.state}. It has files once it is done.", "id")
    if name not in runs.shelf.files(run):
        raise Problem(404, "The run has no such file. GET /runs/{id} lists its files.", "name")
    return FileResponse(runs.shelf.results(run) / name)


@router.post("/runs/{id}/cancel")
async def cancel_run(run: TheRun, runs: TheRuns) -> Run:
    """Stop a queued or running run. One that has ended stays as it is."""
    await runs.cancel(run)
    return run


@router.delete("/runs/{id}", status_code=204)
async def delete_run(run: TheRun, runs: TheRuns) -> None:
    """Stop a run, and delete its files and its agents in the controller."""
    await runs.delete(run)


@router.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def readiness(runs: TheRuns) -> dict[str, str]:
    """503 while the controller does not answer."""
    try:
        runs.controller.get_agent("default")
    except UserError as error:
        raise Problem(503, "The controller does not answer.") from error
    return {"status": "ready"}
