import pytest
from fastapi import WebSocket
from pydantic import BaseModel
from starlette.testclient import TestClient, WebSocketDenialResponse

from linkadapt.store.base import StoreUnavailable
from linkadapt.web import body
from linkadapt.web.access import Access
from linkadapt.web.app import Service

LIMIT = 10_000
BOTH_ROUTES = pytest.mark.parametrize("path", ["/routed", "/shortcut"])


class Note(BaseModel):
    level: float = 0
    fail: str = ""


def connect(token=None, **access):
    app = Service(access=Access(token=token, **access), body_limit=lambda path: LIMIT)

    @app.post("/routed")
    async def routed(note: Note):
        if note.fail:
            raise {"store": StoreUnavailable, "bug": KeyError}[note.fail]("an inner detail")
        return note.level

    async def shortcut(raw):
        return b"%r" % await routed(Note.model_validate_json(raw))

    @app.websocket("/stream")
    async def stream(socket: WebSocket):
        await socket.accept()
        await socket.send_text("open")

    app.shortcuts["/shortcut"] = shortcut
    app.add_api_route("/healthz", lambda: "ok")
    return TestClient(app, "http://localhost:8000", raise_server_exceptions=False)


def problem(response, status):
    assert response.status_code == response.json()["status"] == status
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()


def stream_status(client, **headers):
    try:
        with client.websocket_connect("ws://localhost:8000/stream", headers=headers) as socket:
            return socket.receive_text()
    except WebSocketDenialResponse as refusal:
        return refusal.status_code


@BOTH_ROUTES
def test_only_the_token_opens_a_route(path):
    client = connect("s3cret")
    for offered in ("", "Bearer", "Bearer s3cre", "s3cret", "Basic s3cret", "Basic Og=="):
        problem(client.post(path, json={}, headers={"Authorization": offered}), 401)
    problem(client.post(path + "?token=s3cret", json={}), 401)
    assert client.post(path, json={}, headers={"Authorization": "bearer s3cret"}).is_success
    assert client.post(path, json={}, auth=("anyone", "s3cret")).is_success


def test_the_token_covers_streams_and_docs_but_not_probes():
    client = connect("s3cret")
    assert stream_status(client) == 401
    assert stream_status(client, authorization="Bearer s3cret") == "open"
    problem(client.get("/openapi.json"), 401)
    assert client.get("/healthz").is_success


@pytest.mark.parametrize("host", ["127.0.0.1:1", "[::1]:8000", "LOCALHOST", "controller:8000"])
def test_a_known_host_is_served(host):
    client = connect(allowed_hosts="emulator, controller")
    assert client.post("/routed", json={}, headers={"Host": host}).is_success


@pytest.mark.parametrize("host", ["site.example", "localhost.example", "127.0.0.1.example", "["])
def test_a_foreign_host_is_refused_with_the_cure(host):
    refusal = problem(connect().post("/shortcut", json={}, headers={"Host": host}), 403)
    assert "LINKADAPT_ALLOWED_HOSTS" in refusal["detail"]


@pytest.mark.parametrize("token", [None, "s3cret"])
def test_only_the_services_own_pages_may_call_it(token):
    client = connect(token)
    client.headers["Authorization"] = "Bearer s3cret"
    for origin in ("http://site.example", "null", "http://localhost:8001"):
        problem(client.post("/shortcut", json={}, headers={"Origin": origin}), 403)
        assert stream_status(client, origin=origin) == 403
    assert stream_status(client, origin="http://localhost:8000") == "open"


@BOTH_ROUTES
def test_a_body_over_the_limit_is_refused_whether_or_not_it_says_so(path):
    client, largest = connect(), b"{}".ljust(LIMIT)
    assert client.post(path, content=largest).is_success
    problem(client.post(path, content=largest + b" "), 413)
    problem(client.post(path, content=iter([largest, b" "])), 413)


def test_bodies_held_at_once_are_limited_and_given_back(monkeypatch):
    monkeypatch.setattr(body, "MAX_HELD_BYTES", 100)
    client = connect()
    assert client.post("/routed", content=b"{}".ljust(101)).is_success
    monkeypatch.setattr(body, "SMALL_BYTES", 10)
    for _ in range(3):
        problem(client.post("/routed", content=b"{}".ljust(101)), 429)
        problem(client.post("/routed", content=b"{".ljust(100)), 422)
        assert client.post("/routed", content=b"{}".ljust(100)).is_success


@pytest.mark.parametrize(
    ("content", "field"),
    [
        (b'{"level": NaN}', "level"),
        (b'{"level": 1e999}', "level"),
        (b'{"a": [{"b": -Infinity}]}', "a[0].b"),
        (b'{"level": "high"}', "level"),
        (b'{"a":' + b"[" * 40 + b"]" * 40 + b"}", "a"),
        (b"[" * 9000, "body"),
        (b'{"level": ', "body"),
        (b'{"fail": "\\ud800"}', "body"),
        (b"\xff\xfe", "body"),
        (b"", "body"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_bad_json_gets_a_problem_that_names_the_field(content, field):
    assert problem(connect().post("/routed", content=content), 422)["field"] == field


def test_json_that_curl_labels_as_a_form_is_read():
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert connect().post("/routed", content=b'{"level": 2}', headers=form).json() == 2


@BOTH_ROUTES
def test_a_store_failure_is_a_503_and_a_bug_gives_nothing_away(path):
    down = connect().post(path, json={"fail": "store"})
    assert problem(down, 503)["detail"] == "an inner detail"
    assert down.headers["Retry-After"] == "1"
    assert "inner" not in problem(connect().post(path, json={"fail": "bug"}), 500)["detail"]


def test_a_wrong_route_or_method_points_to_the_docs():
    assert "/docs" in problem(connect().get("/nowhere"), 404)["detail"]
    assert "/docs" in problem(connect().get("/routed"), 405)["detail"]
