import asyncio
import json
import subprocess
from urllib.parse import quote

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from linkadapt.api import Problem, limits
from linkadapt.controller.app import create_app
from linkadapt.controller.batcher import Batcher
from linkadapt.engine.batch import Batch
from linkadapt.local import LocalController
from linkadapt.local.cache import Cache
from linkadapt.policies.registry import Registry
from linkadapt.store import open_store
from tests.support import ROOT, linkadapt, service, wait_for

TABLE = {"policy": {"kind": "table"}}


@pytest.fixture(scope="module")
def http():
    with (
        service("controller", "--throwaway", stdin=subprocess.PIPE) as process,
        httpx.Client(base_url=process.url, trust_env=False, timeout=120) as http,
    ):
        yield http


def metrics(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def test_the_stored_spec_is_current():
    stored = json.loads((ROOT / "openapi/controller.json").read_text())
    assert stored == create_app().openapi(), "run: make openapi"


def test_every_example_succeeds_in_the_order_shown(http):
    for path, operations in http.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            names = {p["name"]: next(iter(p["examples"])) for p in operation.get("parameters", [])}
            body = None
            if "requestBody" in operation:
                (content,) = operation["requestBody"]["content"].values()
                body = content["examples"]["example"]["value"]
            assert http.request(method, path.format(**names), json=body).is_success, (method, path)


def test_a_decision_and_its_feedback_have_the_documented_shape(http):
    http.put("/agents/shape", json=TABLE)
    made = http.post("/decide", json={"agent": "shape", "ue": "ue-17", "cqi": 9}).json()
    told = {"decision_id": made.pop("decision_id"), "ack": True}
    rates = {"code_rate": 0.6016, "spectral_efficiency": 2.4063}
    assert made == {"mcs": 15, "modulation_order": 4, **rates, "explored": False}
    assert http.post("/feedback", json=told).json() == {"status": "applied"}
    assert http.post("/feedback", json=told).json() == {"status": "duplicate"}
    assert http.post("/step", json={}).json() == {"feedback": [], "decisions": []}


@pytest.mark.parametrize(
    ("route", "body", "status", "field"),
    [
        ("POST /decide", '{"cqi": 99}', 422, "cqi"),
        ("POST /decide", '{"snr_db": Infinity}', 422, "snr_db"),
        ("POST /decide", '{"agent": "nobody"}', 404, "agent"),
        ("POST /decide", '{"cqi": ', 422, "body"),
        ("POST /step", "[" * 5000, 422, "body"),
        ("POST /step", '{"decide": [' + "{}," * limits.MAX_ROWS + "{}]}", 422, "decide"),
        ("POST /feedback", '{"decision_id": "x", "ack": true}', 404, "decision_id"),
        ("PUT /agents/a{b}", json.dumps(TABLE), 422, "name"),
        ("PUT /agents/a", '{"policy": {"kind": "table"}, "mcs_min": true}', 422, "mcs_min"),
        ("PATCH /agents/default", '{"seed": 1}', 422, "seed"),
        ("POST /agents/a/import", '{"format_version": 2, "new": 1}', 422, "format_version"),
        ("DELETE /agents/nobody", "", 404, "name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_problem_that_names_the_field(http, route, body, status, field):
    reply = http.request(*route.split(), content=body)
    assert reply.headers["content-type"] == "application/problem+json"
    assert (reply.status_code, reply.json()["field"]) == (status, field)


def test_the_stream_answers_errors_in_turn_and_stays_open(http):
    good = '{"decide": [{"ue": "streamed", "cqi": 9}]}'
    with connect(f"ws://{http.base_url.netloc.decode()}/stream", proxy=None) as socket:
        for message in ("{", good, " " * (limits.MAX_BODY_BYTES + 1), good.encode()):
            socket.send(message)
        replies = [socket.recv(60) for _ in range(4)]
    assert [json.loads(reply).get("status") for reply in replies] == [422, None, 413, None]
    assert [type(reply) for reply in replies] == [str, str, str, bytes]


def test_the_service_and_the_library_give_identical_results(http):
    settings = {"policy": {"kind": "qlearning"}, "seed": 9}
    rows = [{"agent": "twin", "ue": n % 7, "cqi": n % 16, "explain": n == 3} for n in range(200)]
    library = LocalController()
    assert http.put("/agents/twin", json=settings).json() == library.put_agent("twin", settings)
    served = http.post("/step", json={"decide": rows}).json()["decisions"]
    for ours, theirs in zip(library.step(decide=rows)["decisions"], served, strict=True):
        assert {**ours, "decision_id": 0} == {**theirs, "decision_id": 0}


def test_any_ue_name_can_be_shown_and_forgotten_by_itself(http):
    http.put("/agents/names", json=TABLE)
    names = ["a\n", "a/b", "a\nb", "é?#%41 ", "x/import", "a"]
    http.post("/step", json={"decide": [{"agent": "names", "ue": ue} for ue in names]})
    for ue in names:
        path = f"/agents/names/ues/{quote(ue, safe='')}"
        assert http.get(path).json()["ue"] == ue
        assert http.delete(path).status_code == 204
        assert http.get(path).status_code == 404


def test_the_service_removes_idle_ues_unasked(http):
    http.put("/agents/idle", json={**TABLE, "ue_idle_s": 0.05})
    assert http.post("/decide", json={"agent": "idle"}).is_success
    wait_for(lambda: http.get("/agents/idle").json()["ues"] == 0, "the sweep")


def test_workers_share_the_agents_and_add_up_their_metrics():
    with service("controller", "--workers", "2") as process:
        limit = httpx.Limits(max_keepalive_connections=0)
        http = httpx.Client(base_url=process.url, trust_env=False, timeout=120, limits=limit)
        http.put("/agents/w", json=TABLE)
        for n in range(40):
            made = http.post("/decide", json={"agent": "w", "ue": "secret-ue", "cqi": 9}).json()
            http.post("/feedback", json={"decision_id": made["decision_id"], "ack": n % 4 > 0})
        wait_for(lambda: metrics(http)["linkadapt_feedback_total", "applied"] == 40, "the counts")
        found = metrics(http)
    assert found["linkadapt_decisions_total",] == found["linkadapt_mcs_total", "15"] == 40
    assert found["linkadapt_request_seconds_count", "/decide"] == 40
    assert found["linkadapt_bler", "w"] == 0.25
    assert "secret-ue" not in str(found)


def test_a_missing_policy_file_is_one_line(tmp_path):
    ended = linkadapt(
        "controller",
        "--port",
        0,
        "--policy",
        tmp_path / "no.py",
        env={"LINKADAPT_DATA_DIR": tmp_path},
    )
    assert ended.returncode == 1
    assert ended.stderr.splitlines() == [f"Error: There is no policy file {tmp_path / 'no.py'}."]


def test_waiting_requests_share_a_commit_and_a_full_queue_refuses_more(monkeypatch):
    store, commits = open_store(), []
    commit = store.commit
    monkeypatch.setattr(store, "commit", lambda changes: commits.append(1) or commit(changes))
    batcher = Batcher(Cache(store, Registry()))
    batches = [Batch({"decide": [{"ue": n % 9}]}) for n in range(limits.MAX_QUEUED_REQUESTS)]

    async def flood():
        waiting = [batcher.check_room() or batcher.run(batch) for batch in batches]
        with pytest.raises(Problem) as caught:
            batcher.check_room()
        assert caught.value.status == 429
        await asyncio.gather(*waiting)
        batcher.check_room()

    asyncio.run(flood())
    assert len({batch.decision_reply()["decision_id"] for batch in batches}) == len(batches)
    assert commits == [1]


def test_a_whole_float_is_an_integer_and_a_fraction_is_not(http):
    assert http.put("/agents/floats", json=TABLE | {"mcs_max": 20.0}).json()["mcs_max"] == 20
    assert http.patch("/agents/floats", json={"mcs_min": 3.0}).json()["mcs_min"] == 3
    row = {"agent": "floats", "ue": 17.0, "cqi": 9.0, "time_ms": 2.0}
    made = http.post("/decide", json=row).json()
    assert made["mcs"] == 15
    told = {"decision_id": made["decision_id"], "acks": 2.0, "nacks": 0.0}
    reply = http.post("/step", json={"feedback": [told], "decide": [row]}).json()
    assert reply["feedback"] == [{"status": "applied"}]
    assert http.get("/agents/floats/ues/17").json()["decisions"] == 2
    for field, value in (("cqi", 9.5), ("cqi", True), ("ue", 2.0**53), ("ue", None), ("cqii", 1)):
        refusal = http.post("/step", json={"decide": [row, row | {field: value}]}).json()
        assert (refusal["status"], refusal["field"]) == (422, f"decide[1].{field}")
    assert http.patch("/agents/floats", json={"mcs_min": 3.5}).status_code == 422


def test_null_is_the_same_as_leaving_out(http):
    asked = {"feedback": None, "decide": [{"explain": None}]}
    (made,) = http.post("/step", json=asked).json()["decisions"]
    assert "explain" not in made
    told = {"decision_id": made["decision_id"], "ack": True, "harq_round": None}
    reply = http.post("/step", json={"feedback": [told], "decide": None}).json()
    assert reply == {"feedback": [{"status": "applied"}], "decisions": []}


def test_a_step_cannot_stall_the_service_with_explanations(http):
    rows = [{"explain": True}] * (limits.MAX_EXPLAINED_ROWS + 1)
    assert http.post("/step", json={"decide": rows}).json()["field"] == "decide"
    assert http.post("/step", json={"decide": [{}] * len(rows) + rows[:1]}).is_success
