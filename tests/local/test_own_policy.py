from typing import ClassVar

import numpy as np
import pytest

from linkadapt.api import Problem
from linkadapt.api.agents import AgentSettings
from linkadapt.engine.batch import Batch
from linkadapt.errors import InputError
from linkadapt.local import LocalController
from linkadapt.local.agents import Agents
from linkadapt.local.cache import Cache
from linkadapt.local.run import run_batches
from linkadapt.policies import base
from linkadapt.policies.registry import Registry
from linkadapt.store import open_store

SOURCE = """
import numpy as np
from linkadapt.policies.base import PolicyParams

class Lowest:
    kind, Params = "lowest", PolicyParams
    table, ue, memo = np.zeros(0), np.zeros(0), np.dtype([])
    def __init__(self, params, link): pass
    def decide(self, table, ues, rows): rows["mcs"] = rows["mcs_min"]
    def learn(self, table, ues, rows): pass
"""


class Probe:
    """Counts its rows in the table, keeps a copy of them, and fails on demand."""

    kind, Params = "probe", base.PolicyParams
    table, ue = np.zeros(1), np.zeros(3, np.int8)
    memo, context = np.dtype([("a", "u1"), ("b", "<f4")]), ("load", "rank")
    rows: ClassVar[list] = []

    def __init__(self, params, link):
        pass

    def decide(self, table, ues, rows):
        for row in rows:
            table += 1
            if row["cqi"] == 13:
                raise KeyError("unlucky")
            if row["cqi"] != 12:
                row["mcs"] = {14: 29, 15: 256 + 5}.get(row["cqi"], row["mcs_max"])
            row["memo"] = 7, 2.5
        Probe.rows = rows.copy()

    def learn(self, table, ues, rows):
        table += 1
        Probe.rows = rows.copy()
        assert not rows["nacks"][0] > 100


@pytest.fixture
def probed():
    controller = LocalController(policies=[Probe])
    controller.put_agent("p", {"policy": {"kind": "probe"}, "cqi_levels": 46})
    return controller


def fields(row):
    return {name: row[name].tolist() for name in row.dtype.names}


def test_a_policy_gets_each_field_as_it_was_sent(probed):
    probed.step(decide=[{"agent": "p", "ue": ue} for ue in ("other", "other", "it")])
    assert Probe.rows["time_ms"].tolist() == [0, 1, 0]
    assert Probe.rows["report"].tolist() == [base.NO_REPORT] * 3
    times = {"time_ms": 10.5, "report_time_ms": 8.25}
    asked = {"snr_db": 2.5, "mcs_min": 4, "mcs_max": 20, "tb_bits": 333, **times}
    made = probed.decide(agent="p", ue="it", context={"rank": 2, "load": 0.5}, **asked)
    got = fields(Probe.rows[0])
    assert got.pop("uniform") == [base.draw(Probe.rows["key"][0], i) for i in range(4)]
    kept = {"ue": 1, "explored": False, "clock": True, "cqi": 7, "tb_bits": 333, "count": 1}
    kept |= {"memo": (7, 2.5), "time_ms": 10.5}
    given = {"report": base.SNR_REPORT, "freshness": base.NEW, "step": 3, "context": [0.5, 2]}
    assert got == {**asked, **kept, **given, "mcs": 20, "key": got["key"]}

    probed.decide(agent="p", ue="it", cqi=9, time_ms=11)
    probed.feedback(made["decision_id"], acks=5, nacks=2, mcs=6)
    outcome = {"acks": 5, "nacks": 2, "mcs": 6, "chosen_mcs": 20, "now_ms": 11}
    assert fields(Probe.rows[0]) == {**kept, **outcome, "next_cqi": 9, "next_snr_db": 4}


