"""What an agent shows of itself: its settings, its table, one UE, and its CQI-to-MCS mapping."""

import csv
import io
from typing import Any

import numpy as np

from linkadapt.api.agents import Stats
from linkadapt.api.steps import Step
from linkadapt.engine import steps
from linkadapt.engine.agent import Agent, Counters
from linkadapt.engine.batch import DEFAULT, Batch
from linkadapt.engine.explain import REPORTS, plain
from linkadapt.engine.setup import PolicyFault, Setup
from linkadapt.engine.ue import Ue
from linkadapt.policies.base import NO_REPORT


def stats(counters: Counters) -> dict[str, int]:
    return {name: getattr(counters, name) for name in Stats.model_fields}


def info(name: str, settings: dict[str, Any], counters: Counters) -> dict[str, Any]:
    return {"name": name, **settings, "ues": counters.ues, "stats": stats(counters)}


def agent_info(agent: Agent) -> dict[str, Any]:
    return info(agent.name, agent.setup.settings.model_dump(mode="json"), agent.counters())


def table(agent: Agent) -> dict[str, Any]:
    """The policy's view, cut to the agent's MCS limits."""
    setup, link = agent.setup, agent.setup.link
    allowed = range(link.mcs_min, link.mcs_max + 1)
    shown: dict[str, Any] = {"states": [], "mcs": allowed, "q": [], "visits": []}
    if hasattr(setup.policy, "view"):
        view = setup.call("view", agent.table)
        try:
            shape = len(view["states"]), link.mcs_count
            cut = {key: np.reshape(view[key], shape)[:, allowed] for key in ("q", "visits")}
        except (KeyError, TypeError, ValueError) as error:
            cure = "must give states, and q and visits as [state, MCS] over the whole MCS table"
            raise PolicyFault(setup.kind, f"has a view() that {cure}") from error
        shown |= {**view, **cut, "mcs": allowed}
    return plain(shown)


def ue(agent: Agent, name: str, known: Ue, now_s: float) -> dict[str, Any]:
    report = {
        "given_as": REPORTS[known.report],
        "cqi": known.cqi,
        "snr_db": known.snr_db,
        "time_ms": known.report_time_ms,
    }
    return plain(
        {
            "ue": name,
            "decisions": known.count,
            "open_decisions": len(known.open),
            "idle_s": max(now_s - known.seen_s, 0.0),
            "time_ms": known.time_ms,
            "report": None if known.report == NO_REPORT else report,
            "state": agent.records[known.slot] if agent.setup.ue.nbytes else {},
        }
    )


def mapping_csv(frozen: Setup, table: np.ndarray) -> str:
    """The MCS for each CQI. `frozen` is the agent's setup in the phase that does not explore."""
    if hasattr(frozen.policy, "mapping"):
        rows = plain(frozen.call("mapping", table))
    else:
        scratch = Agent(DEFAULT, frozen)
        scratch.table[...] = table
        cqis = range(frozen.link.cqi_count)
        made = try_out(scratch, {"decide": [{"ue": cqi, "cqi": cqi} for cqi in cqis]})
        rows = [{"cqi": cqi, "mcs": each["mcs"]} for cqi, each in zip(cqis, made, strict=True)]
    for row in rows:
        order, rate, efficiency = frozen.mcs_rows[row["mcs"]]
        row |= {"modulation_order": order, "code_rate": rate, "spectral_efficiency": efficiency}
        row["snr_from_db"] = round(frozen.cqi_snr_db[row["cqi"]], 3)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def try_out(scratch: Agent, step: Step) -> list[Any]:
    """Run a step on an agent named `default` that is never stored."""
    batch = Batch(step)
    steps.learn(scratch, batch.parts[DEFAULT], batch.statuses, 0.0)
    steps.decide(scratch, batch.parts[DEFAULT], batch.decisions, 0.0)
    return batch.decisions


def warm_up(setup: Setup) -> None:
    """Compile the policy's kernels now, so that no decision waits for them."""
    scratch = Agent(DEFAULT, setup)
    (made,) = try_out(scratch, {"decide": [{"cqi": 1}]})
    try_out(scratch, {"feedback": [{"decision_id": made["decision_id"], "ack": True}]})
    scratch.changes()
