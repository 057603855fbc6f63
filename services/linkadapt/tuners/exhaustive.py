"""The optimum, by trying every setting."""

from linkadapt.tuners.search import Search, Tuned


def exhaustive(search: Search) -> Tuned:
    for action in range(search.size):
        search.perform(action)
    return Tuned(search.best_action)
