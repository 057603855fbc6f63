import csv
import json

import pytest

from linkadapt.api import Problem
from linkadapt.engine.ue import UE_PREFIX
from linkadapt.local import LocalController
from linkadapt.local.cache import Cache
from linkadapt.local.sweep import sweep
from linkadapt.policies.registry import BUILT_IN, DEFAULT_KIND, Registry
from linkadapt.store import open_store

TABLE = {"policy": {"kind": "table"}}


def refusal(call, *arguments, **fields):
    with pytest.raises(Problem) as caught:
        call(*arguments, **fields)
    return caught.value


def teach(controller, agent, steps=30):
    """Closed loops on three UEs; the MCS of each decision."""
    chosen = []
    for step in range(steps):
        rows = [{"agent": agent, "ue": ue, "cqi": 4 + (ue + step) % 3} for ue in range(3)]
        made = controller.step(decide=rows)["decisions"]
        controller.step([{"decision_id": d["decision_id"], "ack": d["mcs"] < 9} for d in made])
        chosen += [d["mcs"] for d in made]
    return chosen


def test_repeating_the_put_that_made_an_agent_changes_nothing_even_after_a_patch(controller):
    settings = {"policy": {"kind": "qlearning"}, "mcs_min": 3, "mcs_max": 27}
    teach(controller, "q")
    patched = controller.patch_agent("q", phase="frozen", mcs_max=20)
    assert controller.put_agent("q", settings) == patched
    assert refusal(controller.put_agent, "q", {**settings, "seed": 5}).status == 409
    assert controller.get_agent("q") == patched


def test_a_patch_of_the_limits_hides_columns_and_loses_none(controller):
    teach(controller, "q")
    before = controller.table("q")
    controller.patch_agent("q", mcs_min=5, mcs_max=6)
    assert controller.table("q")["q"] == [row[2:4] for row in before["q"]]
    assert refusal(controller.patch_agent, "q", mcs_min=7).field == "mcs_min"
    controller.patch_agent("q", mcs_min=3, mcs_max=27)
    assert controller.table("q") == before


def test_default_can_be_replaced_while_unused_and_delete_resets_it(controller):
    controller.put_agent("default", {"policy": {"kind": "qlearning"}})
    controller.put_agent("default", TABLE)
    controller.decide(cqi=1)
    assert refusal(controller.put_agent, "default", {"policy": {"kind": "olla"}}).status == 409
    controller.delete_agent("default")
    reset = controller.get_agent("default")
    assert (reset["policy"]["kind"], reset["stats"]["decisions"]) == (DEFAULT_KIND, 0)


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({}, "policy"),
        ({"policy": {"kind": "os:system"}}, "policy.kind"),
        ({"policy": {"kind": "table", "reward": "se"}}, "policy.reward"),
        ({"policy": {"kind": "qlearning", "discount": 2}}, "policy.discount"),
        ({"policy": {"kind": "qlearning", "epsilon_min": 0.9}}, "policy"),
        ({"policy": {"kind": "olla", "printed_sign": 1}}, "policy.printed_sign"),
        ({**TABLE, "mcs_table": 2, "mcs_max": 28}, "mcs_max"),
        ({**TABLE, "mcs_min": 29}, "mcs_min"),
        ({**TABLE, "bler_target": 1}, "bler_target"),
    ],
)
def test_bad_settings_name_the_field(controller, settings, field):
    problem = refusal(controller.put_agent, "new", settings)
    assert (problem.status, problem.field) == (422, field)
    assert refusal(controller.get_agent, "new").status == 404


@pytest.mark.parametrize("kind", BUILT_IN)
def test_an_import_into_another_store_and_a_clone_go_on_as_the_original_does(kind, tmp_path):
    with LocalController() as first, LocalController(tmp_path / "agents.db") as second:
        first.put_agent("a", {"policy": {"kind": kind}, "seed": 3})
        teach(first, "a")
        second.import_agent("b", json.loads(json.dumps(first.export_agent("a"), allow_nan=False)))
        first.clone_agent("a", "c")
        assert teach(first, "a") == teach(second, "b") == teach(first, "c")
        assert first.export_agent("a") == second.export_agent("b") == first.export_agent("c")


@pytest.mark.parametrize(
    ("damage", "field"),
    [
        (lambda d: d.update(format_version=2, added_later=1), "format_version"),
        (lambda d: d.update(layout="0"), "layout"),
        (lambda d: d["table"].pop(), "table"),
        (lambda d: d["table"][0].pop(), "table"),
        (lambda d: d["table"][0].__setitem__(0, None), "table"),
        (lambda d: d["ues"][0].update(record="AAAAAAAB"), "ues[0].record"),
        (lambda d: d["ues"][0].update(cqi=16), "ues[0].cqi"),
        (lambda d: d["ues"][1].update(ue=0), "ues[1].ue"),
    ],
)
def test_a_damaged_export_is_refused_whole(controller, damage, field):
    teach(controller, "q", 1)
    document = controller.export_agent("q")
    assert refusal(controller.import_agent, "q", document).status == 409
    damage(document)
    assert refusal(controller.import_agent, "new", document).field == field
    assert refusal(controller.get_agent, "new").status == 404


def test_the_csv_has_the_greedy_mcs_of_each_cqi(controller):
    teach(controller, "q", 400)
    rows = list(csv.DictReader(controller.table_csv("q").splitlines()))
    assert [int(row["mcs"]) for row in rows] == [3] * 4 + [8] * 3 + [3] * 9
    controller.put_agent("t", TABLE)
    rows = list(csv.DictReader(controller.table_csv("t").splitlines()))
    assert (rows[9]["cqi"], rows[9]["mcs"], rows[9]["code_rate"]) == ("9", "15", "0.6016")


def test_idle_ues_are_unknown_at_once_and_leave_the_store_at_the_next_sweep(tmp_path, wait):
    store = open_store(path=tmp_path / "agents.db", durable=False)
    with LocalController(store=store) as controller:
        controller.put_agent("a", {**TABLE, "ue_idle_s": 100})
        made = controller.step(decide=[{"agent": "a", "ue": ue, "cqi": 9} for ue in range(2500)])
        wait(60)
        controller.decide(agent="a", ue=7)
        wait(60)
        late = made["decisions"][0]["decision_id"]
        assert refusal(controller.feedback, late, ack=True).status == 404
        assert refusal(controller.ue, "a", 0).status == 404
        cache = Cache(store, Registry())
        sweep(cache)
        assert list(store.scan("a", UE_PREFIX)[1]) == [UE_PREFIX + b"7"]
        assert controller.get_agent("a")["ues"] == 1
        assert "a" not in cache.agents
        assert controller.decide(agent="a", ue=7)["mcs"] == 15
        assert controller.decide(agent="a", ue=8)["mcs"] == 0


def test_a_batch_changes_nothing_when_another_replica_has_deleted_one_of_its_agents():
    store = open_store()
    one, other = LocalController(store=store), LocalController(store=store)
    rows = [{"agent": name} for name in "ab"]
    for name in "ab":
        one.put_agent(name, TABLE)
    one.step(decide=rows)
    other.delete_agent("b")
    assert refusal(one.step, decide=rows).status == 404
    assert other.get_agent("a")["stats"]["decisions"] == 1


def test_a_stale_copy_never_refuses_what_the_store_allows():
    store = open_store()
    one, other = LocalController(store=store), LocalController(store=store)
    one.put_agent("a", {**TABLE, "mcs_max": 5})
    one.decide(agent="a")
    other.patch_agent("a", mcs_max=20)
    assert one.decide(agent="a", mcs_min=10)["mcs"] == 10
