"""The Q-table read back through HTTP from a real Redis, against the paper's equations."""

import math
import random

import httpx
import numpy as np

from linkadapt import nr
from tests.support import service

LEVELS, LOW, HIGH = 15, 3, 27


def state(snr_db):
    """Equation 7."""
    return min(max(math.floor((snr_db + 5) * (LEVELS - 1) / 45), 0), LEVELS - 1)


def teach(http, reward):
    """Late and shuffled feedback from four UEs; the table that equations 8-10 then give."""
    settings = {"mcs_min": LOW, "mcs_max": HIGH, "cqi_levels": LEVELS}
    http.put(
        f"/agents/{reward}", json={"policy": {"kind": "qlearning", "reward": reward}, **settings}
    )
    table, rng = nr.mcs_table(1), random.Random(reward)
    q, visits = np.zeros((2, LEVELS, HIGH - LOW + 1))
    latest, waiting = {}, []
    for _ in range(150):
        rng.shuffle(waiting)
        feedback = []
        while len(waiting) > 4:
            ue, snr_db, made = waiting.pop()
            mcs = made["mcs"] if rng.random() < 0.8 else rng.randint(LOW, HIGH)
            nacks = rng.choice([0, 0, 1, 2]) if mcs < snr_db + 5 else 10
            row = {
                "decision_id": made["decision_id"],
                "acks": 10 - nacks,
                "nacks": nacks,
                "mcs": mcs,
            }
            following = state(latest[ue])
            if rng.random() < 0.3:
                following = row["next_cqi"] = rng.randrange(LEVELS)
            elif rng.random() < 0.3:
                row["next_snr_db"] = rng.uniform(-10, 45)
                following = state(row["next_snr_db"])
            feedback.append(row)

            bler, rate = nacks / 10, table.modulation_order[mcs] * table.code_rate[mcs]
            r = (1 - bler) * rate if reward == "se" else rate if bler <= 0.1 else -1
            cell = state(snr_db), mcs - LOW
            q[cell] = (1 - 0.9) * q[cell] + 0.9 * (r + 0.1 * q[following].max())
            visits[cell] += 1
        latest = {ue: rng.uniform(-10, 45) for ue in range(4)}
        decide = [{"agent": reward, "ue": ue, "snr_db": snr_db} for ue, snr_db in latest.items()]
        reply = http.post("/step", json={"feedback": feedback, "decide": decide}).json()
        assert reply["feedback"] == [{"status": "applied"}] * len(feedback)
        waiting += [(ue, latest[ue], made) for ue, made in enumerate(reply["decisions"])]
    return q, visits


def test_a_restarted_controller_shows_the_table_that_the_equations_give(redis_url):
    def connect(process):
        return httpx.Client(base_url=process.url, trust_env=False, timeout=120)

    with service("controller", env={"REDIS_URL": redis_url}) as first, connect(first) as http:
        expected = {reward: teach(http, reward) for reward in ("se", "bler")}
        first.kill()
    with service("controller", env={"REDIS_URL": redis_url}) as second, connect(second) as http:
        for reward, (q, visits) in expected.items():
            shown = http.get(f"/agents/{reward}/table").json()
            assert shown["states"] == list(range(LEVELS))
            assert shown["mcs"] == list(range(LOW, HIGH + 1))
            assert np.count_nonzero(q) > 100
            np.testing.assert_allclose(shown["q"], q, atol=1e-12)
            assert shown["visits"] == visits.tolist()
