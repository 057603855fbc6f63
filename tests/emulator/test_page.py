import re

import pytest

from tests.support import wait_for

SIGNALS = "document.getElementById('signals').data"
ONE_LEARNER = 'agents=[{name = "q", policy = {kind = "qlearning"}, cqi_levels = 256}]'


@pytest.fixture
def opened(page, emulator):
    """The page, which must raise no error and ask no other server for anything."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith((emulator.url, "data:")) or faults.append(r.url))
    page.goto(emulator.url)
    page.locator("option", has_text="quick").wait_for(state="attached")
    yield page
    assert not faults


def tab_to(page, locator):
    for _ in range(60):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {locator}")


def cells_tried(page):
    found = re.search(r"(\d+) of", page.locator("#table-caption").text_content())
    return int(found[1]) if found else 0


def test_a_run_is_started_watched_and_cancelled_by_keyboard_in_a_narrow_window(opened, emulator):
    page = opened
    page.set_viewport_size({"width": 360, "height": 700})
    tab_to(page, page.get_by_role("spinbutton", name="Seed"))
    page.keyboard.type("42")
    tab_to(page, page.get_by_label("Overrides"))
    page.keyboard.insert_text(f"phy=curves\nlearning.frames=2000000\nlearning.ues=1\n{ONE_LEARNER}")
    tab_to(page, page.get_by_role("button", name="Start run"))
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="quick, seed 42", exact=True).wait_for()

    tried = wait_for(lambda: cells_tried(page), "the Q-table")
    # The focus must stay where it is while the page updates around it.
    tab_to(page, page.get_by_role("button", name="Cancel run"))
    wait_for(lambda: cells_tried(page) > tried, "the Q-table to fill")
    shown = page.evaluate(f"Object.fromEntries({SIGNALS}.map(trace => [trace.name, trace.y]))")
    samples = emulator.get("/runs/latest/live").json()["samples"][: len(shown["MCS"])]
    fields = {"SINR (dB)": "sinr_db", "Beam": "beam", "MCS": "mcs", "BLER": "bler"}
    assert shown == {name: [sample[field] for sample in samples] for name, field in fields.items()}
    assert page.evaluate("document.getElementById('progress').value") > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.keyboard.press("Enter")
    page.get_by_role("status").filter(has_text="cancelled").wait_for()
    run = emulator.run("latest")
    assert run["state"] == "cancelled"

    item = page.locator(f"li[data-id={run['id']}]")
    page.once("dialog", lambda dialog: dialog.accept())
    tab_to(page, item.get_by_role("button", name="Delete"))
    page.keyboard.press("Enter")
    item.wait_for(state="detached")
    assert emulator.get(f"/runs/{run['id']}").status_code == 404


def test_finished_runs_are_compared_and_downloaded(opened, emulator, done):
    page, other = opened, emulator.ended(emulator.start(emulator.tiny, seed=8))
    for run in (done, other):
        page.locator(f"li[data-id={run['id']}]").get_by_label("Compare").check()
    page.locator("#compare th", has_text=other["id"]).wait_for()
    cells = page.locator("#compare tbody tr", has_text="olla").locator("td").all_text_contents()
    assert [cell.split()[0] for cell in cells] == [
        "olla",
        *(
            f"{r['results'][1][m]:.3f}"
            for r in (done, other)
            for m in ("spectral_efficiency", "bler")
        ),
    ]

    page.locator(f"li[data-id={done['id']}]").get_by_role("link", name="tiny, seed 7").click()
    page.locator(f"#files a[href*={done['id']}]").first.wait_for(state="attached")
    page.get_by_text("Download files").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="summary.csv").click()
    saved = emulator.get(f"/runs/{done['id']}/files/summary.csv").content
    assert download.value.path().read_bytes() == saved


def test_a_refusal_is_shown_as_text(opened):
    opened.get_by_label("Overrides").fill("<b>seeed</b>=2")
    opened.get_by_role("button", name="Start run").click()
    opened.get_by_role("alert").filter(has_text="<b>seeed</b> is not a field").wait_for()
    assert opened.locator("main b").count() == 0
