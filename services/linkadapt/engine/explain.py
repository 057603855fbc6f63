"""Why this MCS? The engine's part of the answer, joined to the policy's."""

import math
from typing import Any

import numpy as np

from linkadapt.engine.agent import Agent
from linkadapt.policies import base

REPORTS = {base.NO_REPORT: "none", base.CQI_REPORT: "cqi", base.SNR_REPORT: "snr_db"}
_FRESHNESS = {base.REPEAT: "repeat", base.NEW: "new", base.UNKNOWN: "unknown"}


def explain(agent: Agent, row: Any) -> dict[str, Any]:
    """The reasons for the decision just made in `row`."""
    setup, link = agent.setup, agent.setup.link
    report = None
    if row["report"] != base.NO_REPORT:
        report = {
            "given_as": REPORTS[row["report"]],
            "cqi": row["cqi"],
            "snr_db": row["snr_db"],
            "freshness": _FRESHNESS[row["freshness"]],
            "age_ms": row["time_ms"] - row["report_time_ms"] if row["clock"] else None,
        }
    bound_by = None
    if row["mcs"] == row["mcs_max"]:
        bound_by = "request.mcs_max" if row["mcs_max"] < link.mcs_max else "agent.mcs_max"
    if row["mcs"] == row["mcs_min"] and bound_by != "request.mcs_max":
        bound_by = "request.mcs_min" if row["mcs_min"] > link.mcs_min else "agent.mcs_min"
    reasons: dict[str, Any] = {
        "policy": setup.kind,
        "phase": link.phase,
        "report": report,
        "estimate": None,
        "candidates": [],
        "limits": {"mcs_min": row["mcs_min"], "mcs_max": row["mcs_max"]},
        "bound_by": bound_by,
    }
    if hasattr(setup.policy, "explain"):
        reasons |= setup.call("explain", agent.table, agent.records, row) or {}
    return plain(reasons)


def plain(value: Any) -> Any:
    """What JSON can hold: records become dicts, arrays lists, and NaN or infinity null."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.names:
            record: Any = value
            return {name: plain(record[name]) for name in value.dtype.names}
        if value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all()):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
