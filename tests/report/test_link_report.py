import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from linkadapt.local import LocalController
from linkadapt.report import figures, link_figures, paper
from linkadapt.report.csv import read_csv
from linkadapt.report.page import Page
from linkadapt.sim import catalog
from linkadapt.study.results import result_folder
from linkadapt.study.runner import run_scenario

MARKUP = '</script><b id="injected">x</b> & <a href="x">y</a>'
SMALL = {
    "phy": "curves",
    "learning": {"frames": 4, "ues": 2},
    "deployment": {"frames": 5, "ues": 6},
}
SUITE = SMALL | {
    "description": MARKUP,
    "agents": [{"name": "007", "policy": {"kind": "qlearning"}}],
    "baseline": {"nack_steps_db": [0.1, 1], "bler_targets": [0.1], "reports": ["cqi"]},
    "cases": [{"name": "1"}, {"name": "harq", "set": {"link": {"max_transmissions": 3}}}],
}


def run(data, path, notes=()):
    with LocalController() as controller, result_folder(path, "test") as folder:
        run_scenario(catalog.from_data(data, "test"), folder, controller, "", notes=notes)
    return path


@pytest.fixture(scope="module")
def like_paper(tmp_path_factory):
    rows = [row.model_dump() for row in catalog.load("paper").agents]
    kept = [row for row in rows if row["name"] in ("ql-se-10", "table", "olla-printed-1")]
    return run({"extends": "paper", **SMALL, "agents": kept}, tmp_path_factory.mktemp("paper"))


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return run(SUITE, tmp_path_factory.mktemp("suite"), notes=[MARKUP])


