"""How a tuner's choice, and its way there, are measured. Only this file knows the optimum."""

import numpy as np
import pandas as pd

from linkadapt.channel.antenna import Floats, Setting
from linkadapt.channel.coverage import Network
from linkadapt.report.stats import half_width
from linkadapt.study.tune_problem import Problem
from linkadapt.tuners.search import Search, Tuned

NEAR_DB = 0.5
MAP_POINTS = 101  # along each side
CURVE_POINTS = 50
_CDF_LEVELS = np.linspace(0, 1, 101)


def quality(
    inside_db: Floats, outside_db: Floats, outside_before_db: Floats, optimum_db: float
) -> dict[str, float]:
    gap_db, change_db = optimum_db - inside_db.mean(), outside_db - outside_before_db
    return {
        "mean_sinr_db": inside_db.mean(),
        "gap_db": gap_db,
        "near_optimum": float(gap_db <= NEAR_DB),
        "p5_sinr_db": np.percentile(inside_db, 5),
        "share_above_0_db": (inside_db > 0).mean(),
        "share_minus_5_to_0_db": ((inside_db > -5) & (inside_db <= 0)).mean(),
        "outside_mean_sinr_db": outside_db.mean(),
        "outside_change_db": change_db.mean(),
        "outside_share_losing_1_db": (change_db < -1).mean(),
        "outside_share_gaining_1_db": (change_db > 1).mean(),
        "outside_worst_percent_change_db": np.percentile(change_db, 1),
        "outside_share_above_0_db": (outside_db > 0).mean(),
    }


def effort(search: Search, tuned: Tuned, optimum_db: float, max_steps: int) -> dict[str, float]:
    near = np.array(search.sinr_db) >= optimum_db - NEAR_DB
    # A search that never came near counts all its evaluations, which flatters it.
    until_near = int(near.argmax()) + 1 if near.any() else len(near)
    return {
        "evaluations": len(near),
        "evaluations_to_near": until_near,
        "settings_to_near": len(set(search.actions[:until_near])),
        "came_near": float(near.any()),
        "iteration_expectation": np.mean(tuned.steps) / max_steps if tuned.steps else np.nan,
    }


def reward_curve(tuned: Tuned) -> pd.DataFrame:
    """The mean reward of an epoch, over windows that end at `epoch`."""
    windows = np.array_split(tuned.rewards, min(CURVE_POINTS, len(tuned.rewards)))
    epochs = np.cumsum([len(window) for window in windows])
    return pd.DataFrame({"epoch": epochs, "reward": [window.mean() for window in windows]})


def gap_curve(search: Search, optimum_db: float) -> pd.DataFrame:
    """How far the best setting so far is from the optimum. It stays put once the search ends."""
    counts = np.unique(np.geomspace(1, max(search.size, 2), CURVE_POINTS).round().astype(int))
    best_db = np.maximum.accumulate(search.sinr_db)[np.minimum(counts, len(search.sinr_db)) - 1]
    return pd.DataFrame({"evaluations": counts, "gap_db": optimum_db - best_db})


def distribution(sinr_db: Floats) -> pd.DataFrame:
    return pd.DataFrame({"cdf": _CDF_LEVELS, "sinr_db": np.quantile(sinr_db, _CDF_LEVELS)})


def over_seeds(frame: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The mean of every other column, each followed by its interval."""
    groups = frame.groupby(by, sort=False)
    means = groups.mean().join(groups.agg(half_width).add_suffix("_ci"))
    names = [name + suffix for name in frame.columns if name not in by for suffix in ("", "_ci")]
    return means[names].reset_index()


def coverage_maps(problem: Problem, network: Network, after: list[Setting]) -> pd.DataFrame:
    """RSRP and SINR around the region, before and after."""
    steps_m = np.linspace(-1, 1, MAP_POINTS) * (problem.radius_m + problem.scenario.outside_m)
    points_m = problem.centre_m + np.stack(np.meshgrid(steps_m, steps_m), axis=-1).reshape(-1, 2)
    rows = []
    for row_m in np.split(points_m, MAP_POINTS):  # a row at a time bounds the memory
        links = network.links(row_m)
        row = {"x_m": row_m[:, 0], "y_m": row_m[:, 1]}
        for when, antennas in (("before", problem.layout.antennas), ("after", after)):
            received_mw = links.received_mw(antennas)
            row[f"rsrp_{when}_dbm"] = network.rsrp_dbm(received_mw)
            row[f"sinr_{when}_db"] = network.sinr_db(received_mw)
        rows.append(pd.DataFrame(row))
    return pd.concat(rows, ignore_index=True).round(2)
