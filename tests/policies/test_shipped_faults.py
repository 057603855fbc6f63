"""Faults that other stacks have shipped, and promises of the contract, for every policy."""

import random

import numpy as np
import pytest

from linkadapt.local import LocalController
from linkadapt.policies.registry import BUILT_IN
from linkadapt.store import open_store


@pytest.fixture(params=BUILT_IN)
def make(request):
    def make(store=None, **settings):
        controller = LocalController(store=store)
        controller.put_agent("default", {"policy": {"kind": request.param}, **settings})
        return controller

    make.kind = request.param
    return make


def learned(controller):
    exported = controller.export_agent("default")
    return exported["table"], exported["ues"], exported["stats"]


def test_feedback_for_a_ue_just_forgotten_is_unknown_and_spares_its_successor(make):
    controller = make()
    old = {"decision_id": controller.decide(ue=17, cqi=9)["decision_id"], "ack": False}
    controller.forget_ue("default", 17)
    assert controller.step([old])["feedback"] == [{"status": "unknown"}]
    controller.decide(ue=17, cqi=9)
    before = learned(controller)
    assert controller.step([old])["feedback"] == [{"status": "unknown"}]
    assert learned(controller) == before


@pytest.mark.parametrize("mcs_table", [1, 2, 3, 4])
def test_the_mcs_stays_within_its_limits_even_when_exploring(make, mcs_table):
    controller, rng, feedback = (
        make(mcs_table=mcs_table, mcs_min=2, mcs_max=22),
        random.Random(1),
        [],
    )
    for _ in range(40):
        rows = []
        for ue in range(16):
            low = rng.randint(0, 22)
            limits = {"mcs_min": low, "mcs_max": rng.randint(max(low, 2), 31)}
            rows.append({"ue": ue, "cqi": ue, **limits})
        made = controller.step(feedback, rows)["decisions"]
        for row, each in zip(rows, made, strict=True):
            assert max(row["mcs_min"], 2) <= each["mcs"] <= min(row["mcs_max"], 22)
        feedback = [{"decision_id": d["decision_id"], "ack": n % 4 > 0} for n, d in enumerate(made)]


@pytest.mark.parametrize("sign", [{"harq_round": 1}, {"mcs": 29}, {"mcs": 30}, {"mcs": 31}])
def test_a_retransmission_is_not_a_new_block(make, sign):
    controller = make()
    decision_id = controller.decide(cqi=9)["decision_id"]
    before = learned(controller)
    assert controller.feedback(decision_id, ack=True, **sign) == {"status": "ignored"}
    assert learned(controller) == before
    assert controller.feedback(decision_id, ack=False) == {"status": "applied"}


def test_an_overridden_mcs_is_credited_to_the_one_really_sent(make):
    def after_acks_at(sent):
        controller = make()
        for _ in range(30):
            made = controller.decide(cqi=7, mcs_min=10, mcs_max=12)
            assert (
                controller.feedback(made["decision_id"], ack=True, mcs=sent)["status"] == "applied"
            )
        table = controller.table("default")
        if table["states"]:
            assert np.flatnonzero(np.sum(table["visits"], 0)).tolist() == [sent]
        controller.patch_agent("default", phase="frozen")
        return controller.decide(cqi=7)["mcs"]

    low, high = after_acks_at(2), after_acks_at(20)
    assert low == high if make.kind == "table" else low < high


def test_one_batch_single_calls_and_restarts_give_identical_results(make):
    store = open_store()
    batched, single, rng = make(seed=4), make(store, seed=4), random.Random(2)
    ours, theirs = [], []
    for step in range(25):
        acks = [rng.random() < 0.8 for _ in ours]
        rows = [
            {"ue": rng.randrange(3), "cqi": rng.randint(6, 8), "time_ms": step} for _ in range(8)
        ]
        rows[rng.randrange(8)]["explain"] = True
        told = [
            {"decision_id": d["decision_id"], "ack": a} for d, a in zip(ours, acks, strict=True)
        ]
        ours = batched.step(told, rows)["decisions"]
        for made, ack in zip(theirs, acks, strict=True):
            single.feedback(made["decision_id"], ack=ack)
        theirs = [single.decide(**row) for row in rows]
        assert [{**d, "decision_id": 0} for d in ours] == [{**d, "decision_id": 0} for d in theirs]
        if step % 5 == 0:
            single = LocalController(store=store)
    assert learned(batched) == learned(single)


def test_explain_gives_the_report_the_estimate_the_candidates_and_the_limit(make):
    made = make().decide(cqi=15, mcs_min=6, mcs_max=6, explain=True)
    reasons = made["explain"]
    assert (reasons["report"]["cqi"], reasons["bound_by"]) == (15, "request.mcs_max")
    assert reasons["estimate"]
    assert 6 in [each["mcs"] for each in reasons["candidates"] if each["value"] is not None]
