"""The search that gives each antenna tuner its default rates: one grid, one rule, seeds below 100.

The winner misses the optimum by over 0.5 dB least often, and then needs the fewest evaluations.

    python benchmarks/tuner_rates.py [METHOD...]
"""

import sys
from itertools import product

import numpy as np

from linkadapt.sim.network_layout import mean_sinr_db
from linkadapt.study.tune import LEARNERS
from linkadapt.study.tune_measures import NEAR_DB
from linkadapt.study.tune_problem import Problem
from linkadapt.study.tune_settings import Region, TuneScenario
from linkadapt.tuners.learner import Rates, Training
from linkadapt.tuners.search import Search

DISCS_M = [(80, 10, 40), (80, 10, 40), (70, 40, 60), (60, 60, 30), (100, 20, 30), (40, 20, 30)]
REPEATS = 3
GRID = [
    Rates(learning_rate=rate, discount=discount, epsilon_max=first, epsilon_min=last)
    for rate, discount, (first, last) in product(
        (0.3, 1.0), (0.0, 0.9), ((1, 0.5), (1, 0.1), (1, 0.01), (0.3, 0.01))
    )
]


def landscape(seed: int) -> np.ndarray:
    """Every setting's mean SINR in one of the regions."""
    x_m, y_m, radius_m = DISCS_M[seed]
    problem = Problem(TuneScenario(seed=seed, region=Region(x_m=x_m, y_m=y_m, radius_m=radius_m)))
    drop = problem.drop(seed)
    evaluate = mean_sinr_db(problem.retuning(drop.network, drop.inside_m), problem.axes)
    return np.fromiter(map(evaluate, range(np.prod(problem.shape))), float).reshape(problem.shape)


def score(method: str, rates: Rates, tables: list[np.ndarray]) -> tuple[int, float]:
    misses, evaluations = 0, []
    for seed, table in enumerate(tables * REPEATS):
        search = Search(table.item, table.shape)
        tuned = LEARNERS[method](search, Training(), np.random.default_rng(seed), rates).tune()
        misses += bool(table.max() - table.item(tuned.action) > NEAR_DB)
        evaluations.append(len(search.actions))
    return misses, float(np.mean(evaluations))


if __name__ == "__main__":
    tables = [landscape(seed) for seed in range(len(DISCS_M))]
    print(f"| Method | Best rates | Misses of {len(tables) * REPEATS} | Evaluations |")
    print("|---|---|---|---|")
    for method in sys.argv[1:] or LEARNERS:
        (misses, evaluations), best = min(
            (score(method, rates, tables), index) for index, rates in enumerate(GRID)
        )
        print(f"| {method} | {GRID[best]} | {misses} | {evaluations:,.0f} |", flush=True)