def test_draws_are_uniform_and_depend_on_the_seed_the_ue_and_its_count_alone(probed):
    def draws(agent, ues):
        probed.step(decide=[{"agent": agent, "ue": ue} for ue in ues])
        return Probe.rows["uniform"]

    for name, seed in (("same", 0), ("other", 1)):
        probed.put_agent(name, {"policy": {"kind": "probe"}, "seed": seed})
    alone, mixed = draws("p", [1] * 2000), draws("same", [1, 2] * 2000)
    assert np.array_equal(alone, mixed[::2])
    columns = np.hstack([alone, mixed[1::2], draws("other", [1] * 2000)])
    assert np.abs(columns.mean(0) - 0.5).max() < 0.03
    assert np.abs(np.corrcoef(columns.T) - np.eye(12)).max() < 0.1


@pytest.mark.parametrize(
    ("cqi", "nacks", "words"),
    [
        (13, 0, r"decide\(\).*KeyError at test_own_policy.py, line \d+: 'unlucky'"),
        (12, 0, "set no MCS"),
        (14, 0, "chose MCS 29, where only 0 to 28"),
        (15, 0, "chose MCS 261"),
        (1, 101, r"learn\(\).*AssertionError"),
    ],
)
def test_a_faulty_policy_is_named_and_nothing_changes(probed, cqi, nacks, words):
    told = {"decision_id": probed.decide(agent="p")["decision_id"], "acks": 1, "nacks": nacks}
    before = probed.agents(), probed.export_agent("p")
    with pytest.raises(Problem, match=f"Policy 'probe'.*{words}"):
        probed.step([told], [{"cqi": 1}, {"agent": "p", "cqi": 1}, {"agent": "p", "cqi": cqi}])
    assert (probed.agents(), probed.export_agent("p")) == before
    assert probed.feedback(told["decision_id"], ack=True) == {"status": "applied"}


def test_a_fault_spares_the_requests_that_share_its_commit():
    cache = Cache(open_store(), Registry([Probe]))
    Agents(cache).put("p", AgentSettings(policy={"kind": "probe"}))
    batches = [Batch({"decide": [{"agent": "p", "cqi": cqi}]}) for cqi in (1, 13, 16, 2)]
    run_batches(cache, batches)
    assert [batch.error and batch.error.status for batch in batches] == [None, 500, 422, None]
    assert Agents(cache).export("p")["table"] == [2]


def test_an_agent_whose_policy_is_gone_or_reshaped_is_kept_and_can_be_deleted():
    store = open_store()
    LocalController(store=store, policies=[Probe]).put_agent("p", {"policy": {"kind": "probe"}})
    reshaped = type("Reshaped", (Probe,), {"table": np.zeros(2)})
    for policies, words in (([], "--policy"), ([reshaped], "another table")):
        controller = LocalController(store=store, policies=policies)
        with pytest.raises(Problem, match=words):
            controller.decide(agent="p")
        assert controller.get_agent("p")["policy"] == {"kind": "probe"}
    controller.delete_agent("p")
    assert store.agents() == []


def test_a_policy_comes_from_a_file_or_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "lowest_policy.py").write_text(SOURCE)
    from_file = LocalController(policies=[tmp_path / "lowest_policy.py"])
    (info := tmp_path / "lowest-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lowest\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[linkadapt.policies]\nlowest = lowest_policy:Lowest\n")
    monkeypatch.syspath_prepend(tmp_path)
    for controller in (from_file, LocalController()):
        controller.put_agent("a", {"policy": {"kind": "lowest"}, "mcs_min": 4})
        assert controller.decide(agent="a", cqi=15)["mcs"] == 4


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1", "defines no policy"),
        ("def broken(:", "SyntaxError"),
        ("\n1 / 0", "ZeroDivisionError at mine.py, line 2"),
        (SOURCE.replace("def learn", "def lern"), "needs a method learn"),
        (SOURCE.replace('"lowest"', '"olla"'), "Two policies have the kind 'olla'"),
    ],
)
def test_a_bad_policy_file_gets_one_clear_message(tmp_path, source, words):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=words):
        Registry([tmp_path / "mine.py"])
