import time

import pytest

from linkadapt.local import LocalController


@pytest.fixture
def controller():
    with LocalController() as controller:
        controller.put_agent("q", {"policy": {"kind": "qlearning"}, "mcs_min": 3, "mcs_max": 27})
        yield controller


@pytest.fixture
def wait(monkeypatch):
    """Moves the server's clock on by some seconds."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)
