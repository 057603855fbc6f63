"""What `explain` and `/table` show, in dB and Hz."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkadapt.policies.tracking import qtable
from linkadapt.policies.tracking.choice import UNRATED
from linkadapt.policies.tracking.state import BIAS, DEPTH, FILTERS, HOME, WARP, WEIGHT


def explanation(model: Any, ue: Any, work: Any) -> dict[str, Any]:
    """The belief behind a choice, and each MCS that was in the running."""
    belief = work["belief"] if ue["waiting_count"] else ue["belief"]
    weight, bias, depth = (belief["bank"][at : at + FILTERS] for at in (WEIGHT, BIAS, DEPTH))
    likeliest, jump = weight.argmax(), work["jump"]
    jump_db = np.log(model["jump_gain"]) / WARP
    source = "table" if belief["outcomes"] == 0 else "report" if work["direct"] else "filters"
    estimate = {
        "snr_db": math.log(work["level"]) / WARP,
        "uncertainty_db": math.sqrt(work["variance"]) / work["level"] / WARP,
        "jump_probability": jump.sum(),
        "jump_db": jump_db[jump.argmax() if jump.any() else HOME],
        "doppler_hz": model["rad_per_ms"][likeliest] * ue["pace"] * 1000 / math.tau,
        "fading_db": math.sqrt(depth[likeliest]) / WARP,
        "report_bias_db": -weight @ np.log(bias) / WARP,
        "report_noise_db": math.sqrt(belief["report_noise"]) / WARP,
        "nack_price": work["nack_price"],
        "source": source,
    }
    candidates = [
        {"mcs": mcs, "value": work["value"][mcs], "bler": 1 - work["success"][mcs]}
        for mcs in np.flatnonzero(work["value"] > UNRATED / 2)
    ]
    return {"estimate": estimate, "candidates": candidates}


def table(counts: NDArray[Any], efficiency: NDArray[np.float64]) -> dict[str, Any]:
    """`q` is the spectral efficiency that each MCS delivered in each state."""
    visits = counts[..., qtable.VISITS]
    per_visit = efficiency / np.where(visits > 0, visits, 1)
    return {
        "states": [
            f"SINR {qtable.LOWEST_DB + qtable.STEP_DB * (sinr_bin + 0.5):g} dB, "
            f"uncertainty from {doubt_db:g} dB"
            for doubt_db in (0, *qtable.DOUBT_EDGES_DB)
            for sinr_bin in range(qtable.SINR_BINS)
        ],
        "q": counts[..., qtable.ACKS] * per_visit,
        "visits": np.ceil(visits).astype(np.int64),
    }
