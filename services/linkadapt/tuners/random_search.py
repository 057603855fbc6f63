"""Random search: the best of a number of different settings drawn blindly."""

import numpy as np

from linkadapt.tuners.search import Search, Tuned


def random_search(search: Search, evaluations: int, rng: np.random.Generator) -> Tuned:
    for action in rng.permutation(search.size)[:evaluations].tolist():
        search.perform(action)
    return Tuned(search.best_action)
