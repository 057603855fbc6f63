"""`linkadapt tune`: every tuner on every seed, into a result folder.

summary.csv       a row for each method: each measure's mean over the seeds, and in its `_ci` column
                  half the width of the 95% interval. The method `default` is the untuned network
runs.csv          a row for each seed and method: the setting chosen, and every measure
antennas.csv      every cell's setting, with dynamic Q's choice on the first seed
maps.csv          RSRP and SINR around the region, before and after that choice
rewards.csv, gaps.csv, distribution.csv    the report's curves
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from linkadapt.channel.antenna import Setting
from linkadapt.errors import InputError
from linkadapt.report.csv import write_csv
from linkadapt.sim.network_layout import describe, mean_sinr_db, setting_at
from linkadapt.study import tune_measures as measures
from linkadapt.study.progress import Observer, Progress, ignore
from linkadapt.study.results import Folder
from linkadapt.study.tune_problem import Drop, Problem
from linkadapt.study.tune_settings import TuneScenario
from linkadapt.tuners.dynamic_q import DynamicQ
from linkadapt.tuners.exhaustive import exhaustive
from linkadapt.tuners.learner import Learner
from linkadapt.tuners.monte_carlo import MonteCarlo
from linkadapt.tuners.q_learning import QLearning
from linkadapt.tuners.random_search import random_search
from linkadapt.tuners.sarsa import Sarsa
from linkadapt.tuners.search import Search, Tuned

LEARNERS: dict[str, type[Learner]] = {
    "dynamic-q": DynamicQ,
    "q-learning": QLearning,
    "sarsa": Sarsa,
    "monte-carlo": MonteCarlo,
}
TABLES = ("summary", "runs", "antennas", "maps", "rewards", "gaps", "distribution")


def run_tune(
    scenario: TuneScenario, folder: Folder, observer: Observer = ignore
) -> tuple[pd.DataFrame, list[str]]:
    """Fill a folder from `results.result_folder`. Returns the summary and the notes."""
    from linkadapt.report.tune import write_report  # plotly is slow to load

    problem = Problem(scenario)
    for name in TABLES:
        if (folder.path / f"{name}.csv").exists():
            raise InputError(f"{folder.path} already holds {name}.csv. Choose another --out")
    tables = measure(problem, observer)
    observer(Progress(1.0, "writing the report"))

    first = tables["runs"].query("seed == @scenario.seed").set_index("method")
    chosen = Setting(*first.loc["dynamic-q", list(Setting._fields)])
    cells = f"cell{'s' * (len(problem.cells) > 1)} {', '.join(map(str, problem.cells))}"
    cells = "all cells" if scenario.cells == "all" else cells
    if first.mean_sinr_db["dynamic-q"] > first.mean_sinr_db["default"]:
        antennas = problem.layout.with_setting(problem.cells, chosen)
        outcome = f"On seed {scenario.seed}, dynamic Q set {cells} to {describe(chosen)}."
    else:
        antennas = problem.layout.antennas
        outcome = (
            f"Dynamic Q found nothing better for {cells}, so the saved settings are unchanged."
        )
    tables["antennas"] = problem.layout.table(antennas)
    tables["maps"] = measures.coverage_maps(problem, problem.drop(scenario.seed).network, antennas)

    for name in TABLES:
        write_csv(tables[name], folder.path / f"{name}.csv")
    notes = [outcome, *problem.notes()]
    folder.write_record(
        "tune",
        scenario.model_copy(update={"data_dir": str(Path(scenario.data_dir).resolve())}),
        notes=notes,
        cells=problem.cells,
        ues=problem.ues,
        region={"centre_m": problem.centre_m.tolist(), "radius_m": problem.radius_m},
        axes=dict(zip(Setting._fields, problem.axes, strict=True)),
        near_db=measures.NEAR_DB,
    )
    write_report(folder.path)
    return tables["summary"], notes


def measure(problem: Problem, observer: Observer = ignore) -> dict[str, pd.DataFrame]:
    """Run every method on every seed, and write no files."""
    scenario, rows = problem.scenario, []
    curves: dict[str, list[pd.DataFrame]] = defaultdict(list)
    pooled_db = defaultdict(list)
    for run in range(scenario.runs):
        seed = scenario.seed + run
        drop, searches = problem.drop(seed), {}
        observer(Progress(run / scenario.runs, f"seed {seed}"))
        for method, search, tuned in _searches(problem, drop, seed):
            searches[method] = search, tuned
            done = run + len(searches) / (len(LEARNERS) + 3)
            observer(Progress(done / scenario.runs, f"seed {seed}"))
        optimum_db = searches["optimum"][0].best_db

        points_m = drop.inside_m, drop.outside_m
        before_db = [problem.sinr_before_db(drop.network, its) for its in points_m]
        inside, outside = (problem.retuning(drop.network, its) for its in points_m)
        for method, (search, tuned) in searches.items():
            setting = setting_at(problem.axes, tuned.action)
            inside_db = inside.sinr_db(setting)
            pooled_db[method].append(inside_db)
            row = {"seed": seed, "method": method, **setting._asdict()}
            row |= measures.quality(inside_db, outside.sinr_db(setting), before_db[1], optimum_db)
            if method == "optimum":
                rows.append(row | {"evaluations": search.size})
                continue
            rows.append(
                row | measures.effort(search, tuned, optimum_db, scenario.training.max_steps)
            )
            curves["gaps"].append(measures.gap_curve(search, optimum_db).assign(method=method))
            if method in LEARNERS:
                curves["rewards"].append(measures.reward_curve(tuned).assign(method=method))
        pooled_db["default"].append(before_db[0])
        untuned = measures.quality(before_db[0], before_db[1], before_db[1], optimum_db)
        rows.append({"seed": seed, "method": "default", **untuned})

    runs = pd.DataFrame(rows)
    # Equation 20, seed by seed.
    baseline = runs[runs.method == "monte-carlo"].set_index("seed").iteration_expectation
    runs["computational_efficiency"] = runs.seed.map(baseline) / runs.iteration_expectation
    return {
        "runs": runs,
        "summary": measures.over_seeds(runs.drop(columns=["seed", *Setting._fields]), ["method"]),
        "rewards": measures.over_seeds(pd.concat(curves["rewards"]), ["method", "epoch"]),
        "gaps": measures.over_seeds(pd.concat(curves["gaps"]), ["method", "evaluations"]),
        "distribution": pd.concat(
            measures.distribution(np.concatenate(sinr_db)).assign(method=method)
            for method, sinr_db in pooled_db.items()
        ),
    }


def _searches(problem: Problem, drop: Drop, seed: int) -> Iterator[tuple[str, Search, Tuned]]:
    """Each method starts from nothing, and sees only the function that it maximises."""
    scenario = problem.scenario
    evaluate = mean_sinr_db(problem.retuning(drop.network, drop.inside_m), problem.axes)
    *rngs, random_rng = np.random.default_rng(seed).spawn(len(LEARNERS) + 1)
    evaluations = {}
    for (method, learner), rng in zip(LEARNERS.items(), rngs, strict=True):
        search = Search(evaluate, problem.shape)
        rates = getattr(scenario.rates, method.replace("-", "_"))
        yield method, search, learner(search, scenario.training, rng, rates).tune()
        evaluations[method] = len(search.actions)
    search = Search(evaluate, problem.shape)
    yield "random", search, random_search(search, evaluations["dynamic-q"], random_rng)
    search = Search(evaluate, problem.shape)
    yield "optimum", search, exhaustive(search)
