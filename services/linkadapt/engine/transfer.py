"""An agent as versioned JSON, and back."""

import base64
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkadapt.api.agents import EXPORT_FORMAT, AgentExport, ExportedUe
from linkadapt.api.problem import invalid
from linkadapt.engine import views
from linkadapt.engine.agent import Agent
from linkadapt.engine.explain import REPORTS, plain
from linkadapt.engine.setup import Setup

_REPORT_CODES = {name: code for code, name in REPORTS.items()}


def export(agent: Agent, now_s: float) -> dict[str, Any]:
    """The document for an agent with all its UEs loaded."""
    ues = [
        {
            "ue": name,
            "decisions": ue.count,
            "time_ms": ue.time_ms,
            "report": REPORTS[ue.report],
            "cqi": ue.cqi,
            "snr_db": ue.snr_db,
            "report_time_ms": plain(ue.report_time_ms),
            "record": base64.b64encode(_sealed(bytes(agent.record(ue)))).decode(),
        }
        for name in sorted(agent.ues)
        if (ue := agent.live_ue(name, now_s))
    ]
    return {
        "format_version": EXPORT_FORMAT,
        "settings": agent.setup.settings.model_dump(mode="json"),
        "stats": views.stats(agent.counters()),
        "table": _to_lists(agent.table),
        "layout": agent.setup.layout,
        "ues": ues,
    }


def imported(name: str, setup: Setup, document: AgentExport, now_s: float) -> Agent:
    """A new agent with what the document holds. Its UEs count as seen now."""
    if document.layout not in (None, setup.layout):
        raise invalid("layout", f"policy {setup.kind} now has another table or UE record")
    agent, stats = Agent(name, setup), document.stats
    agent.decisions, agent.feedback = stats.decisions, stats.feedback
    agent.acks, agent.nacks = stats.acks, stats.nacks
    if document.table is not None and agent.table.size:
        _fill(agent.table, document.table, "table")
    for place, each in enumerate(document.ues):
        _add_ue(agent, each, f"ues[{place}]", now_s)
    return agent


def _add_ue(agent: Agent, given: ExportedUe, field: str, now_s: float) -> None:
    try:
        sealed = base64.b64decode(given.record, validate=True)
    except ValueError:
        sealed = b""
    if sealed != _sealed(sealed[:-4]) or len(sealed) - 4 != agent.setup.ue.nbytes:
        raise invalid(f"{field}.record", "it is damaged, or another policy's; export it again")
    if given.cqi >= agent.setup.link.cqi_count:
        raise invalid(f"{field}.cqi", f"it must be below {agent.setup.link.cqi_count}")
    if str(given.ue) in agent.ues:
        raise invalid(f"{field}.ue", "this UE is listed twice")
    ue = agent.new_ue(str(given.ue), now_s)
    agent.set_record(ue, sealed[:-4])
    ue.count, ue.time_ms = given.decisions, given.time_ms
    ue.report, ue.cqi, ue.snr_db = _REPORT_CODES[given.report], given.cqi, given.snr_db
    ue.report_time_ms = math.nan if given.report_time_ms is None else given.report_time_ms
    ue.start_run([])


def _sealed(record: bytes) -> bytes:
    """With a checksum, since a compiled policy trusts its records."""
    return record + zlib.crc32(record).to_bytes(4)


def _to_lists(values: NDArray[Any]) -> Any:
    if values.dtype.names:
        return {name: _to_lists(values[name]) for name in values.dtype.names}
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        return np.where(np.isfinite(values), values.astype(object), values.astype(str)).tolist()
    return values.tolist()


def _fill(target: NDArray[Any], given: Any, field: str) -> None:
    if names := target.dtype.names:
        if not isinstance(given, dict) or set(given) != set(names):
            raise invalid(field, f"it must have the fields {', '.join(names)}")
        for name in names:
            _fill(target[name], given[name], f"{field}.{name}")
        return
    try:
        values = np.array(given, target.dtype)
    except (TypeError, ValueError, OverflowError):
        raise invalid(field, "it must hold numbers, in lists of equal length") from None
    if values.shape != target.shape:
        raise invalid(field, f"its shape is {values.shape}, and the settings need {target.shape}")
    # Only a policy that starts with NaN or infinity in its table may be given more.
    if values.dtype.kind == "f" and np.isfinite(target).all() and not np.isfinite(values).all():
        raise invalid(field, "it must hold finite numbers")
    target[...] = values
