"""A sweep's report: each measure against the first varied field, with intervals over seeds."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from linkadapt.report import figures
from linkadapt.report.page import Column, Page
from linkadapt.report.stats import half_width

MEASURES = {"spectral_efficiency": "Spectral efficiency (bit/s/Hz)", "bler": "BLER"}
MOST_PANELS = 24
MOST_TABLE_ROWS = 2000


def means(summary: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Each agent's mean at each point, with a 95% interval over seeds, or over one seed's UEs."""
    shown = summary[summary["role"] != "candidate"]
    shown = shown.assign(agent=shown["agent"].mask(shown["role"] == "baseline", "best OLLA"))
    groups = shown.groupby([*keys, "case", "agent"], sort=False)
    result = groups[list(MEASURES)].mean()
    several = summary["seed"].nunique() > 1
    for name in MEASURES:
        result[f"{name}_ci"] = (
            groups[name].agg(half_width) if several else groups[f"{name}_ci"].first()
        )
    return result.reset_index()


def write_sweep_report(
    folder: Path, summary: pd.DataFrame, keys: Sequence[str], notes: Sequence[str], settings: str
) -> Path:
    frame, seeds = means(summary, keys), summary["seed"].nunique()
    page = Page(folder, "Sweep", " \N{MULTIPLICATION SIGN} ".join([*keys, f"{seeds} seed(s)"]))
    page.text(
        f"Intervals are 95%, over {'seeds' if seeds > 1 else 'the UEs of the one seed'}. Within a "
        "run all agents meet the same channels, so their differences are surer than the intervals "
        "suggest. summary.csv has every run."
    )
    if notes:
        page.notes(notes)
    panels = list(frame.groupby([*keys[1:], "case"], sort=False))
    for number, (values, rows) in enumerate(panels[:MOST_PANELS], 1):
        others = (f"{key} = {value}" for key, value in zip(keys[1:], values, strict=False))
        page.section(", ".join([str(values[-1]), *others]))
        for name, title in MEASURES.items():
            _plot(page, f"{name}-{number}", rows, keys[0] if keys else None, name, title)
    page.section("All points")
    if len(panels) > MOST_PANELS or len(frame) > MOST_TABLE_ROWS:
        page.text(f"The page stops at {MOST_PANELS} panels and {MOST_TABLE_ROWS:,} rows.")
    columns: dict[str, str | Column] = {key: key for key in [*keys, "case", "agent"]}
    columns |= {name: Column(title, ".3f", f"{name}_ci") for name, title in MEASURES.items()}
    page.table(frame.head(MOST_TABLE_ROWS), columns)
    page.code("Settings", settings)
    return page.write()


def _plot(page: Page, file: str, rows: pd.DataFrame, x: str | None, y: str, title: str) -> None:
    interval = f"{y}_ci"
    if x and rows[x].dtype.kind in "iuf":
        rows = rows.sort_values(x, kind="stable")
        figure = figures.lines(
            rows, x, y, by="agent", interval=interval, y_title=title, markers=True
        )
        if 0 < 16 * rows[x].min() <= rows[x].max():
            figure.update_xaxes(type="log", tickvals=rows[x].unique())
    else:
        by = "agent" if x else None
        figure = figures.bars(
            rows, x or "agent", y, by=by, interval=interval, x_title=x or "", y_title=title
        )
    figure.update_yaxes(rangemode="nonnegative")
    page.figure(file, figure, rows, f"{title} by {x or 'agent'}.", half=True)
