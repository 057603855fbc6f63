"""The controller beside the textbook service: throughput, latency, scaling and long runs.

    python -m benchmarks.controller [--seconds S] [throughput|latency|scaling|messages]...

A loop is one decision and its feedback. Client, service and Redis share the machine.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, repeat
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx
from redis import Redis

from benchmarks.controller_load import Run, measure, rows_for, single_calls, steps
from benchmarks.machine import hardware
from linkadapt.client import Client
from linkadapt.policies.registry import DEFAULT_KIND
from tests.support import ROOT, environment, free_port, redis_server, running, service, wait_for

KINDS = ("qlearning", DEFAULT_KIND)
PERSISTENCE = {
    "in memory": (),
    "synced at every write": ("--appendonly", "yes", "--appendfsync", "always"),
}
ROUNDS = 3


@contextmanager
def controller(*options: str, **variables: str) -> Iterator[Any]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with (
        service("controller", *options, env=variables, **pipes) as process,
        Client(process.url) as process.client,
    ):
        yield process


@contextmanager
def both_services(*redis_options: str) -> Iterator[tuple[int, Any]]:
    """The baseline's port and the controller, on one Redis."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.baseline:app", "--port", port]
    command += ["--loop", "uvloop", "--http", "httptools", "--log-level", "warning"]
    with (
        TemporaryDirectory() as folder,
        redis_server(folder, *redis_options) as redis,
        running(command, env=environment(REDIS_URL=redis.url), cwd=ROOT),
        controller(REDIS_URL=redis.url) as ours,
    ):
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False), "baseline")
        yield port, ours


def make_agents(ours: Any, kind: str, count: int = 1, prefix: str = "") -> list[str]:
    names = [f"{prefix}{kind}-{number}" for number in range(count)]
    for name in names:
        ours.client.put_agent(name, {"policy": {"kind": kind}})
    return names


def header(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def percentiles_ms(run: Run) -> str:
    times_s = run.latencies_s
    return " | ".join(f"{1e3 * times_s[int(share * len(times_s))]:.2f}" for share in (0.5, 0.99))


def throughput(seconds: float) -> None:
    header("Redis", "Service", "Calls", f"Loops/s, median of {ROUNDS}", "Times the baseline")
    for persistence, options in PERSISTENCE.items():
        with both_services(*options) as (baseline, ours):
            cases = {"baseline | single, 64 connections": (baseline, single_calls({}), 64)}
            for kind in KINDS:
                single, stepped = make_agents(ours, kind, 2)
                caller = single_calls({"agent": single})
                cases[f"`{kind}` | single, 64 connections"] = ours.port, caller, 64
                for label, many in (("1 connection", 1), ("4 connections", 4)):
                    groups = [
                        rows_for([stepped], range(256 * n, 256 * n + 256)) for n in range(many)
                    ]
                    caller = steps(cycle(groups))
                    cases[f"`{kind}` | `/step`, 256 UEs, {label}"] = ours.port, caller, many
            # The cases take turns, so that a slow spell of the machine meets them all.
            rounds = [
                [
                    measure(port, caller, seconds, many).loops_per_s
                    for port, caller, many in cases.values()
                ]
                for _ in range(ROUNDS)
            ]
            rates = [median(case) for case in zip(*rounds, strict=True)]
            for label, rate in zip(cases, rates, strict=True):
                print(f"| {persistence} | {label} | {rate:,.0f} | {rate / rates[0]:.1f} |")


def latency(seconds: float) -> None:
    header("One caller: store", "Service", "Request", "p50 ms", "p99 ms", "Loops/s")

    def show(store: str, label: str, run: Run) -> None:
        print(f"| {store} | {label} | {percentiles_ms(run)} | {run.loops_per_s:,.0f} |")

    def transports(store: str, ours: Any) -> None:
        (agent,) = make_agents(ours, DEFAULT_KIND)
        one_loop = steps(repeat(rows_for([agent], range(1))))
        for label, caller, stream in (
            ("`/decide` or `/feedback`", single_calls({"agent": agent}), False),
            ("`/step`, one loop", one_loop, False),
            ("`/stream`, one loop", one_loop, True),
        ):
            show(
                store, f"`{DEFAULT_KIND}` | {label}", measure(ours.port, caller, seconds, 1, stream)
            )

    for persistence, options in PERSISTENCE.items():
        with both_services(*options) as (baseline, ours):
            run = measure(baseline, single_calls({}), seconds)
            show(f"Redis, {persistence}", "baseline | `/decide` or `/feedback`", run)
            transports(f"Redis, {persistence}", ours)
    with controller() as ours:
        transports("SQLite, synced at every write", ours)


def scaling(seconds: float) -> None:
    """Every step has 10 rows, for UEs or agents taken in turn, so only the population differs.

    With many agents a step commits to two: it has one's feedback and the next one's decisions.
    """
    header("Policy", "Agents", "UEs", "µs a loop, 10 a step", "Redis bytes per UE")
    with (
        TemporaryDirectory() as folder,
        redis_server(folder) as redis,
        controller(REDIS_URL=redis.url) as ours,
        Redis.from_url(redis.url) as memory,
    ):
        for kind in KINDS:
            for agents, ues in ((1, 10), (1, 1000), (1, 100_000), (1000, 10)):
                names = make_agents(ours, kind, agents, f"{agents}x{ues}-")
                rows = rows_for(names, range(ues))
                before = memory.info("memory")["used_memory_dataset"]
                for at in range(0, len(rows), 2000):
                    made = ours.client.step(decide=rows[at : at + 2000])["decisions"]
                    ours.client.step([{"decision_id": d["decision_id"], "ack": True} for d in made])
                grown = memory.info("memory")["used_memory_dataset"] - before
                size = f"{grown / len(rows):.0f}" if ues == 100_000 else ""
                batches = [rows[at : at + 10] for at in range(0, len(rows), 10)]
                run = measure(ours.port, steps(cycle(batches)), seconds)
                loop_us = 1e6 / run.loops_per_s
                print(f"| `{kind}` | {agents:,} | {len(rows):,} | {loop_us:.1f} | {size} |")


def messages(seconds: float) -> None:
    header("`/stream` on a throwaway store: agents", "UEs each", "p50 ms", "p99 ms", "Loops/s")
    with controller("--throwaway") as ours:
        for kind, agents, ues in (("qlearning", 10, 1), ("olla", 57, 10), ("olla", 42, 16)):
            rows = rows_for(make_agents(ours, kind, agents, f"{agents}-"), range(ues))
            run = measure(ours.port, steps(repeat(rows)), seconds, stream=True)
            print(f"| {agents} `{kind}` | {ues} | {percentiles_ms(run)} | {run.loops_per_s:,.0f} |")


def main() -> None:
    parts = {part.__name__: part for part in (throughput, latency, scaling, messages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--seconds", type=float, default=0.8, help="of each timing")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"there is no part {unknown.pop()!r}")
    print(hardware())
    for name in arguments.parts or parts:
        parts[name](arguments.seconds)


if __name__ == "__main__":
    main()
