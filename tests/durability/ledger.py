"""An agent whose one Q value tells exactly how many updates it has had, and load for it."""

import math
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from linkadapt.api import Problem
from linkadapt.client import Client
from tests.support import wait_for

RATE, MCS, CQI = 1e-5, 10, 7
POLICY = {"kind": "qlearning", "reward": "se", "learning_rate": RATE, "discount": 0.0}


def make_agent(client, name):
    client.put_agent(name, {"policy": POLICY, "mcs_min": MCS, "mcs_max": MCS})


def decide(client, agent, ues):
    """Feedback rows for one new decision a UE."""
    reply = client.step(decide=[{"agent": agent, "ue": ue, "cqi": CQI} for ue in ues])
    return [{"decision_id": each["decision_id"], "ack": True} for each in reply["decisions"]]


def statuses(client, rows):
    return [each["status"] for each in client.step(rows)["feedback"]]


def updates(client, agent):
    """After n ACKs from Q = 0, Q = reward (1 - (1 - rate)^n)."""
    table = client.table(agent)
    q = table["q"][CQI][table["mcs"].index(MCS)]
    reward = 4 * 340 / 1024  # 16QAM at this rate is MCS 10 of TS 38.214 table 5.1.3.1-1
    count = math.log1p(-q / reward) / math.log1p(-RATE)
    assert abs(count - round(count)) < 0.25
    return round(count)


class Load:
    """Cells that send every feedback to two replicas at once, and resend until it is answered."""

    def __init__(self, urls, agents):
        self.urls, self.agents = urls, agents
        self.answers = {agent: [] for agent in agents}  # both statuses of each decision
        self.failed_calls = 0
        self._stop = threading.Event()

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(8) as self._pool:
            self._cells = [self._pool.submit(self._cell, number) for number in range(4)]
            try:
                yield self
            finally:
                self._stop.set()
            for cell in self._cells:
                cell.result()

    def advance(self, decisions=160):
        """Wait until each agent has had this many more."""
        goals = {agent: len(done) + decisions for agent, done in self.answers.items()}

        def reached():
            for cell in self._cells:
                assert not cell.done(), cell.exception()
            return all(len(self.answers[agent]) >= goal for agent, goal in goals.items())

        wait_for(reached, "the load to advance")

    def check(self, client):
        """Every decision taught exactly once, and at most one caller heard `applied`."""
        for agent, answers in self.answers.items():
            kinds = Counter(tuple(sorted(pair)) for pair in answers)
            lost_replies = kinds.pop(("duplicate", "duplicate"), 0)
            assert list(kinds) == [("applied", "duplicate")]
            assert lost_replies <= 8 * self.failed_calls
            assert updates(client, agent) == len(answers)
            assert client.get_agent(agent)["stats"]["feedback"] == len(answers)

    def _cell(self, number):
        rng, agent = random.Random(number), self.agents[number % len(self.agents)]
        ues = [f"{number}-{i}" for i in range(8)]
        with ExitStack() as stack:
            transport = ["batch", "stream"][number // 2]
            clients = [stack.enter_context(Client(url, transport, retries=0)) for url in self.urls]
            while not self._stop.is_set():
                rng.shuffle(clients)
                rows = self._insist(clients, decide, agent, ues)
                twin = self._pool.submit(self._insist, clients[::-1], statuses, rows)
                first = self._insist(clients, statuses, rows)
                self.answers[agent] += list(zip(first, twin.result(), strict=True))

    def _insist(self, clients, call, *arguments):
        for attempt in range(3000):
            try:
                return call(clients[attempt % len(clients)], *arguments)
            except Problem as problem:
                if problem.status != 503:
                    raise
                self.failed_calls += 1
                time.sleep(0.02)
        raise AssertionError("No replica came back")
