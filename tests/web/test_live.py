"""Both real services with a token, as a browser, Schemathesis and Locust meet them."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest

from linkadapt.api import Problem
from linkadapt.client import Client
from tests.client.scripted import scripted
from tests.support import ROOT, environment, need, service, wait_for

TOKEN = "correct-horse"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SCRIPTS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("services") / "log"


@contextmanager
def guarded(log, *arguments):
    env = {"LINKADAPT_TOKEN": TOKEN}
    with log.open("a") as file, service(*arguments, env=env, stdout=file, stderr=file) as process:
        yield process


@pytest.fixture(scope="module")
def controller(log):
    with guarded(log, "controller") as process:
        yield process


@pytest.fixture(scope="module")
def emulator(log, controller):
    with guarded(log, "emulator", "--controller", controller.url) as process:
        yield process


@pytest.fixture(autouse=True)
def _the_log_stays_clean(log):
    log.write_text("")
    yield
    for unwanted in (TOKEN, "Traceback", "ERROR"):
        assert unwanted not in log.read_text()


@pytest.mark.parametrize("transport", ["single", "batch", "stream"])
def test_every_transport_needs_the_token(controller, transport):
    with Client(controller.url, transport, "wrong") as client, pytest.raises(Problem) as caught:
        client.step(decide=[{}])
    assert (caught.value.status, "LINKADAPT_TOKEN" in caught.value.detail) == (401, True)
    with Client(controller.url, transport, TOKEN) as client:
        assert len(client.step(decide=[{"ue": transport}])["decisions"]) == 1


@pytest.mark.parametrize("name", ["controller", "emulator"])
def test_each_example_succeeds_under_try_it_out_with_no_internet(name, request, browser):
    url = request.getfixturevalue(name).url
    spec = httpx.get(f"{url}/openapi.json", headers=BEARER, trust_env=False).json()
    operations = [(method, path) for path, methods in spec["paths"].items() for method in methods]
    with browser.new_context(http_credentials={"username": "me", "password": TOKEN}) as context:
        page, fetched = context.new_page(), []
        page.set_default_timeout(120_000)
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{url}/docs")
        for method, path in sorted(operations, key=lambda operation: operation[0] == "delete"):
            block = page.locator(f'.opblock-{method}:has([data-path="{path}"])')
            for button in (".opblock-summary-control", ".try-out__btn"):
                block.locator(button).dispatch_event("click")
            with page.expect_response(lambda r: r.request.resource_type == "fetch") as answer:
                block.locator(".execute").dispatch_event("click")
            assert answer.value.ok, (method, path, answer.value.text())
            block.locator(".opblock-summary-control").dispatch_event("click")
            if (method, path) == ("post", "/runs"):
                wait_for(lambda: latest_run_is_done(url), "the example's run", 400)
    assert len(operations) > 8
    assert all(each.startswith((url, "data:", "blob:")) for each in fetched)


def latest_run_is_done(url):
    run = httpx.get(f"{url}/runs/latest", headers=BEARER, trust_env=False, timeout=60).json()
    assert run["state"] != "failed", run
    return run["state"] == "done"


def load_test(*url):
    need(find_spec("locust"), "needs the extra `load`")
    path = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    env = environment(LINKADAPT_TOKEN=TOKEN, USERS=6, DURATION="1s", PATH=path)
    return run([ROOT / "load/run.sh", *url], env=env)


def test_the_load_test_passes_on_a_controller_of_its_own():
    summary = load_test()
    assert all(route in summary for route in ("/decide", "/feedback", "/step"))


def test_the_load_test_fails_on_a_wrong_answer():
    decision = {"mcs": 28, "modulation_order": 2, "code_rate": 0.5, "spectral_efficiency": 1}
    reply = {**decision, "feedback": [], "decisions": [], "stats": {"feedback": 0}}
    with (
        scripted(*[200] * 100_000, body=json.dumps(reply).encode()) as (url, _),
        pytest.raises(AssertionError, match="wrong answer: an MCS outside its limits"),
    ):
        load_test(url)


@pytest.mark.parametrize("name", ["controller", "emulator"])
def test_schemathesis_finds_no_server_error(name, request, tmp_path):
    url = request.getfixturevalue(name).url
    options = (
        "--checks not_a_server_error,response_schema_conformance --phases examples,fuzzing "
        "--max-examples 12 --seed 1 --request-timeout 120 --suppress-health-check all"
    )
    command = [SCRIPTS / "schemathesis", "run", f"{url}/openapi.json", *options.split()]
    assert "passed" in run([*command, "-H", f"Authorization: Bearer {TOKEN}"], cwd=tmp_path)


def run(command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr
