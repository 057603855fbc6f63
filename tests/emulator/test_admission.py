import pytest

from linkadapt.emulator.admission import admit, builtin_names
from linkadapt.emulator.models import RunRequest

FILE = "no-such-folder/log.csv"
TRACE = {"kind": "trace", "path": FILE}


def refusal(emulator, body):
    before = emulator.get("/runs").json()
    reply = emulator.post("/runs", json=body)
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.status_code == 422
    assert emulator.get("/runs").json() == before
    return reply.json()["detail"]


@pytest.mark.parametrize("name", builtin_names())
def test_every_built_in_scenario_is_within_the_limits(name):
    study = admit(RunRequest(scenario=name, seed=5))
    assert (study.name, study.seed) == (name, 5)


@pytest.mark.parametrize(
    "body",
    [
        {"scenario": {"channel": TRACE}},
        {"scenario": {"cases": [{"name": "a", "set": {"channel": TRACE}, "optional": True}]}},
        {"scenario": {"cases": [{"name": "a", "set": {"data_dir": "elsewhere"}}]}},
        {"scenario": {"extends": "field", "data_dir": "elsewhere"}},
        {"scenario": "field", "set": ["data_dir=elsewhere"]},
        {"scenario": "quick", "set": ["channel.kind=trace", f"channel.path={FILE}"]},
        {"scenario": "network", "set": [f"channel.sites_file={FILE}"]},
        {"scenario": "tune", "set": [f"network.ues_file={FILE}"]},
    ],
)
def test_a_request_cannot_choose_a_path(emulator, body):
    assert "may not name a file" in refusal(emulator, body)


def test_a_scenario_file_is_not_a_name(emulator, tmp_path):
    (path := tmp_path / "mine.toml").write_text('extends = "quick"')
    for scenario in (str(path), {"extends": str(path)}):
        assert "the built-in scenarios are" in refusal(emulator, {"scenario": scenario})


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "scenario"),
        ({"scenario": 3}, "or a scenario object"),
        ({"scenario": "quick", "controller": "http://localhost"}, "controller"),
        ({"scenario": {"controller": "http://localhost"}}, "controller is not a field"),
        ({"scenario": "quick", "out": "elsewhere"}, "out"),
        ({"scenario": "quick", "seed": True}, "seed"),
        ({"scenario": {"name": "../up"}}, "name"),
        ({"scenario": {"agents": [{"name": "a", "policy": {"kind": "ola"}}]}}, "no policy 'ola'"),
        ({"scenario": "quick", "set": ["deployment.uess=3"]}, "Did you mean deployment.ues?"),
        ({"scenario": "quick", "set": ["seed"]}, "key=value"),
        ({"scenario": "quick", "set": ["learning.frames=1000000000"]}, "blocks"),
        ({"scenario": "field", "set": ["save_blocks=true"]}, "blocks"),
        ({"scenario": {"deployment": {"ues": 10_000}, "link": {"hold_blocks": 100}}}, "point"),
        ({"scenario": "tune", "set": ["region.ues=100000"]}, "SINR values"),
        ({"scenario": "tune", "set": ["cells=[999]"]}, "999"),
    ],
)
def test_a_bad_request_names_its_cause_and_starts_nothing(emulator, body, cause):
    assert cause in refusal(emulator, body)


def test_a_large_body_is_refused(emulator):
    body = {"scenario": {"description": "x" * 300_000}}
    assert emulator.post("/runs", json=body).status_code == 413
