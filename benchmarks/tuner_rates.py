"""The search that gives each antenna tuner its default rates: one grid, one rule, seeds below 100.

The winner misses the optimum by over 0.5 dB least often, and then needs the fewest evaluations.
Six plain regions choose the learning rate and the discount. Forty random, shadowed regions, which
have local optima, then choose epsilon. It takes about ten minutes.

    python -m benchmarks.tuner_rates [METHOD...]
"""

import sys
from itertools import product

import numpy as np

from linkadapt.sim.network_layout import mean_sinr_db
from linkadapt.study.tune import LEARNERS
from linkadapt.study.tune_measures import NEAR_DB
from linkadapt.study.tune_problem import Problem
from linkadapt.study.tune_settings import load_tune
from linkadapt.tuners.learner import Rates, Training
from linkadapt.tuners.search import Search

DISCS_M = [(80, 10, 40), (80, 10, 40), (70, 40, 60), (60, 60, 30), (100, 20, 30), (40, 20, 30)]
EPSILONS = [
    {"epsilon_max": first, "epsilon_min": last}
    for first, last in ((1, 0.5), (1, 0.1), (1, 0.01), (0.3, 0.01))
]
GRID = [
    Rates(learning_rate=rate, discount=discount, **epsilon)
    for rate, discount, epsilon in product((0.3, 1.0), (0.0, 0.9), EPSILONS)
]


def landscape(seed: int, disc_m: tuple[float, ...], shadowing_db: float = 0) -> np.ndarray:
    """Every setting's mean SINR in one region."""
    region = dict(zip(("x_m", "y_m", "radius_m"), disc_m, strict=True))
    changes = {"seed": seed, "region": region, "network.shadowing_db": shadowing_db}
    problem = Problem(load_tune(None, changes))
    drop = problem.drop(seed)
    evaluate = mean_sinr_db(problem.retuning(drop.network, drop.inside_m), problem.axes)
    return np.fromiter(map(evaluate, range(np.prod(problem.shape))), float).reshape(problem.shape)


def shadowed_landscape(seed: int) -> np.ndarray:
    disc_m = np.random.default_rng(seed).uniform([-200, -200, 20], [200, 200, 80])
    return landscape(seed, tuple(disc_m), shadowing_db=6)


def score(method: str, rates: Rates, tables: list[np.ndarray]) -> tuple[int, float]:
    """Misses, and mean evaluations."""
    misses, evaluations = 0, []
    for seed, table in enumerate(tables):
        search = Search(table.item, table.shape)
        tuned = LEARNERS[method](search, Training(), np.random.default_rng(seed), rates).tune()
        misses += bool(table.max() - table.item(tuned.action) > NEAR_DB)
        evaluations.append(len(search.actions))
    return misses, float(np.mean(evaluations))


def best(method: str, grid: list[Rates], tables: list[np.ndarray]) -> Rates:
    return min(grid, key=lambda rates: score(method, rates, tables))


if __name__ == "__main__":
    plain = [landscape(seed, disc_m) for seed, disc_m in enumerate(DISCS_M)] * 3
    shadowed = [shadowed_landscape(seed) for seed in range(10, 50)]
    unseen = [shadowed_landscape(seed) for seed in range(4001, 4041)]
    print("| Method | Rates | Misses in 40 unseen shadowed regions | Evaluations |")
    print("|---|---|---|---|")
    for method in sys.argv[1:] or LEARNERS:
        first = best(method, GRID, plain)
        rates = best(method, [first.model_copy(update=its) for its in EPSILONS], shadowed)
        misses, evaluations = score(method, rates, unseen)
        print(f"| {method} | {rates} | {misses} | {evaluations:,.0f} |", flush=True)
