"""Running independent jobs side by side, each on whichever controller is free."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from threading import Event
from typing import NamedTuple

from linkadapt.api.protocol import Controller
from linkadapt.study.phases import Results
from linkadapt.study.progress import Observer, Progress


class Job(NamedTuple):
    run: Callable[[Controller, Observer], Results]
    work: int  # its weight in the progress


class _Stopped(Exception):
    """Ends a job because another failed, or the user interrupted."""


def run_jobs(
    jobs: Sequence[Job], controllers: Sequence[Controller], observer: Observer
) -> list[Results]:
    """Threads are enough: they mostly wait for a controller's process, or run kernels."""
    free: SimpleQueue[Controller] = SimpleQueue()
    for controller in controllers:
        free.put(controller)
    done, total, stop = [0.0] * len(jobs), sum(job.work for job in jobs), Event()

    def tell(index: int, progress: Progress) -> None:
        if stop.is_set():
            raise _Stopped
        done[index] = progress.fraction * jobs[index].work
        observer(replace(progress, fraction=sum(done) / total))

    def run(index: int) -> Results:
        controller = free.get()
        try:
            return jobs[index].run(controller, partial(tell, index))
        finally:
            free.put(controller)

    if len(controllers) == 1:
        return [run(index) for index in range(len(jobs))]
    pool = ThreadPoolExecutor(len(controllers))
    try:
        futures = [pool.submit(run, index) for index in range(len(jobs))]
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
