"""Closed-loop schedulers for Locust. A wrong answer counts as a failure, which fails the run."""

import math
import os
import random
import uuid

from locust import FastHttpUser, task

TOKEN = os.environ.get("LINKADAPT_TOKEN", "").strip()
HEADERS = {"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}
MCS_MIN, MCS_MAX = 2, 25
# How far this toy radio falls short of Shannon's bound, and how sharp its waterfall is.
GAP_DB, WATERFALL_DB = 3.0, 0.5


class Ue:
    """An SNR that wanders, and blocks that fail when the MCS asks too much of it."""

    def __init__(self, number):
        self.number, self.snr_db = number, random.uniform(0, 25)

    def request(self, agent):
        self.snr_db = min(max(self.snr_db + random.gauss(0, 0.2), 0), 25)
        cap = random.choice([MCS_MAX, MCS_MAX, 12])
        return {"agent": agent, "ue": self.number, "snr_db": self.snr_db, "mcs_max": cap}

    def send(self, decision):
        needed_db = 10 * math.log10(2 ** decision["spectral_efficiency"] - 1) + GAP_DB
        ack = random.gauss(self.snr_db, WATERFALL_DB) > needed_db
        return {"decision_id": decision["decision_id"], "ack": ack}


def decision_fault(request, decision):
    efficiency = decision["modulation_order"] * decision["code_rate"]
    if not MCS_MIN <= decision["mcs"] <= request["mcs_max"]:
        return "an MCS outside its limits"
    if abs(efficiency - decision["spectral_efficiency"]) > 0.01:
        return "a spectral efficiency that is not order times rate"
    return None


class Scheduler(FastHttpUser):
    """One cell with an agent of its own, whose counts must match what the cell sent."""

    abstract = True
    default_headers = HEADERS
    policy, ue_count = "olla", 1

    def on_start(self):
        self.agent = f"load-{uuid.uuid4().hex[:12]}"
        self.ues = [Ue(number) for number in range(self.ue_count)]
        self.applied, self.in_flight = 0, 0
        settings = {"policy": {"kind": self.policy}, "mcs_min": MCS_MIN, "mcs_max": MCS_MAX}
        self.call("PUT", f"/agents/{self.agent}", settings)

    def on_stop(self):
        def fault(agent):
            # Locust may stop a user in the middle of a call.
            counted = agent["stats"]["feedback"] - self.applied
            return None if 0 <= counted <= self.in_flight else "feedback lost or counted twice"

        self.call("GET", f"/agents/{self.agent}", None, fault)
        self.client.delete(f"/agents/{self.agent}", name="/agents/{name}")

    def call(self, method, path, body, fault=lambda reply: None):
        name = path.replace(self.agent, "{name}")
        with self.client.request(method, path, json=body, name=name, catch_response=True) as reply:
            if not 200 <= reply.status_code < 300:
                reply.failure(f"status {reply.status_code}")
            elif found := fault(answer := reply.json()):
                reply.failure(f"wrong answer: {found}")
            else:
                return answer
        return None

    def decide(self, ue):
        request = ue.request(self.agent)
        return self.call("POST", "/decide", request, lambda reply: decision_fault(request, reply))

    def feedback(self, row, expected="applied"):
        def fault(reply):
            return None if reply["status"] == expected else f"{reply['status']}, not {expected}"

        new = expected == "applied"
        self.in_flight += new
        if self.call("POST", "/feedback", row, fault):
            self.in_flight -= new
            self.applied += new


class SingleCalls(Scheduler):
    """Decide, transmit, report."""

    weight, policy = 4, "qlearning"

    @task
    def loop(self):
        if decision := self.decide(self.ues[0]):
            self.feedback(self.ues[0].send(decision))


class LateAndLostFeedback(Scheduler):
    """Eight HARQ processes whose answers come out of order, twice or never."""

    @task
    def loop(self):
        ue = self.ues[0]
        rows = [ue.send(decision) for _ in range(8) if (decision := self.decide(ue))]
        for row in random.sample(rows, len(rows)):
            fate = random.random()
            if fate > 0.1:
                self.feedback(row)
            if fate > 0.8:
                self.feedback(row, "duplicate")


class Batches(Scheduler):
    """One /step a slot: the last slot's feedback and this slot's decisions."""

    ue_count, waiting = 64, ()

    @task
    def slot(self):
        requests = [ue.request(self.agent) for ue in self.ues]
        feedback, self.waiting = list(self.waiting), ()

        def fault(reply):
            if reply["feedback"] != [{"status": "applied"}] * len(feedback):
                return "feedback that was not applied"
            if len({decision["decision_id"] for decision in reply["decisions"]}) != len(requests):
                return "not one new decision for each row"
            return next(filter(None, map(decision_fault, requests, reply["decisions"])), None)

        self.in_flight += len(feedback)
        if reply := self.call("POST", "/step", {"feedback": feedback, "decide": requests}, fault):
            self.in_flight -= len(feedback)
            self.applied += len(feedback)
            self.waiting = list(map(Ue.send, self.ues, reply["decisions"]))
