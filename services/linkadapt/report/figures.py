"""Plotly figures from tidy frames, with users' names kept as text."""

import html
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

COLOURS = (
    "#0b62a4", "#d95f02", "#1b9e77", "#c2185b", "#7e57c2",
    "#a6761d", "#00a3c4", "#6b8e23", "#e6ab02", "#5f6b7a",
)  # fmt: skip
_DASHES = ("solid", "dash", "dot", "dashdot")


def label(name: object) -> str:
    """`name` as plotly must get it: its titles, legends and ticks understand some HTML."""
    return html.escape(str(name), quote=False)


def line_style(index: int) -> dict[str, Any]:
    """A colour and dash that tell the first 40 lines apart."""
    turn, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "dash": _DASHES[turn % len(_DASHES)], "width": 2}


def blank(x_title: str, y_title: str) -> go.Figure:
    """An empty figure with titled axes."""
    axes = {"xaxis": {"title": label(x_title)}, "yaxis": {"title": label(y_title)}}
    return go.Figure(layout={"template": {}, **axes})


def lines(
    frame: pd.DataFrame,
    x: str,
    y: str,
    *,
    by: str | None = None,
    interval: str | None = None,
    x_title: str = "",
    y_title: str = "",
    markers: bool = False,
    steps: bool = False,
) -> go.Figure:
    """One line for each value of `by`. `interval` names a column of half-widths, drawn as bands."""
    figure = blank(x_title or x, y_title or y)
    for index, (name, rows) in enumerate(_groups(frame, by)):
        style = line_style(index)
        across = _axis_values(rows[x])
        if interval:
            spread = rows[interval].fillna(0)
            figure.add_scatter(
                x=np.concatenate([across, across[::-1]]),
                y=np.concatenate([rows[y] + spread, (rows[y] - spread).iloc[::-1]]),
                fill="toself",
                fillcolor="rgba({},{},{},0.15)".format(*hex_to_rgb(style["color"])),
                mode="none",
                hoverinfo="skip",
                legendgroup=name,
                showlegend=False,
            )
        figure.add_scatter(
            x=across,
            y=rows[y].to_numpy(),
            name=name,
            legendgroup=name,
            showlegend=by is not None,
            mode="lines+markers" if markers else "lines",
            line={**style, "shape": "hv" if steps else "linear"},
        )
    return _with_categories(figure, frame[x])


def bars(
    frame: pd.DataFrame,
    x: str,
    y: str,
    *,
    by: str | None = None,
    interval: str | None = None,
    x_title: str = "",
    y_title: str = "",
) -> go.Figure:
    """Bars grouped by `x`, one colour for each value of `by`, with `interval` as error bars."""
    figure = blank(x_title, y_title or y)
    for index, (name, rows) in enumerate(_groups(frame, by)):
        error = {"array": rows[interval].to_numpy(), "thickness": 1, "width": 2} if interval else {}
        figure.add_bar(
            x=_axis_values(rows[x]),
            y=rows[y].to_numpy(),
            name=name,
            showlegend=by is not None,
            marker_color=line_style(index)["color"],
            error_y=error,
        )
    return figure.update_xaxes(type="category")


def cdf(frame: pd.DataFrame, value: str, by: str) -> pd.DataFrame:
    """Each group's empirical distribution: the columns `by`, `value` and "cdf"."""
    parts = [
        rows[[by, value]].sort_values(value).assign(cdf=np.arange(1, len(rows) + 1) / len(rows))
        for _, rows in frame.dropna(subset=value).groupby(by, sort=False, observed=True)
    ]
    return pd.concat(parts, ignore_index=True)


def _groups(frame: pd.DataFrame, by: str | None) -> Iterator[tuple[str, pd.DataFrame]]:
    if by is None:
        yield "", frame
        return
    for name, rows in frame.groupby(by, sort=False, observed=True):
        yield label(name), rows


def _axis_values(column: pd.Series) -> np.ndarray:
    return (column if column.dtype.kind in "iuf" else column.map(label)).to_numpy()


def _with_categories(figure: go.Figure, column: pd.Series) -> go.Figure:
    """Stop plotly from reading names such as "2024-01" as dates."""
    return figure if column.dtype.kind in "iuf" else figure.update_xaxes(type="category")
