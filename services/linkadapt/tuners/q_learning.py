"""Q-learning: each step learns from the best action of the state that it reached."""

from linkadapt.tuners.learner import TARGET, Learner, Rates, reward


class QLearning(Learner):
    RATES = Rates(learning_rate=0.3, discount=0.0, epsilon_max=1.0, epsilon_min=0.1)

    def epoch(self, state: int) -> list[float]:
        rewards = []
        for step in range(1, self.training.max_steps + 1):
            action = self.choose(state)
            reached = self.act(action)
            rewards.append(reward(reached, step))
            self.update(state, action, rewards[-1], self.best_value(reached))
            if reached == TARGET:
                break
            state = reached
        return rewards
