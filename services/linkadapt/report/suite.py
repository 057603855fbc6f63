"""The overview of a scenario with several cases: every agent in every case, side by side."""

import pandas as pd

from linkadapt.report import figures
from linkadapt.report.page import Column, Page


def add_overview(page: Page, summary: pd.DataFrame) -> None:
    scored = summary[summary["role"] != "candidate"]
    baselines = scored[scored["role"] == "baseline"]
    if len(baselines):
        page.text(
            "In each case the baseline is the best of a grid of OLLAs, picked in hindsight among "
            "those that keep to the BLER limit. Gain is in spectral efficiency."
        )
        _add_gain(page, scored[scored["role"] != "baseline"], baselines)
    else:
        _add_bars(page, scored, "spectral_efficiency", "Mean spectral efficiency (bit/s/Hz)")
        _add_bars(page, scored, "p5_spectral_efficiency", "5th percentile of UEs (bit/s/Hz)")

    # The baseline is another candidate in each case. No agent's name can hold a space.
    scored = scored.assign(agent=scored["agent"].mask(scored["role"] == "baseline", "best OLLA"))
    _add_grid(page, scored, "spectral_efficiency", ".3f", "Mean spectral efficiency (bit/s/Hz).")
    if not len(baselines):
        caption = "Spectral efficiency of the 5th-percentile UE (bit/s/Hz)."
        _add_grid(page, scored, "p5_spectral_efficiency", ".3f", caption)
    _add_grid(page, scored, "bler", ".3f", "BLER of first transmissions.")


def _add_gain(page: Page, rows: pd.DataFrame, baselines: pd.DataFrame) -> None:
    overall = rows.groupby("agent", sort=False).agg(
        mean=("gain", "mean"),
        least=("gain", "min"),
        bler=("bler", "max"),
        ue_bler=("worst_ue_bler", "max"),
    )
    columns: dict[str, str | Column] = {
        "agent": "Agent",
        "mean": Column("Mean gain over the cases", "+.1%"),
        "least": Column("Gain in its worst case", "+.1%"),
        "bler": Column("Highest BLER of a case", ".3f"),
        "ue_bler": Column("Highest BLER of a UE", ".3f"),
    }
    page.table(overall.reset_index(), columns)

    data = rows[["case", "agent", "gain", "gain_ci"]]
    figure = figures.bars(
        data, "case", "gain", by="agent", interval="gain_ci", y_title="Gain over the baseline"
    )
    figure.update_yaxes(tickformat="+.0%", hoverformat="+.1%")
    figure.update_traces(visible="legendonly", selector={"name": "genie"})  # It dwarfs the rest.
    page.figure("gain", figure, data, "Gain in each case, with 95% intervals over UEs.")
    _add_grid(page, rows, "gain", "+.1%", "Gain over the baseline.")
    caption = "The baseline of each case"
    page.table(baselines, {"case": "Case", "agent": "Best candidate"}, caption, folded=True)


def _add_bars(page: Page, rows: pd.DataFrame, measure: str, title: str) -> None:
    interval = _interval(rows, measure)
    data = rows[["case", "agent", measure, *filter(None, [interval])]]
    figure = figures.bars(data, "case", measure, by="agent", interval=interval, y_title=title)
    page.figure(measure.replace("_", "-"), figure, data, f"{title} in each case.", half=True)


def _add_grid(page: Page, rows: pd.DataFrame, measure: str, style: str, caption: str) -> None:
    """A table with a row for each case and a column for each agent."""
    grid = pd.DataFrame(index=rows["case"].unique())
    columns: dict[str, str | Column] = {"case": "Case"}
    interval = _interval(rows, measure)
    for number, (agent, own) in enumerate(rows.set_index("case").groupby("agent", sort=False)):
        grid[f"{number}"] = own[measure]
        grid[f"{number}_ci"] = own[interval] if interval else None
        columns[f"{number}"] = Column(str(agent), style, f"{number}_ci")
    page.table(grid.reset_index(names="case"), columns, caption)


def _interval(rows: pd.DataFrame, measure: str) -> str | None:
    return f"{measure}_ci" if f"{measure}_ci" in rows else None
