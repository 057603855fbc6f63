"""The scenario that `linkadapt replay` builds around a log."""

from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import Any

from linkadapt.sim import catalog
from linkadapt.sim.scenario import Scenario
from linkadapt.sim.trace import TraceSettings
from linkadapt.sim.trace_log import Log

POLICIES = ("tracking-q", "thompson", "qlearning", "olla", "table")
SLOTS_MS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
MOST_SLOTS = 40_000


def replay_scenario(
    path: Path, channel: Mapping[str, Any], overrides: Mapping[str, Any]
) -> tuple[Scenario, list[str]]:
    """Every policy on each of the log's UEs, from start to end; and what to tell the user."""
    data = {
        "name": "replay",
        "description": f"The policies on {path.name}, each from a cold start.",
        "data_dir": str(path.parent.resolve()),
        "slots_per_frame": 1,
        "channel": {"kind": "trace", "path": path.name, **channel},
        "reports": {"period_ms": 10, "delay_ms": 4},
        "feedback": {"delay_ms": 4},
        "agents": [{"name": kind, "policy": {"kind": kind}} for kind in POLICIES],
    }
    scenario = catalog.from_data(data, "replay", overrides)
    trace = scenario.channel
    if not isinstance(trace, TraceSettings):
        return scenario, []
    log = trace.logs(Path(scenario.data_dir))[0]
    length_ms = max(map(log.length_ms, log.series))
    slot_ms = scenario.slot_ms if "slot_ms" in overrides else _slot_ms(log, length_ms, trace)
    fitted = {
        "slot_ms": slot_ms,
        "deployment.frames": ceil(round(length_ms / slot_ms / scenario.slots_per_frame, 6)),
        "deployment.ues": len(log.series),
    }
    scenario = catalog.with_overrides(scenario, fitted | dict(overrides))
    reports = scenario.reports
    pace = (
        f"Each UE is sent a block every {slot_ms:g} ms (--slot-ms). It reports every "
        f"{max(reports.period_ms[0], slot_ms):g} ms, "
        f"{round(reports.delay_ms / slot_ms) * slot_ms:g} ms late."
    )
    return scenario, [*trace.notes(Path(scenario.data_dir)), pace]


def _slot_ms(log: Log, length_ms: float, trace: TraceSettings) -> float:
    """A slow log has nothing to show in every millisecond, unless fading is added."""
    if log.interval_ms < 1:
        return max(log.interval_ms, 0.125)
    if trace.doppler_hz:
        return 1.0
    possible = [slot_ms for slot_ms in SLOTS_MS if slot_ms <= log.interval_ms]
    enough = (slot_ms for slot_ms in possible if length_ms / slot_ms <= MOST_SLOTS)
    return float(next(enough, min(log.interval_ms, SLOTS_MS[-1])))
