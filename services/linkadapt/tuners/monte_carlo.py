"""Every-visit Monte Carlo: each step learns from its return, once the epoch is over."""

from linkadapt.tuners.learner import TARGET, Learner, Rates, reward


class MonteCarlo(Learner):
    RATES = Rates(learning_rate=0.3, discount=0.0, epsilon_max=1.0, epsilon_min=0.5)

    def epoch(self, state: int) -> list[float]:
        path = []
        for step in range(1, self.training.max_steps + 1):
            action = self.choose(state)
            reached = self.act(action)
            path.append((state, action, reward(reached, step)))
            if reached == TARGET:
                break
            state = reached
        later_return = 0.0
        for state, action, earned in reversed(path):
            self.update(state, action, earned, later_return)
            later_return = earned + self.rates.discount * later_return
        return [earned for _, _, earned in path]
