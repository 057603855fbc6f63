"""The report of `linkadapt curves`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from linkadapt.report import figures
from linkadapt.report.page import Column, Page

SUMMARY_COLUMNS = {
    "mcs": Column("MCS"),
    "modulation_order": Column("Bits a symbol"),
    "code_rate": Column("Code rate", ".4f"),
    "snr_db_at_50pct": Column("50% BLER (dB)", ".2f"),
    "snr_db_at_10pct": Column("10% BLER (dB)", ".2f"),
    "snr_db_at_1pct": Column("1% BLER (dB)", ".2f"),
}


def write_report(
    folder: Path, settings: Mapping[str, Any], points: pd.DataFrame, summary: pd.DataFrame
) -> Path:
    page = Page(folder, "BLER curves", "Block error rate against SNR, in white noise")
    page.facts(
        {
            "PHY": settings["phy"],
            "MCS table": settings["mcs_table"],
            "Block size": f"{settings['tb_bits']:,} bits",
            "Transmissions": f"up to {settings['max_transmissions']}",
            "Blocks a point": f"{settings['blocks']:,}",
            "Seed": settings["seed"],
        }
    )
    page.figure(
        "bler",
        _plot(points),
        points,
        "Bars are exact 95% intervals. A triangle is the upper bound where no block failed.",
    )
    page.section(
        "Thresholds",
        "Interpolated between the measured points, and empty where no two of them with failed "
        "blocks lie on both sides.",
    )
    page.table(summary, SUMMARY_COLUMNS)
    return page.write()


def _plot(points: pd.DataFrame) -> go.Figure:
    figure = figures.blank("SNR, Es/N0 (dB)", "BLER")
    for index, (mcs, rows) in enumerate(points.groupby("mcs")):
        style, name = figures.line_style(index), f"MCS {mcs}"
        seen, clean = rows[rows["bler"] > 0], rows[rows["bler"] == 0]
        figure.add_scatter(
            x=seen["snr_db"].tolist(),
            y=seen["bler"].tolist(),
            error_y={
                "array": (seen["bler_high"] - seen["bler"]).tolist(),
                "arrayminus": (seen["bler"] - seen["bler_low"]).tolist(),
                "thickness": 1,
                "width": 2,
            },
            name=name,
            legendgroup=name,
            mode="lines+markers",
            line=style,
            marker_size=4,
        )
        figure.add_scatter(
            x=clean["snr_db"].tolist(),
            y=clean["bler_high"].tolist(),
            name=name,
            legendgroup=name,
            showlegend=seen.empty,
            mode="markers",
            marker={"symbol": "triangle-down", "color": style["color"]},
        )
    return figure.update_yaxes(type="log", exponentformat="power", dtick=1)
