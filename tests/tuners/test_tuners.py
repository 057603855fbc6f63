import numpy as np
import pytest

from linkadapt.tuners.dynamic_q import DynamicQ
from linkadapt.tuners.exhaustive import exhaustive
from linkadapt.tuners.learner import STATES, Rates, Training, reward
from linkadapt.tuners.monte_carlo import MonteCarlo
from linkadapt.tuners.q_learning import QLearning
from linkadapt.tuners.random_search import random_search
from linkadapt.tuners.sarsa import Sarsa
from linkadapt.tuners.search import Search

LEARNERS = [DynamicQ, QLearning, Sarsa, MonteCarlo]
SHORT = Training(epochs=150)


def hill(shape=(6, 5, 4), top=(4, 1, 2)):
    return -sum((axis - at) ** 2.0 for axis, at in zip(np.indices(shape), top, strict=True)) / 4


def tune(learner, table, seed=0):
    search = Search(table.item, table.shape)
    return search, learner(search, SHORT, np.random.default_rng(seed)).tune()


def test_the_reward_falls_with_distance_and_pays_for_speed():
    assert [reward(state, 5) for state in (0, 1, 2, 29)] == pytest.approx(
        [8.5076, -0.000573, -0.05732, -0.8530], rel=1e-3
    )
    assert reward(0, 1) > reward(0, 30) > 0
    assert (np.diff([reward(state, 1) for state in range(STATES)]) < 0).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_climbs_a_hill_and_gets_quicker(learner):
    table = hill()
    search, tuned = tune(learner, table)
    assert table.item(tuned.action) == 0
    assert len(tuned.steps) == len(tuned.rewards) == SHORT.epochs
    assert sum(tuned.steps) < len(search.actions)  # Algorithm 2's steps count too
    assert np.mean(tuned.rewards[-40:]) > np.mean(tuned.rewards[:40])


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_knows_nothing_of_a_setting_that_it_has_not_tried(learner):
    table = hill((30, 30, 30), (20, 10, 5))
    search, tuned = tune(learner, table)
    raised = np.where(search.tried.reshape(table.shape), table, 100.0)
    again, retuned = tune(learner, raised)
    assert raised.max() == 100
    assert (again.actions, retuned) == (search.actions, tuned)


@pytest.mark.parametrize(
    ("learner", "first_value"),
    [
        (QLearning, reward(5, 1) + 0.5 * 8),  # the next state's best action
        (Sarsa, reward(5, 1) + 0.5 * 2),  # the action taken next
        (MonteCarlo, reward(5, 1) + 0.5 * reward(0, 2)),  # what followed
    ],
)
def test_each_learner_learns_from_its_own_target(learner, first_value):
    search = Search([0.0, -1.1, -9.0].__getitem__, (3,))
    search.perform(0)
    rates = Rates(learning_rate=1, discount=0.5, epsilon_max=1, epsilon_min=1)
    agent = learner(search, Training(), np.random.default_rng(0), rates)
    agent.q[5] = 2, 0, 8
    script = iter([1, 0])
    agent.choose = lambda state: next(script)
    assert agent.epoch(9) == [reward(5, 1), reward(0, 2)]
    assert agent.q[9, 1] == pytest.approx(first_value)
    assert agent.q[5, 0] == pytest.approx(reward(0, 2))


def test_dynamic_q_closes_in_on_a_top_that_plain_q_misses():
    table = hill((40, 40, 40), (30, 8, 21))
    for seed in range(3):
        dynamic, tuned = tune(DynamicQ, table, seed)
        plain, _ = tune(QLearning, table, seed)
        assert table.item(tuned.action) == 0
        assert max(plain.sinr_db[: dynamic.sinr_db.index(0) + 1]) < 0


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_grid_of_one_setting_gives_that_setting(learner):
    assert tune(learner, np.zeros((1, 1, 1, 1)))[1].action == 0


def test_random_search_spends_its_budget_on_different_settings():
    table = hill()
    search = Search(table.item, table.shape)
    tuned = random_search(search, 50, np.random.default_rng(0))
    assert len(search.actions) == len(set(search.actions)) == 50
    assert table.item(tuned.action) == table.ravel()[search.actions].max()


def test_exhaustive_search_finds_the_largest_value():
    table = np.random.default_rng(0).normal(size=(4, 5, 6))
    assert exhaustive(Search(table.item, table.shape)).action == table.argmax()
