"""SARSA: each step learns from the action that the next step really takes."""

from linkadapt.tuners.learner import TARGET, Learner, Rates, reward


class Sarsa(Learner):
    RATES = Rates(learning_rate=0.3, discount=0.0, epsilon_max=1.0, epsilon_min=0.5)

    def epoch(self, state: int) -> list[float]:
        rewards = []
        action = self.choose(state)
        for step in range(1, self.training.max_steps + 1):
            reached = self.act(action)
            rewards.append(reward(reached, step))
            if reached == TARGET:
                self.update(state, action, rewards[-1], 0.0)
                break
            following = self.choose(reached)
            self.update(state, action, rewards[-1], self.q[reached, following])
            state, action = reached, following
        return rewards
