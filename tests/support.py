"""Real servers and real commands for the tests."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import redis

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "linkadapt"]


def need(condition, why):
    """Skip without something that the test needs. In CI, conftest.py makes a skip a failure."""
    if not condition:
        pytest.skip(why)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(check, what, timeout_s=120):
    """Poll until `check` returns something true. A refused connection counts as not yet."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        try:
            if result := check():
                return result
        except (httpx.TransportError, redis.ConnectionError):
            pass
        time.sleep(0.05)
    raise AssertionError(f"Gave up waiting for {what}")


def environment(**changes):
    """This environment, without the developer's own settings for the product."""
    own = ("REDIS_URL", "LINKADAPT_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return kept | {name: str(value) for name, value in changes.items()}


@contextmanager
def running(command, **options):
    process = subprocess.Popen([str(part) for part in command], **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def redis_server(directory, *arguments, port=None):
    """A Redis process, with `.url` and `.port`."""
    need(shutil.which("redis-server"), "needs redis-server on PATH")
    port = port or free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", directory]
    with running([*command, "--save", "", *arguments], stdout=subprocess.DEVNULL) as process:
        process.port, process.url = port, f"redis://127.0.0.1:{port}"
        wait_for(lambda: _listens(port), "Redis")
        yield process


def _listens(port):
    try:
        with redis.Redis("127.0.0.1", port, retry=None) as client:
            return client.ping()
    except redis.AuthenticationError:
        return True


@contextmanager
def service(*arguments, env=None, port=None, **options):
    """`linkadapt controller` or `linkadapt emulator` as a process, with `.url` and `.port`."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as data_dir:
        variables = environment(**{"LINKADAPT_DATA_DIR": data_dir, **(env or {})})
        with running([*COMMAND, *arguments, "--port", port], env=variables, **options) as process:
            process.port, process.url = port, f"http://127.0.0.1:{port}"

            def answers():
                assert process.poll() is None, f"{arguments[0]} ended with {process.returncode}"
                return httpx.get(f"{process.url}/healthz", trust_env=False).status_code

            wait_for(answers, arguments[0])
            yield process


def linkadapt(*arguments, env=None, cwd=None):
    """Run the command to its end, and return the completed process."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(**{"COLUMNS": 200, **(env or {})}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=400,
    )
