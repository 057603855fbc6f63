import os
import shutil
import signal

import pytest
import redis
from hypothesis import settings

from tests.support import SHARED, need, redis_server, service

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores SIGINT, and the processes that tests interrupt would too.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


def _fail_skip_in_ci(report):
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"CI must provide what this test needs: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    need(SHARED.is_dir(), "needs the reference data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def _redis(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(_redis):
    with redis.Redis.from_url(_redis.url) as client:
        client.flushall()
    return _redis.url


@pytest.fixture(scope="session")
def controller_url():
    """One controller on SQLite for the whole test run, so give your agents names of their own."""
    with service("controller") as controller:
        yield controller.url


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
    need(path, "needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    context = browser.new_context()
    context.set_default_timeout(120_000)
    yield context.new_page()
    context.close()
