import math

import numpy as np
import pytest

from linkadapt.api import Problem, limits


def status(controller, decision, **fields):
    row = {"decision_id": decision["decision_id"], **fields}
    return controller.step(feedback=[row])["feedback"][0]["status"]


def test_the_first_feedback_wins(controller):
    made = controller.decide(agent="q", cqi=9)
    assert status(controller, made, ack=True) == "applied"
    assert status(controller, made, ack=False) == "duplicate"
    stats = controller.get_agent("q")["stats"]
    assert stats == {"decisions": 1, "feedback": 1, "acks": 1, "nacks": 0}


def test_counts_are_one_update(controller):
    status(controller, controller.decide(agent="q", cqi=9), acks=7, nacks=3)
    stats = controller.get_agent("q")["stats"]
    assert stats == {"decisions": 1, "feedback": 1, "acks": 7, "nacks": 3}
    assert np.sum(controller.table("q")["visits"]) == 1


def test_dtx_closes_the_decision_and_teaches_nothing(controller):
    made = controller.decide(agent="q", cqi=9)
    assert status(controller, made, dtx=True) == "ignored"
    assert status(controller, made, ack=True) == "duplicate"
    assert controller.get_agent("q")["stats"]["feedback"] == 0
    assert not np.any(controller.table("q")["visits"])


@pytest.mark.parametrize("mcs", [0, 2, 28])
def test_an_mcs_outside_the_agents_range_is_ignored(controller, mcs):
    made = controller.decide(agent="q", cqi=9)
    assert status(controller, made, ack=True, mcs=mcs) == "ignored"
    assert not np.any(controller.table("q")["visits"])


def test_exactly_the_last_64_decisions_are_remembered(controller):
    made = controller.step(decide=[{"agent": "q", "cqi": 9}] * 70)["decisions"]
    told = [status(controller, each, ack=True) for each in reversed(made)]
    assert told == ["applied"] * 64 + ["unknown"] * 6


def test_no_altered_id_is_known(controller):
    genuine = controller.decide(agent="q", ue="a:b", cqi=9)["decision_id"]
    altered = [genuine[:n] for n in range(len(genuine))]
    altered += [genuine[:n] + c + genuine[n:] for n in range(len(genuine) + 1) for c in "0 :{\0é"]
    for _ in ("while open", "once closed"):
        replies = controller.step([{"decision_id": each, "ack": True} for each in altered])
        assert {reply["status"] for reply in replies["feedback"]} == {"unknown"}
        controller.feedback(genuine, ack=True)
    with pytest.raises(Problem) as caught:
        controller.feedback("nonsense", ack=True)
    assert caught.value.status == 404


def test_a_frozen_agent_only_counts_and_never_explores(controller):
    controller.patch_agent("q", phase="frozen")
    made = controller.step(decide=[{"agent": "q", "cqi": 9}] * 60)["decisions"]
    assert not any(each["explored"] for each in made)
    assert status(controller, made[0], ack=True) == "applied"
    assert controller.get_agent("q")["stats"]["acks"] == 1
    assert not np.any(controller.table("q")["q"])


def test_the_last_report_stands_and_17_is_the_ue_named_17(controller):
    controller.put_agent("t", {"policy": {"kind": "table"}})
    assert controller.decide(agent="t", ue=17)["mcs"] == 0
    assert controller.decide(agent="t", ue=17, cqi=9)["mcs"] == 15
    assert controller.decide(agent="t", ue="17")["mcs"] == 15


def test_a_report_is_new_only_when_its_time_is(controller):
    rows = [{"cqi": 5}, {"cqi": 5, "report_time_ms": 1}, {"cqi": 5, "report_time_ms": 1}, {}]
    rows.append({"cqi": 5, "report_time_ms": 2, "time_ms": 7.5})
    made = controller.step(decide=[{**row, "explain": True} for row in rows])["decisions"]
    reports = [each["explain"]["report"] for each in made]
    assert [r["freshness"] for r in reports] == ["unknown", "new", "repeat", "repeat", "new"]
    assert reports[-1]["age_ms"] == 5.5


@pytest.mark.parametrize(
    ("rows", "bad", "field"),
    [
        ("decide", {"cqi": 16}, "cqi"),
        ("decide", {"cqi": True}, "cqi"),
        ("decide", {"cqi": 1.5}, "cqi"),
        ("decide", {"cqi": 1, "snr_db": 1}, "cqi"),
        ("decide", {"snr_db": math.nan}, "snr_db"),
        ("decide", {"qci": 1}, "qci"),
        ("decide", {"ue": ""}, "ue"),
        ("decide", {"agent": "nobody"}, "agent"),
        ("decide", {"agent": "q", "mcs_max": 2}, "mcs_max"),
        ("decide", {"agent": "q", "mcs_min": 28}, "mcs_min"),
        ("decide", {"mcs_min": 9, "mcs_max": 8}, "mcs_min"),
        ("decide", {"context": {"beam_age": 1}}, "context.beam_age"),
        ("feedback", {}, "ack"),
        ("feedback", {"dtx": False}, "ack"),
        ("feedback", {"ack": 1}, "ack"),
        ("feedback", {"ack": True, "dtx": True}, "ack"),
        ("feedback", {"ack": True, "acks": 1, "nacks": 0}, "ack"),
        ("feedback", {"acks": 1}, "nacks"),
        ("feedback", {"acks": 0, "nacks": 0}, "acks"),
        ("feedback", {"ack": True, "next_cqi": 16}, "next_cqi"),
        ("feedback", {"ack": True, "next_cqi": 1, "next_snr_db": 1}, "next_cqi"),
    ],
)
def test_a_batch_with_a_bad_row_names_it_and_changes_nothing(controller, rows, bad, field):
    told = {"decision_id": controller.decide(agent="q", cqi=9)["decision_id"]}
    step = {"feedback": [{**told, "ack": True}], "decide": [{"agent": "q", "cqi": 3}]}
    step[rows].append({**told, **bad} if rows == "feedback" else bad)
    before = controller.agents(), controller.export_agent("q")
    with pytest.raises(Problem) as caught:
        controller.step(**step)
    assert caught.value.field == f"{rows}[1].{field}"
    assert caught.value.status == (404 if field == "agent" else 422)
    assert (controller.agents(), controller.export_agent("q")) == before


def test_an_agent_refuses_ues_past_its_limit_and_still_serves_the_others(controller, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UES", 3)
    controller.step(decide=[{"agent": "q", "ue": ue} for ue in (1, 2, 3, 3)])
    with pytest.raises(Problem) as caught:
        controller.decide(agent="q", ue=4)
    assert caught.value.status == 429
    controller.decide(agent="q", ue=1)
    controller.forget_ue("q", 2)
    controller.decide(agent="q", ue=4)
    assert controller.get_agent("q")["ues"] == 3
