"""The report of `linkadapt tune`, from the files of its result folder."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from linkadapt.report import figures
from linkadapt.report.csv import read_csv
from linkadapt.report.page import Column, Page
from linkadapt.report.tune_maps import coverage_map

# Yang, Yue, Wu and Ouyang, ITU Journal on Future and Evolving Technologies 2(4), 2021: Section 5.2
# and the first site of Table 3.
PAPER = pd.DataFrame(
    {
        "method": ["dynamic-q", "q-learning", "sarsa", "monte-carlo"],
        "paper_mean_sinr_db": [6.32, 1.49, -1.72, -2.04],
        "paper_above": ["over 50%", None, None, None],
        "paper_weak": [0.23, 0.38, 0.58, 0.74],
        "paper_expectation": ["lowest", None, None, None],
        "paper_efficiency": ["about 2", None, None, "1"],
    }
)
SETTING = {
    "azimuth_deg": Column("Azimuth (°)"),
    "tilt_deg": Column("Tilt (°)"),
    "horizontal_width_deg": Column("Horizontal width (°)"),
    "vertical_width_deg": Column("Vertical width (°)"),
}


def write_report(folder: Path) -> Path:
    record = json.loads((folder / "record.json").read_text(encoding="utf-8"))
    settings = record["settings"]
    summary = read_csv(folder / "summary.csv").merge(PAPER, how="left", on="method")
    runs, seed = settings["runs"], settings["seed"]
    grid = math.prod(map(len, record["axes"].values()))
    seeds = f"seeds {seed} to {seed + runs - 1}" if runs > 1 else f"seed {seed}"
    page = Page(
        folder,
        f"Antenna tuning: {record['name']}",
        f"{record['ues']:,} UEs in the region, {grid:,} settings to choose from, {seeds}. "
        "Intervals are 95%, over the seeds.",
    )
    _results(page, summary, record)
    _effort(page, folder, summary, record)
    _coverage(page, folder, record)
    _outside(page, summary, settings["outside_m"])

    page.section("Settings", "antennas.csv holds every cell's setting, ready for antennas_file.")
    ranges = [
        (SETTING[name].heading, values[0], values[-1], len(values))
        for name, values in record["axes"].items()
    ]
    page.table(pd.DataFrame(ranges, columns=["Searched", "From", "To", "Values"]))
    page.table(
        read_csv(folder / "runs.csv").query("method != 'default'"),
        {"seed": "Seed", "method": "Method", **SETTING, "mean_sinr_db": Column("SINR (dB)", ".2f")},
        "Every method's choice on every seed",
        folded=True,
    )
    page.code("The scenario", (folder / "rerun.toml").read_text(encoding="utf-8"))
    return page.write()


def _measure(name: str, heading: str, form: str) -> dict[str, Column]:
    return {name: Column(heading, form, interval=f"{name}_ci")}


def _results(page: Page, summary: pd.DataFrame, record: dict[str, Any]) -> None:
    by_method, near = summary.set_index("method"), f"{record['near_db']:g} dB"
    ours, blind = by_method.loc["dynamic-q"], by_method.loc["random"]
    ratio = ours.evaluations_to_near / by_method.evaluations_to_near["q-learning"]
    page.section("Results")
    page.facts(
        {
            "Mean SINR before": f"{by_method.mean_sinr_db['default']:.2f} dB",
            "After dynamic Q": f"{ours.mean_sinr_db:.2f} dB",
            "Exhaustive optimum": f"{by_method.mean_sinr_db['optimum']:.2f} dB",
            f"Evaluations to come within {near}": f"{ratio:.0%} of Q-learning's",
        }
    )
    page.notes(
        [
            *record["notes"],
            f"Dynamic Q ended within {near} of the optimum on {ours.near_optimum:.0%} of the "
            f"seeds. Random search, given as many evaluations, did so on {blind.near_optimum:.0%}.",
            "Our dynamic Q is a reconstruction, since the paper's Algorithm 1 was not legible. "
            "The paper's region and users are not known either, so its figures show a trend only.",
        ]
    )
    page.table(
        summary,
        {
            "method": "Method",
            **_measure("mean_sinr_db", "Mean SINR (dB)", ".2f"),
            "paper_mean_sinr_db": Column("Paper", ".2f"),
            **_measure("gap_db", "Below optimum (dB)", ".2f"),
            **_measure("share_above_0_db", "Above 0 dB", ".1%"),
            "paper_above": "Paper",
            **_measure("share_minus_5_to_0_db", "In (-5, 0] dB", ".1%"),
            "paper_weak": Column("Paper", ".0%"),
        },
        "The region's UEs. The row default is the network before tuning.",
    )


def _effort(page: Page, folder: Path, summary: pd.DataFrame, record: dict[str, Any]) -> None:
    training, near = record["settings"]["training"], f"{record['near_db']:g} dB"
    page.section(
        "Effort",
        f"An evaluation is one trial of a setting. Each learner trains for {training['epochs']:,} "
        f"epochs of at most {training['max_steps']} steps, and an epoch ends when it comes within "
        f"{training['interval_db']:g} dB of the best SINR that it has measured. The iteration "
        "expectation is an epoch's mean length over that limit. Efficiency is Monte Carlo's "
        "expectation over the method's (equation 20).",
    )
    page.table(
        summary.query("method != 'default'"),
        {
            "method": "Method",
            **_measure("iteration_expectation", "Iteration expectation", ".3f"),
            "paper_expectation": "Paper",
            **_measure("computational_efficiency", "Efficiency", ".2f"),
            "paper_efficiency": "Paper",
            **_measure("evaluations_to_near", f"Evaluations to {near}", ",.0f"),
            "came_near": Column("Got there", ".0%"),
            **_measure("evaluations", "Evaluations in all", ",.0f"),
        },
        f"Evaluations to {near} are counted until a setting that near the optimum is first tried. "
        "A run that never got there counts all that it made.",
    )
    rewards, gaps = read_csv(folder / "rewards.csv"), read_csv(folder / "gaps.csv")
    figure = figures.lines(
        rewards, "epoch", "reward", by="method", interval="reward_ci",
        x_title="Training epoch", y_title="Reward in an epoch",
    )  # fmt: skip
    caption = "Reward (equation 18), which is higher the sooner a learner reaches its own target."
    page.figure("rewards", figure, rewards, caption, half=True)
    figure = figures.lines(
        gaps, "evaluations", "gap_db", by="method", interval="gap_db_ci",
        x_title="Evaluations", y_title="Below the optimum (dB)",
    )  # fmt: skip
    figure.update_xaxes(type="log", dtick=1).add_hline(record["near_db"], line_dash="dot")
    page.figure("gaps", figure, gaps, "The best setting tried so far.", half=True)


def _coverage(page: Page, folder: Path, record: dict[str, Any]) -> None:
    page.section(
        "Coverage",
        f"The maps show the saved settings, on seed {record['seed']}. The circle is the region. "
        "Each stroke is a cell's bearing, and the tuned ones are orange.",
    )
    maps, cells = read_csv(folder / "maps.csv"), read_csv(folder / "antennas.csv")
    for name, unit in (("SINR", "dB"), ("RSRP", "dBm")):
        columns = {when: f"{name}_{when}_{unit}".lower() for when in ("before", "after")}
        values = maps[list(columns.values())].to_numpy()
        span = values.min(), values.max()
        for when, column in columns.items():
            figure = coverage_map(maps, column, f"{name} ({unit})", span, cells, record)
            data = maps[["x_m", "y_m", column]]
            page.figure(f"{name.lower()}-{when}", figure, data, f"{name} {when} tuning.", half=True)
    change = maps[["x_m", "y_m"]].assign(change_db=maps.sinr_after_db - maps.sinr_before_db)
    figure = coverage_map(change, "change_db", "dB", (-6, 6), cells, record, diverging=True)
    page.figure("sinr-change", figure, change, "Change in SINR: red loses, blue gains.", half=True)
    spread = read_csv(folder / "distribution.csv")
    figure = figures.lines(
        spread, "sinr_db", "cdf", by="method", x_title="SINR (dB)", y_title="Share of UEs below"
    )
    page.figure("distribution", figure, spread, "The region's UEs, over all seeds.", half=True)


def _outside(page: Page, summary: pd.DataFrame, outside_m: float) -> None:
    page.section(
        "Cost outside the region",
        f"No tuner counts these users. They are within {outside_m:g} m of the region's edge.",
    )
    page.table(
        summary,
        {
            "method": "Method",
            **_measure("outside_mean_sinr_db", "Mean SINR (dB)", ".2f"),
            **_measure("outside_change_db", "Change (dB)", "+.2f"),
            **_measure("outside_share_losing_1_db", "Lose over 1 dB", ".1%"),
            **_measure("outside_share_gaining_1_db", "Gain over 1 dB", ".1%"),
            **_measure("outside_worst_percent_change_db", "1st-percentile change (dB)", "+.1f"),
            **_measure("outside_share_above_0_db", "Above 0 dB", ".1%"),
        },
    )
