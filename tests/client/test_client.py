import socket

import numpy as np
import pytest

from linkadapt.api import Problem, splitting
from linkadapt.client import Client, link
from linkadapt.errors import InputError
from tests.client.scripted import scripted
from tests.support import free_port

TRANSPORTS = ["single", "batch", "stream"]
LEARNER = {"policy": {"kind": "qlearning"}, "seed": 3}


def play(client, agent):
    """The MCSs and statuses of a short closed loop, and the table that it leaves."""
    client.put_agent(agent, LEARNER)
    seen, feedback = [], [{"decision_id": "never issued", "ack": True}]
    for slot in range(4):
        decide = [{"agent": agent, "ue": ue, "cqi": np.int64(3 + slot)} for ue in range(7)]
        reply = client.step(feedback, decide)
        seen += [each["mcs"] for each in reply["decisions"]] + reply["feedback"]
        feedback = [
            {"decision_id": d["decision_id"], "ack": d["mcs"] < 12} for d in reply["decisions"]
        ]
    return seen, client.table(agent)


def test_every_transport_and_any_split_give_the_same_answers(controller_url, monkeypatch):
    results = []
    for limit, value in [("MAX_ROWS", 10_000), ("MAX_ROWS", 2), ("MAX_BODY_BYTES", 300)]:
        with monkeypatch.context() as patch:
            patch.setattr(splitting, limit, value)
            for transport in TRANSPORTS:
                with Client(controller_url, transport) as client:
                    results.append(play(client, f"client-{transport}-{value}"))
    assert {"status": "unknown"} in results[0][0]
    assert results == [results[0]] * 9


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_refusal_names_the_field_and_the_client_goes_on(controller_url, transport):
    with Client(controller_url, transport) as client:
        with pytest.raises(Problem, match="snr_db") as caught:
            client.step(decide=[{"snr_db": float("nan")}])
        assert caught.value.status == 422
        assert client.step() == {"feedback": [], "decisions": []}


def test_any_ue_name_stays_a_name_in_a_path(controller_url):
    with Client(controller_url) as client:
        client.put_agent("client-names", LEARNER)
        for ue in ("..", ".", "a/b", "/", "a?b#c", "50%2F", "é ü", "../..", "a\nb", "a\n"):
            client.decide(agent="client-names", ue=ue)
            assert client.ue("client-names", ue)["ue"] == ue
            client.forget_ue("client-names", ue)
            assert client.get_agent("client-names")["ues"] == 0


def test_loopback_is_reached_past_the_environments_proxy(controller_url, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    with Client(controller_url, retries=0) as client:
        assert client.get_agent("default")["name"] == "default"


@pytest.fixture
def _no_pauses(monkeypatch):
    monkeypatch.setattr(link, "BUSY_PAUSE_S", 0)


@pytest.mark.usefixtures("_no_pauses")
def test_a_decision_is_resent_after_a_lost_reply_a_503_and_a_429():
    with scripted(None, 503, 429, 200) as (url, _), Client(url) as client:
        assert client.decide() == {"mcs": 1}


@pytest.mark.usefixtures("_no_pauses")
@pytest.mark.parametrize("first", [None, 503])
def test_a_clone_that_may_have_happened_is_not_resent(first):
    with scripted(first, 200) as (url, left), Client(url) as client, pytest.raises(Problem):
        client.clone_agent("a", "b")
    assert left == [200]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_silent_absent_or_foreign_server_gets_one_clear_message(transport):
    def message(url, **options):
        with Client(url, transport, retries=0, **options) as c, pytest.raises(Problem) as caught:
            c.step(decide=[{}])
        assert url in caught.value.detail
        return caught.value.detail

    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "no answer in 0.05 s" in message(url, timeout_s=0.05)
    assert "Cannot reach" in message(url)
    with scripted(400) as (url, _):
        assert "did not answer as a linkadapt controller" in message(url)


@pytest.mark.parametrize(
    "options",
    [
        {"url": "http://me:hunter2@127.0.0.1"},
        {"url": "http://127.0.0.1?token=hunter2"},
        {"url": "127.0.0.1:8000"},
        {"url": "http://127.0.0.1:99999"},
        {"token": "hunter2\nmore"},
        {"transport": "pigeon"},
    ],
)
def test_a_bad_setting_is_refused_without_repeating_a_secret(options):
    with pytest.raises(InputError) as caught:
        Client(**options)
    assert "hunter2" not in str(caught.value)
