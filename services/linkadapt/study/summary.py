"""From sums by UE to the measures of ues.csv and summary.csv."""

from typing import Any

import numpy as np
import pandas as pd

from linkadapt.report.stats import half_width
from linkadapt.sim.rows import GENIE
from linkadapt.sim.scenario import Scenario


def _measures(sums: Any, tb_bits: int) -> dict[str, Any]:
    """The same ratios serve one UE's sums and all UEs' together."""
    blocks = sums["blocks"]
    return {
        "blocks": blocks,
        "bler": sums["nacks"] / blocks,
        "spectral_efficiency": sums["carried"] / blocks,
        "ber": sums["bit_errors"] / (blocks * tb_bits),
        "residual_bler": sums["lost"] / blocks,
        "goodput": sums["delivered"] / sums["transmissions"],
        "resource_blocks": sums["resource_blocks"] / blocks,
    }


def ue_measures(sums: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    return sums[["agent", "ue"]].assign(**_measures(sums, scenario.link.tb_bits))


def summarise(sums: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    totals = sums.groupby("agent", sort=False).sum(min_count=1)
    summary = pd.DataFrame(_measures(totals, scenario.link.tb_bits))
    by_agent = ue_measures(sums, scenario).groupby("agent", sort=False)
    for measure in ("bler", "spectral_efficiency", "ber"):
        summary[f"{measure}_ci"] = by_agent[measure].agg(half_width)
    summary["p5_spectral_efficiency"] = by_agent["spectral_efficiency"].quantile(0.05)
    summary["worst_ue_bler"] = by_agent["bler"].max()
    summary["role"] = np.where(summary.index == GENIE, GENIE, "agent")
    summary[["gain", "gain_ci"]] = np.nan

    if scenario.baseline:
        candidates = summary.loc[[row.name for row in scenario.baseline.rows()]]
        allowed = candidates[candidates["bler"] <= scenario.baseline.max_bler]
        best = (
            allowed["spectral_efficiency"].idxmax() if len(allowed) else candidates["bler"].idxmin()
        )
        summary.loc[candidates.index, "role"] = "candidate"
        summary.loc[best, "role"] = "baseline"
        # Every agent met the same UEs, so the interval is that of paired differences.
        carried = sums.pivot(index="ue", columns="agent", values="carried")
        if carried[best].any():
            gains = carried.sub(carried[best], axis=0) / carried[best].mean()
            summary["gain"], summary["gain_ci"] = gains.mean(), gains.apply(half_width)

    columns = [
        *("role", "bler", "bler_ci", "spectral_efficiency", "spectral_efficiency_ci"),
        *("ber", "ber_ci", "p5_spectral_efficiency", "worst_ue_bler", "residual_bler", "goodput"),
        *("resource_blocks", "blocks", "gain", "gain_ci"),
    ]
    return summary[columns].reset_index()
