"""A small closed loop: one agent, a few UEs, late feedback, all through a real controller."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from linkadapt import nr
from linkadapt.channel.fading import Fading
from linkadapt.local import LocalController

SLOT_MS = 0.5
TRACKING = {"kind": "tracking-q"}
THOMPSON = {"kind": "thompson"}
OLLA_1_DB = {"kind": "olla", "nack_step_db": 1.0}
EXACT = {"report": "snr_db", "period": 1, "delay": 0, "bias_db": 0}


def channel(doppler_hz, slots=2000, ues=4, seed=1):
    """SINR in dB, [slots, ues]. A Doppler of 0 gives a constant."""
    mean_db = np.linspace(8, 17, ues)
    if not doppler_hz:
        return np.tile(mean_db, (slots, 1))
    fading = Fading(np.random.default_rng(seed), np.full(ues, doppler_hz), SLOT_MS, branches=3)
    return mean_db + fading.advance_db(slots)


@dataclass
class Result:
    mcs: np.ndarray  # all [slots, ues]
    ack: np.ndarray
    delivered: np.ndarray

    @property
    def efficiency(self):
        return self.delivered.mean()

    @property
    def bler(self):
        return 1 - self.ack.mean()

    def __getitem__(self, part):
        return Result(self.mcs[part], self.ack[part], self.delivered[part])


class Loop:
    """Each `run` carries on where the last one stopped."""

    def __init__(self, policy, **settings):
        self.controller = LocalController()
        self.controller.put_agent("default", {"policy": policy, **settings})
        self.mcs_table = settings.get("mcs_table", 1)
        self.rng = np.random.default_rng(7)
        self.time_ms = 0.0

    def run(
        self,
        sinr_db,
        *,
        report="cqi",
        bias_db=2.0,
        period=20,
        delay=6,
        times=("time_ms", "report_time_ms"),
        feedback=True,
        hold=1,
        tb_bits=1024,
        broken=(),
        broken_share=1.0,
        slot_ms=SLOT_MS,
    ):
        """`period`, `delay` (of reports and feedback) and `hold` are in slots.

        The MCSs in `broken` lose `broken_share` of their blocks at any SINR.
        """
        slots, ues = sinr_db.shape
        curves = nr.bler_curves(self.mcs_table, tb_bits)
        efficiency = nr.mcs_table(self.mcs_table).spectral_efficiency
        seen_db = sinr_db + bias_db * np.resize([1, -1], ues)
        edges_db = nr.cqi_snr_db(nr.default_cqi_table(self.mcs_table))
        cqi = np.searchsorted(edges_db[1:], seen_db, "right")
        reports = {"cqi": cqi.tolist(), "snr_db": seen_db.tolist()}
        luck = self.rng.normal(size=sinr_db.shape)
        faulty = np.isin(np.arange(len(efficiency)), broken)
        unlucky = self.rng.random(sinr_db.shape) < broken_share
        mcs, ack, answers = np.zeros(sinr_db.shape, int), np.zeros(sinr_db.shape, bool), deque()

        for slot in range(0, slots, hold):
            measured = max(slot - delay, 0) // period * period
            clock = {"time_ms": slot, "report_time_ms": measured}
            common = {name: self.time_ms + clock[name] * slot_ms for name in times}
            rows = [{"ue": ue, "tb_bits": tb_bits, **common} for ue in range(ues)]
            if report:
                for row, value in zip(rows, reports[report][measured], strict=True):
                    row[report] = value
            due = []
            while answers and answers[0][0] <= slot:
                due += answers.popleft()[1]
            decisions = self.controller.step(feedback=due, decide=rows)["decisions"]

            held, chosen = slice(slot, slot + hold), [each["mcs"] for each in decisions]
            needed_db = curves.mid_db[chosen] + curves.spread_db[chosen] * luck[held]
            mcs[held] = chosen
            ack[held] = (sinr_db[held] > needed_db) & ~(unlucky[held] & faulty[chosen])
            if feedback:
                blocks = len(ack[held])
                answer = [
                    {"decision_id": each["decision_id"], "acks": acks, "nacks": blocks - acks}
                    for each, acks in zip(decisions, ack[held].sum(0).tolist(), strict=True)
                ]
                answers.append((slot + hold - 1 + delay, answer))
        self.time_ms += slots * slot_ms
        return Result(mcs, ack, ack * efficiency[mcs])

    def explain(self, ue=0):
        return self.controller.decide(ue=ue, time_ms=self.time_ms, explain=True)["explain"]
