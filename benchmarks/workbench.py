"""How fast logs load, and what the Gymnasium environment costs over the bare world."""

import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.machine import hardware
from linkadapt.gym import VectorLinkEnv
from linkadapt.sim.rows import Row
from linkadapt.sim.trace_log import read_log
from linkadapt.sim.world import World

ROUNDS, STEPS = 5, 2000


def load_seconds(rows: int, dated: bool) -> float:
    """A log of 20 columns and 30 interleaved UEs."""
    rng, ticks = np.random.default_rng(0), np.arange(rows) // 30
    dates = pd.date_range("2024-01-01", periods=ticks[-1] + 1, freq="s")
    log = pd.DataFrame(
        {
            "timestamp": dates.strftime("%Y.%m.%d_%H.%M.%S")[ticks] if dated else 10**12 + ticks,
            "rnti": np.arange(rows) % 30,
            "sinr": rng.normal(10, 5, rows).round(2),
            **{f"other{i}": rng.integers(1000, size=rows, dtype=np.int16) for i in range(17)},
        }
    )
    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(Path(folder) / "log.csv", index=False)
        start = perf_counter()
        read = read_log(Path(folder) / "log.csv")
        seconds = perf_counter() - start
    assert sum(len(series.values) for series in read.series) == rows
    return seconds


def steps_per_second(ues: int) -> tuple[float, float]:
    """The world's and the environment's, on the cheapest channel and PHY, taking turns."""
    envs = VectorLinkEnv(ues, "field", "walking", {"deployment.frames": ROUNDS * STEPS})
    envs.reset(seed=1)
    world = World(envs.scenario, "deployment", [Row(name="bare", policy={"kind": "table"})])
    actions, mcs = np.full(ues, 10), np.full((1, ues), 10)
    seconds = np.zeros((ROUNDS, 2))
    for round_ in seconds:
        start = perf_counter()
        for _ in range(STEPS):
            world.observe()
            world.transmit(mcs)
        middle = perf_counter()
        for _ in range(STEPS):
            envs.step(actions)
        round_[:] = middle - start, perf_counter() - middle
    bare, wrapped = STEPS / np.median(seconds, axis=0)
    return bare, wrapped


def main() -> None:
    print(f"{hardware()}\n\n| Log | Rows | Seconds to load |\n|---|---:|---:|")
    for name, rows, dated in (
        ("Unix times", 100_000, False),
        ("Unix times", 1_000_000, False),
        ("Dates", 1_000_000, True),
    ):
        print(f"| {name} | {rows:,} | {load_seconds(rows, dated):.2f} |")
    print("\n| UEs | World, steps/s | Gymnasium, steps/s | Ratio |\n|---:|---:|---:|---:|")
    for ues in (1, 16, 256):
        bare, wrapped = steps_per_second(ues)
        print(f"| {ues} | {bare:,.0f} | {wrapped:,.0f} | {wrapped / bare:.2f} |")


if __name__ == "__main__":
    main()
