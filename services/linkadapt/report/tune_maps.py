"""Maps of a tuned region, with the cells and the region's edge drawn on them."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from linkadapt.report import figures

_ARROW_SHARE = 0.04  # of the map's width


def coverage_map(
    maps: pd.DataFrame,
    column: str,
    title: str,
    span: tuple[float, float],
    cells: pd.DataFrame,
    record: dict[str, Any],
    *,
    diverging: bool = False,
) -> go.Figure:
    grid = maps.pivot(index="y_m", columns="x_m", values=column)
    x_m, y_m = grid.columns.to_numpy(), grid.index.to_numpy()
    figure = figures.blank("East (m)", "North (m)")
    figure.add_heatmap(
        x=x_m,
        y=y_m,
        z=grid.to_numpy(np.float32),
        zmin=span[0],
        zmax=span[1],
        colorscale="RdBu" if diverging else "Viridis",
        colorbar={"title": {"text": title, "side": "right"}, "thickness": 12},
        hovertemplate="%{x:.0f} m, %{y:.0f} m: %{z:.1f}<extra></extra>",
    )
    arrow_m = _ARROW_SHARE * (x_m[-1] - x_m[0])
    tuned = cells.cell.isin(record["cells"])
    for its, colour, width in ((cells[~tuned], "#222222", 2), (cells[tuned], "#ff3d00", 4)):
        _add_bearings(figure, its, arrow_m, {"color": colour, "width": width})
    (east_m, north_m), radius_m = record["region"]["centre_m"], record["region"]["radius_m"]
    figure.add_shape(
        type="circle",
        x0=east_m - radius_m,
        x1=east_m + radius_m,
        y0=north_m - radius_m,
        y1=north_m + radius_m,
        line={"color": "#222222" if diverging else "white", "width": 2},
    )
    frame = {"constrain": "domain", "showgrid": False, "zeroline": False}
    figure.update_xaxes(range=[x_m[0], x_m[-1]], **frame)
    return figure.update_yaxes(range=[y_m[0], y_m[-1]], scaleanchor="x", **frame)


def _add_bearings(
    figure: go.Figure, cells: pd.DataFrame, length_m: float, line: dict[str, Any]
) -> None:
    """A stroke from each cell's site along its bearing. A NaN lifts the pen between them."""
    bearing, along_m = np.radians(cells[["bearing_deg"]].to_numpy()), [0, length_m, np.nan]
    names = [
        f"cell {cell}, site {figures.label(site)}"
        for cell, site in zip(cells.cell, cells.site, strict=True)
    ]
    figure.add_scatter(
        x=(cells[["x_m"]].to_numpy() + np.sin(bearing) * along_m).ravel(),
        y=(cells[["y_m"]].to_numpy() + np.cos(bearing) * along_m).ravel(),
        text=np.repeat(names, 3).tolist(),
        hoverinfo="text",
        mode="lines",
        line=line,
        showlegend=False,
    )
