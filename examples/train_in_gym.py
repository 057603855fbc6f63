"""Train a small agent in Gymnasium, and score it beside the built-in policies.

Needs the extra `gym`. Run: python examples/train_in_gym.py
"""

import gymnasium
import numpy as np

from linkadapt.gym import FEATURES, score

CQI = FEATURES.index("cqi")
SHORTER = {"baseline": None, "deployment.frames": 100}
SETTINGS = {"scenario": "field", "case": "driving", "overrides": SHORTER}
STEPS, UES = 2000, 256

envs = gymnasium.make_vec("linkadapt/Link-v0", num_envs=UES, **SETTINGS)
observations, _ = envs.reset(seed=1)
envs.action_space.seed(1)

# A contextual bandit: the mean reward of each MCS at each CQI. Row -1 is "no report yet".
rewards_seen = np.zeros((17, envs.single_action_space.n))
tries = np.zeros_like(rewards_seen)
for _ in range(STEPS):
    cqi, actions = observations[:, CQI].astype(int), envs.action_space.sample()
    observations, rewards, _, truncated, _ = envs.step(actions)
    np.add.at(rewards_seen, (cqi, actions), rewards)
    np.add.at(tries, (cqi, actions), 1)
    if truncated.all():
        observations, _ = envs.reset()
best_action = (rewards_seen / np.maximum(tries, 1)).argmax(axis=1)


def act(observations):
    return best_action[observations[:, CQI].astype(int)]


summary = score(act, name="bandit", **SETTINGS)
print(summary[["agent", "bler", "spectral_efficiency"]].round(3).to_string(index=False))
