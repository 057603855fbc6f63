"""Running a sweep on this machine's cores or on a Dask cluster, and resuming it."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from linkadapt.errors import InputError, UserError, import_extra
from linkadapt.local import LocalController
from linkadapt.report.csv import write_csv
from linkadapt.sim import catalog
from linkadapt.sim.printing import as_toml
from linkadapt.study.cores import usable_cores
from linkadapt.study.progress import Observer, Progress, ignore
from linkadapt.study.results import DEFAULT_PARENT, RESULT_FILES, Folder
from linkadapt.study.runner import measure
from linkadapt.study.scheduler import NO_CELL, Agents
from linkadapt.study.sweep_plan import Point, Sweep, code_digest, digest, points

POINTS_DIR = "points"
CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class SweepResult:
    folder: Path
    summary: pd.DataFrame
    notes: list[str]
    ran: int
    reused: int


def run_point(point: Point) -> dict[str, Any]:
    """What a worker does. The result is plain JSON, which keeps every float exactly."""
    if point.code != code_digest():
        raise UserError("A worker's linkadapt differs from the sweep's. Install the same on each")
    try:
        with LocalController(policies=point.policy_files) as controller:
            _check_files(point)
            results = measure(point.scenario, controller)
            _check_files(point)
    except UserError as error:
        raise UserError(f"At {point}: {error}") from error
    return {"summary": results.summary.to_dict("records"), "notes": results.notes}


def _check_files(point: Point) -> None:
    for path, expected in point.digests.items():
        if digest(path) != expected:
            raise UserError(f"{path} has changed since the sweep began, or a worker lacks it")


def run_sweep(
    sweep: Sweep,
    out: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer = ignore,
) -> SweepResult:
    """Run the points that `out` does not hold yet, and write the CSV and the report."""
    from linkadapt.report.sweep import write_sweep_report

    grid = points(sweep)
    _check_agents(grid, sweep.seeds[0])
    keys = [point.key for point in grid]
    # The default folder is named by its content, so the same command resumes.
    stem = f"sweep-{sweep.scenario.name}-{sha256(''.join(keys).encode()).hexdigest()[:8]}"
    folder = Folder(out or DEFAULT_PARENT / stem)
    store = _claim(folder.path, sweep, set(keys))
    missing = {k: point for k, point in zip(keys, grid, strict=True) if _read(store, k) is None}

    def tell(left: int) -> None:
        done = len(grid) - left
        observer(Progress(done / len(grid), f"{done} of {len(grid)} runs"))

    tell(len(missing))
    if missing:
        with _executor(scheduler, min(jobs or usable_cores(), len(missing))) as executor:
            futures = {executor.submit(run_point, point): key for key, point in missing.items()}
            for future in as_completed(list(futures)):
                _write_whole(store / f"{futures.pop(future)}.json", json.dumps(future.result()))
                tell(len(futures))

    rows = []
    notes: dict[str, None] = {}
    for key, point in zip(keys, grid, strict=True):
        result = _read(store, key) or {}
        rows += [point.labels | row for row in result["summary"]]
        notes |= dict.fromkeys(result["notes"])
    summary = pd.DataFrame(rows)
    write_csv(summary, folder.path / "summary.csv")
    folder.write_record("sweep", sweep, seed=sweep.seeds[0], notes=list(notes), runs=len(grid))
    write_sweep_report(folder.path, summary, list(sweep.vary), list(notes), as_toml(sweep))
    return SweepResult(folder.path, summary, list(notes), len(missing), len(grid) - len(missing))


def _check_agents(grid: list[Point], seed: int) -> None:
    """A bad policy parameter at the last point should not wait for the others to finish."""
    for point in (point for point in grid if point.scenario.seed == seed):
        for case in catalog.cases(point.scenario).values():
            with LocalController(policies=point.policy_files) as controller:
                agents = Agents(controller, case, "")
                for row in case.agents:
                    try:
                        agents.name(row, NO_CELL)
                    except UserError as error:
                        raise InputError(f"At {point}, agent {row.name}: {error}") from error


def _claim(folder: Path, sweep: Sweep, keys: set[str]) -> Path:
    """A folder can take more points, but never lose the ones that it has."""
    store = folder / POINTS_DIR
    if not store.is_dir() and (held := [f for f in RESULT_FILES if (folder / f).exists()]):
        raise InputError(f"{folder} already holds {held[0]}. Choose another --out, or remove it")
    if others := {file.stem for file in store.glob("*.json")} - keys:
        raise InputError(
            f"{folder} holds {len(others)} runs that are not in this sweep: a setting, a file or "
            "linkadapt itself differs. Choose another --out, or give the earlier settings again"
        )
    try:
        store.mkdir(parents=True, exist_ok=True)
        _write_whole(folder / catalog.RERUN_FILE, as_toml(sweep))
    except OSError as error:
        raise InputError(f"Cannot write results to {error.filename}: {error.strerror}") from error
    return store


def _read(store: Path, key: str) -> dict[str, Any] | None:
    """None for a point that is missing, or that a power cut left unfinished."""
    try:
        return dict(json.loads((store / f"{key}.json").read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def _write_whole(path: Path, text: str) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


@contextmanager
def _executor(scheduler: str | None, jobs: int) -> Iterator[Executor]:
    if scheduler:
        distributed = import_extra("distributed", "dask")
        try:
            client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {scheduler}: {error}") from error
        with client:  # closing it withdraws the runs that are still waiting
            yield client.get_executor(pure=False)
        return
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (lifeline,))
    try:
        yield pool
    except BrokenExecutor as error:
        raise UserError(
            "A worker process died. If memory ran out, give fewer --jobs. Finished runs are kept"
        ) from error
    finally:
        held.close()
        pool.shutdown(cancel_futures=True)


def _start_worker(lifeline: Any) -> None:
    """A worker ends as soon as the sweep lets go of the pipe, even by being killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
