"""report.html for a link run, made from nothing but the files in its result folder."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from linkadapt.report import link_figures, paper, suite
from linkadapt.report.csv import read_csv
from linkadapt.report.link_figures import Styles
from linkadapt.report.page import Column, Page
from linkadapt.report.stats import half_width

SE = "Spectral efficiency (bit/s/Hz)"
_PHYS = {"native": "real bits", "sionna": "Sionna", "curves": "BLER curves"}


def write_report(folder: Path) -> Path:
    """Write report.html, and each figure's data under figures/."""
    record = json.loads((folder / "record.json").read_text(encoding="utf-8"))
    settings = record["settings"]
    ues = read_csv(folder / "ues.csv")
    summary = _with_share_of_genie(read_csv(folder / "summary.csv"), ues)
    summary["harq"] = [_has_harq(settings, case) for case in summary["case"]]
    page = Page(folder, record["name"], settings["description"])
    page.facts(_facts(record))
    _add_results(page, summary)
    cases = list(summary["case"].unique())
    notes = defaultdict(list)  # In a suite, a note that starts with a case's name goes with it.
    for note in record["notes"]:
        case, _, rest = note.partition(": ")
        own = len(cases) > 1 and case in cases
        notes[case if own else ""].append(rest if own else note)
    if notes[""]:
        page.section("Notes")
        page.notes(notes[""])
    if settings["compare_with_paper"]:
        paper.add_comparison(page, summary, settings)

    details = _Details(folder, summary, ues, settings["compare_with_paper"])
    if settings["channel"]["kind"] == "network":
        page.text("Each cell has agents of its own. The Q-tables below are those of one cell.")
    if len(cases) == 1:
        details.add(page, cases[0], "")
    else:
        page.section("Each case")
        for number, case in enumerate(cases, 1):
            with page.fold(case, opened=number == 1):
                _add_table(page, summary[summary["case"] == case])
                page.notes(notes[case])
                details.add(page, case, f"case-{number}-")

    page.section(
        "Record",
        '"linkadapt run FOLDER" repeats this run from its result folder. Made with '
        + ", ".join(f"{name} {number}" for name, number in record["versions"].items())
        + f", starting at {record['started']}.",
    )
    page.code("The scenario in full", (folder / "rerun.toml").read_text(encoding="utf-8"))
    return page.write()


def _with_share_of_genie(summary: pd.DataFrame, ues: pd.DataFrame) -> pd.DataFrame:
    """Add each row's spectral efficiency over the genie's, with a ratio estimate's interval."""
    ues = ues.assign(carried=ues["spectral_efficiency"] * ues["blocks"])
    shares = {}
    for case, rows in ues.groupby("case"):
        carried = rows.pivot(index="ue", columns="agent", values="carried")
        if "genie" in carried and (genie := carried.pop("genie")).any():
            for agent, own in carried.items():
                share = own.sum() / genie.sum()
                shares[case, agent] = share, half_width(own - share * genie) / genie.mean()
    keys = zip(summary["case"], summary["agent"], strict=True)
    summary[["of_genie", "of_genie_ci"]] = [shares.get(key, (math.nan, math.nan)) for key in keys]
    return summary


def _has_harq(settings: dict[str, Any], case: str) -> bool:
    changes: dict[str, Any] = next(
        (each["set"] for each in settings["cases"] if each["name"] == case), {}
    )
    return (settings["link"] | changes.get("link", {}))["max_transmissions"] > 1


def _facts(record: dict[str, Any]) -> dict[str, object]:
    settings = record["settings"]
    return {
        "Transport blocks": f"{record['blocks']:,}",
        "ACKs from": _PHYS[settings["phy"]],
        "BLER target": f"{100 * settings['link']['bler_target']:g}%",
        "Seed": record["seed"],
        "Run time": f"{record['elapsed_s']:,.1f} s",
    }


def _add_results(page: Page, summary: pd.DataFrame) -> None:
    page.section(
        "Results",
        "Means over the deployment phase, with 95% intervals over its UEs. Spectral efficiency is "
        "the mean over blocks of ACK \N{MULTIPLICATION SIGN} modulation order "
        "\N{MULTIPLICATION SIGN} code rate. All agents meet the same channel.",
    )
    if (summary["role"] == "genie").any():
        page.text(
            "The genie knows each block's true SINR, so it bounds what an agent can expect. The "
            "share of its spectral efficiency is compared UE by UE, so that interval is the one "
            "that tells agents apart."
        )
    if summary["case"].nunique() > 1:
        suite.add_overview(page, summary)
    else:
        _add_table(page, summary)