def show(page, path):
    """Open a report, which must draw itself with no error and no other file."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith((path.as_uri(), "data:")) or faults.append(r.url))
    page.goto(path.as_uri())
    page.locator("body[data-drawn]").wait_for()
    assert not faults


def table_rows(table):
    lines = table.evaluate("t => [...t.rows].map(row => [...row.cells].map(c => c.textContent))")
    return {line[0]: dict(zip(lines[0], line, strict=True)) for line in lines[1:]}


def test_table_iii_is_copied_exactly(shared):
    text = (shared / "papers" / "ql-amc.txt").read_text(encoding="utf-8")
    printed = re.findall(r"^(?:QL-AMC|Table|OLLA \d)\t\S+\t\S+\t(\S+)\t(\S+)\t(\S+)$", text, re.M)
    ours = paper.TABLE_III[["paper_bler", "paper_se", "paper_ber"]]
    assert ours.to_numpy().tolist() == [list(map(float, row)) for row in printed]


def test_the_report_shows_our_figures_beside_the_papers(page, like_paper):
    page.set_viewport_size({"width": 380, "height": 700})
    show(page, like_paper / "report.html")
    ours = read_csv(like_paper / "summary.csv").set_index("agent").loc["table"]
    beside = table_rows(page.locator("table", has_text="SE, paper"))
    assert beside["table"]["SE, ours"] == (
        f"{ours.spectral_efficiency:.3f} ± {ours.spectral_efficiency_ci:.3f}"
    )
    assert beside["table"]["Difference"] == f"{ours.spectral_efficiency / 3.8704 - 1:+.1%}"
    assert "genie" in beside
    assert page.get_by_text("This run has 4 frames of learning").is_visible()

    by_ue = read_csv(like_paper / "ues.csv").pivot(index="ue", columns="agent")
    own, genie = (by_ue["spectral_efficiency"][name] for name in ("ql-se-10", "genie"))
    share = own.mean() / genie.mean()
    spread = stats.ttest_rel(own, share * genie).confidence_interval().high / genie.mean()
    results = table_rows(page.locator("table").first)["ql-se-10"]
    assert results["Share of the genie's"] == f"{share:.1%} ± {spread:.1%}"
    assert not {"Residual BLER", "BER", "Gain over the baseline"} & set(results)

    names = page.locator("figure:has(.main-svg)").evaluate_all("f => f.map(e => e.dataset.name)")
    assert {"cdf", "learning-bler", "q-table-1", "timeline"} <= set(names)
    assert sorted(names) == sorted(path.stem for path in like_paper.glob("figures/*.csv"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    with page.expect_download() as download:
        page.locator("#figure-cdf").get_by_role("button", name="Save SVG").click()
    assert download.value.suggested_filename == "cdf.svg"
    assert "ql-se-10" in ElementTree.parse(download.value.path()).getroot().itertext()


def test_a_suite_shows_gains_by_case_and_harq_where_it_is_on(page, suite):
    show(page, suite / "report.html")
    summary = read_csv(suite / "summary.csv")
    gains = summary[summary["agent"] == "007"].set_index("case")["gain"]
    overall = table_rows(page.locator("table").first)["007"]
    assert overall["Mean gain over the cases"] == f"{gains.mean():+.1%}"
    by_case = table_rows(page.locator("table").nth(1))
    assert {case: row["007"].split()[0] for case, row in by_case.items()} == {
        case: f"{gain:+.1%}" for case, gain in gains.items()
    }
    assert page.get_by_text("Beside the paper").count() == 0
    assert page.get_by_text(MARKUP, exact=True).count() == 2

    plain, harq = page.locator("details:has(figure)").all()
    assert "Residual BLER" not in plain.text_content()
    assert "Residual BLER" in harq.text_content()
    harq.locator("summary").first.click()
    harq.locator("#figure-case-2-timeline .main-svg").first.wait_for()


def test_names_stay_text_in_tables_and_figures(page, tmp_path):
    frame = pd.DataFrame({"name": MARKUP, "x": [1, 2], "y": [1.0, 2.0]})
    report = Page(tmp_path, MARKUP, MARKUP)
    report.table(frame, {"name": MARKUP})
    report.figure("lines", figures.lines(frame, "x", "y", by="name", x_title=MARKUP), frame, MARKUP)
    report.figure("bars", figures.bars(frame, "name", "y"), frame, MARKUP)
    show(page, report.write())
    assert page.locator("#injected, svg a").count() == 0
    for selector in ("h1", "th", "td", ".legendtext", ".xtitle", "#figure-bars .xtick"):
        assert page.locator(selector).first.text_content() == MARKUP


def test_the_greedy_mcs_is_the_best_value_unless_it_ties():
    q = [[0, 2, 1], [0, 0, 0], [None, -1, 3], [-1, 0, 0]]
    table = {"agent": "a", "states": [0, 1, 2, 3], "mcs": [3, 4, 5], "q": q}
    figure, data = link_figures.q_table(table | {"visits": np.ones((4, 3))})
    assert data.loc[data["greedy"], ["state", "mcs"]].to_numpy().tolist() == [[0, 4], [2, 5]]
    assert list(figure.data[1].y) == [4, 5]


def test_the_distribution_counts_each_group_alone():
    frame = pd.DataFrame({"agent": ["a", "b", "a"], "se": [3.0, 5.0, 1.0]})
    expected = [["a", 1.0, 0.5], ["a", 3.0, 1.0], ["b", 5.0, 1.0]]
    assert figures.cdf(frame, "se", "agent").to_numpy().tolist() == expected


def test_nothing_is_drawn_while_a_ue_is_idle():
    sent = {"case": "a", "agent": "olla", "sinr_db": 5.0, "mcs": 7}
    blocks = pd.DataFrame(sent | {"time_ms": [0, 1, 3, 9], "ack": [True, True, False, True]})
    figure, data = link_figures.timeline(blocks, link_figures.Styles(["olla"], []))
    acks = figure.data[-1]
    assert list(acks.x) == [0, 1, 2, 3, 4, 8, 9]
    np.testing.assert_array_equal(acks.z, [[1, 1, np.nan, 0, np.nan, np.nan, 1]])
    assert len(data) == 4
