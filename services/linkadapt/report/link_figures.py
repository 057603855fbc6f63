"""The figures of a link run. Each function gives a figure and the data that it shows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from linkadapt.report import figures
from linkadapt.report.figures import label

Drawn = tuple[go.Figure, pd.DataFrame]
MOST_LINES_SHOWN = 8
CURVE_POINTS = 50
_GENIE_LINE = {"color": "#1c2733", "dash": "dot", "width": 2}


class Styles:
    """Gives an agent the same line in every figure, and hides all but a readable number."""

    def __init__(self, agents: Sequence[str], preferred: Sequence[str]) -> None:
        ranked = [name for name in dict.fromkeys([*preferred, *agents]) if name in agents]
        self._rank = {label(n): i for i, n in enumerate(n for n in ranked if n != "genie")}

    def apply(self, figure: go.Figure, most: int = MOST_LINES_SHOWN) -> go.Figure:
        lines = [trace for trace in figure.data if trace.name in self._rank]
        for place, trace in enumerate(sorted(lines, key=lambda trace: self._rank[trace.name])):
            trace.update(
                line=figures.line_style(self._rank[trace.name]),
                legendrank=place + 1,
                visible=place < most or "legendonly",
            )
        return figure.update_traces(line=_GENIE_LINE, legendrank=0, selector={"name": "genie"})


def cdf(ues: pd.DataFrame, styles: Styles) -> Drawn:
    data = figures.cdf(ues, "spectral_efficiency", "agent")
    figure = figures.lines(
        data,
        "spectral_efficiency",
        "cdf",
        by="agent",
        x_title="Spectral efficiency (bit/s/Hz)",
        y_title="Share of UEs",
        steps=True,
        markers=ues["ue"].nunique() < 10,
    )
    return styles.apply(figure).update_layout(height=460, yaxis_range=[0, 1.02]), data


def over_time(windows: pd.DataFrame, measure: str, title: str, styles: Styles) -> Drawn:
    # Short runs have too few blocks in a window for a readable line, so neighbours are merged.
    point = windows.groupby("agent").cumcount() // -(-windows["time_s"].nunique() // CURVE_POINTS)
    merged = windows.groupby(["agent", point], sort=False).agg({"time_s": "max", measure: "mean"})
    data = merged.reset_index("agent")
    figure = figures.lines(data, "time_s", measure, by="agent", x_title="Time (s)", y_title=title)
    return styles.apply(figure, most=4), data


def q_table(table: Mapping[str, Any]) -> Drawn:
    q, visits = np.array(table["q"], dtype=float), np.array(table["visits"])
    states, mcs = np.array(table["states"], dtype=object), np.array(table["mcs"])
    known = (visits > 0) | (q != 0)  # A policy with a model has values before any visit.
    greedy = np.nan_to_num(q, nan=-np.inf).argmax(axis=1)
    # Where the best values tie, the policy has no single greedy MCS.
    decided = (q == q[np.arange(len(q)), greedy, None]).sum(axis=1) == 1
    is_greedy = decided[:, None] & (np.arange(len(mcs)) == greedy[:, None])
    data = pd.DataFrame(
        {
            "agent": table["agent"],
            "state": states.repeat(len(mcs)),
            "mcs": np.tile(mcs, len(states)),
            "q": q.ravel(),
            "visits": visits.ravel(),
            "greedy": is_greedy.ravel(),
        }
    )
    across = np.array([label(s) if isinstance(s, str) else s for s in states], dtype=object)
    figure = figures.blank("State", "MCS")
    figure.add_heatmap(
        x=across.tolist(),
        y=mcs,
        z=np.where(known, q, np.nan).T.astype(np.float32),
        customdata=visits.T,
        colorscale="Viridis",
        colorbar={"title": "Q", "thickness": 12},
        hoverongaps=False,
        hovertemplate="State %{x}<br>MCS %{y}: Q %{z:.4g}, %{customdata:,} visits<extra></extra>",
    )
    figure.add_scatter(
        x=across[decided],
        y=mcs[greedy[decided]],
        name="Greedy MCS",
        mode="markers",
        marker={"color": "#fff", "size": 7, "line": {"color": "#c2185b", "width": 2}},
    )
    figure.update_layout(title=label(table["agent"]), height=340, showlegend=False, meta="q-table")
    plain = {"showgrid": False, "zeroline": False}
    return figure.update_layout(xaxis=plain, yaxis=plain), data


def timeline(blocks: pd.DataFrame, styles: Styles) -> Drawn:
    data = blocks.drop(columns="case")
    shown = _with_gaps(data)
    figure = figures.lines(shown, "time_ms", "mcs", by="agent", x_title="Time (ms)", steps=True)
    styles.apply(figure, most=2).update_traces(yaxis="y2", line_width=1.3)
    channel = shown.drop_duplicates("time_ms")
    figure.add_scatter(
        x=channel["time_ms"].to_numpy(),
        y=channel["sinr_db"].to_numpy(),
        name="SINR",
        mode="lines",
        line={"color": "#5f6b7a", "width": 1.3},
        showlegend=False,
    )
    acks = shown.pivot(index="agent", columns="time_ms", values="ack").loc[data["agent"].unique()]
    figure.add_heatmap(
        x=acks.columns.to_numpy(),
        y=[label(name) for name in acks.index],
        z=acks.to_numpy(np.float32),
        zmin=0,
        zmax=1,
        yaxis="y3",
        ygap=2,
        hoverongaps=False,
        colorscale=[[0, "#b3261e"], [1, "#d7eee3"]],
        showscale=False,
        hovertemplate="%{y} at %{x} ms: ACK %{z}<extra></extra>",
    )
    height = 480 + 17 * len(acks)
    split = (17 * len(acks) + 10) / (height - 84)
    middle = (1 + split) / 2
    figure.update_layout(
        height=height,
        xaxis={"anchor": "y3"},
        yaxis={"title": "SINR (dB)", "domain": [middle + 0.03, 1]},
        yaxis2={"title": "MCS", "domain": [split + 0.03, middle]},
        yaxis3={"domain": [0, split], "type": "category", "autorange": "reversed", "dtick": 1},
    )
    return figure, data


def _with_gaps(blocks: pd.DataFrame) -> pd.DataFrame:
    """Add an empty slot at each end of an idle spell, so that nothing is drawn across it."""
    times_ms = np.unique(blocks["time_ms"].to_numpy(float))
    waits_ms = np.diff(times_ms)
    slot_ms = waits_ms.min(initial=np.inf)
    first = times_ms[:-1][waits_ms > 1.5 * slot_ms] + slot_ms
    last = times_ms[1:][waits_ms > 2.5 * slot_ms] - slot_ms
    slots = pd.MultiIndex.from_product(
        [blocks["agent"].unique(), np.sort(np.concatenate([times_ms, first, last]))],
        names=["agent", "time_ms"],
    )
    numbers = blocks.astype({"time_ms": float, "ack": float})
    return numbers.set_index(["agent", "time_ms"]).reindex(slots).reset_index()