def _add_table(page: Page, rows: pd.DataFrame) -> None:
    """One case's results. Measures that it does not have get no column."""
    harq = rows["harq"].any()
    columns: dict[str, str | Column] = {
        "agent": "Agent",
        "spectral_efficiency": Column(SE, ".3f", "spectral_efficiency_ci"),
        "of_genie": Column("Share of the genie's", ".1%", "of_genie_ci"),
        "gain": Column("Gain over the baseline", "+.1%", "gain_ci"),
        "p5_spectral_efficiency": Column("5th percentile of UEs", ".3f"),
        "bler": Column("First-transmission BLER" if harq else "BLER", ".4f", "bler_ci"),
        "worst_ue_bler": Column("Worst UE's BLER", ".3f"),
        "ber": Column("BER", ".4f", "ber_ci"),
    }
    if harq:
        columns["residual_bler"] = Column("Residual BLER", ".4f")
        columns["goodput"] = Column("Goodput (bit/s/Hz)", ".3f")
    columns = {name: column for name, column in columns.items() if rows[name].notna().any()}
    rows = rows.assign(agent=rows["agent"].mask(rows["role"] == "baseline", _as_baseline))
    candidate = rows["role"] == "candidate"
    page.table(rows[~candidate], columns)
    if candidate.any():
        page.table(rows[candidate], columns, "The baseline's other candidates", folded=True)


def _as_baseline(names: pd.Series) -> pd.Series:
    return names + " (baseline)"


class _Details:
    """The figures of one case at a time."""

    def __init__(
        self, folder: Path, summary: pd.DataFrame, ues: pd.DataFrame, as_in_paper: bool
    ) -> None:
        self._scored = summary[summary["role"] != "candidate"]
        self._preferred = paper.FIGURE_5 if as_in_paper else ()
        self._ues = ues
        self._learning = read_csv(folder / "learning.csv")
        self._timeline = read_csv(folder / "timeline.csv")
        self._tables = json.loads((folder / "tables.json").read_text(encoding="utf-8"))

    def add(self, page: Page, case: str, prefix: str) -> None:
        """Figures are named after `prefix`. Without one, each kind gets a section of its own."""
        agents = list(self._scored.loc[self._scored["case"] == case, "agent"])
        styles = Styles(agents, self._preferred)
        section = (lambda *_: None) if prefix else page.section

        def of_case(frame: pd.DataFrame) -> pd.DataFrame:
            return frame[(frame["case"] == case) & frame["agent"].isin(agents)]

        section("Distribution", "Click a name in a legend to show or hide it.")
        if (ues := of_case(self._ues))["spectral_efficiency"].notna().any():
            caption = "Distribution of each UE's mean spectral efficiency in deployment"
            caption += ", as in the paper's Figure 5." if self._preferred else "."
            page.figure(f"{prefix}cdf", *link_figures.cdf(ues, styles), caption)

        section("Learning curves")
        for phase, rows in of_case(self._learning).groupby("phase", sort=False):
            for measure, title in (("spectral_efficiency", SE), ("bler", "BLER")):
                page.figure(
                    f"{prefix}{phase}-{measure.replace('_', '-')}",
                    *link_figures.over_time(rows, measure, title, styles),
                    f"{title} in the {phase} phase, averaged over windows of time.",
                    half=True,
                )

        if tables := [table for table in self._tables if table["case"] == case and table["states"]]:
            section("Q-tables")
            for number, table in enumerate(tables, 1):
                page.figure(
                    f"{prefix}q-table-{number}",
                    *link_figures.q_table(table),
                    "The final table. Dots mark the greedy MCS, and blank cells are untried.",
                    half=True,
                )

        if len(timeline := of_case(self._timeline)):
            section("One UE over time")
            page.figure(
                f"{prefix}timeline",
                *link_figures.timeline(timeline, styles),
                "One UE in deployment: the true SINR, the MCS, and ACKs (pale) and NACKs (dark).",
            )
