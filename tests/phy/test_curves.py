import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from linkadapt import nr, phy
from linkadapt.nr.curves import CURVES_FILE
from linkadapt.study import curve_fit
from linkadapt.study.curves import exact_interval
from tests.support import linkadapt


def both(*arguments, **options):
    return (phy.transmit(*arguments, **options, backend=name) for name in ("native", "curves"))


@pytest.mark.parametrize(
    ("table", "tb_bits"), [(1, 1024), (2, 552), (3, 104), (4, 1024), (1, 1200)]
)
def test_the_curves_back_end_agrees_with_real_bits(table, tb_bits):
    snr_db = nr.bler_curves(table, tb_bits).threshold_db(0.1)
    mcs = np.arange(len(snr_db)).repeat(500)
    native, curves = both(mcs, snr_db[mcs], tb_bits, table)
    assert curves.bit_errors is None
    for sent in (native, curves):
        assert 1 - sent.ack.mean() == pytest.approx(0.1, abs=0.012)
        assert 1 - sent.ack.reshape(-1, 500).mean(axis=1) == pytest.approx(0.1, abs=0.06)


def test_the_curves_back_end_agrees_with_real_bits_under_harq():
    rng = np.random.default_rng(1)
    mcs = rng.integers(0, 29, 4000)
    snr_db = (nr.bler_curves().mid_db[mcs] - rng.uniform(0, 10, 4000))[:, None]
    native, curves = both(mcs, snr_db + rng.normal(0, 2, (4000, 4)), max_transmissions=4)
    assert curves.ack.mean() == pytest.approx(native.ack.mean(), abs=0.02)
    assert np.mean(native.transmissions == curves.transmissions) > 0.85
    assert curves.transmissions.mean() == pytest.approx(native.transmissions.mean(), abs=0.05)


def test_the_shipped_curves_are_what_their_command_measures():
    shipped = pd.read_csv(CURVES_FILE)
    jobs = shipped[["transmissions", "tb_bits"]].drop_duplicates()
    assert list(jobs.itertuples(index=False, name=None)) == curve_fit.shipped_jobs()
    again = pd.DataFrame(curve_fit.shipped_rows(1, 104))
    expected = shipped.query("transmissions == 1 and tb_bits == 104")
    np.testing.assert_allclose(again, expected, atol=0.1)


def test_the_fit_finds_a_known_curve():
    fit = curve_fit.fit_curve(phy.backend("curves"), 20, 20_000, np.random.default_rng(1))
    assert fit.mid_db == pytest.approx(nr.bler_curves().mid_db[20], abs=0.015)
    assert fit.spread_db == pytest.approx(nr.bler_curves().spread_db[20], rel=0.04)


@pytest.mark.parametrize("failures", [0, 3, 50])
def test_the_intervals_are_exact(failures):
    assert exact_interval(failures, 50) == pytest.approx(binomtest(failures, 50).proportion_ci())


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    out = tmp_path_factory.mktemp("curves")
    done = linkadapt("curves", "--table", 2, "--mcs", "5,20-21", "--blocks", 400, "--out", out)
    assert done.returncode == 0, done.stderr
    return out


def test_the_command_measures_each_curve_and_can_repeat_it(measured, tmp_path):
    points, summary = (pd.read_csv(measured / name) for name in ("curves.csv", "summary.csv"))
    assert points["mcs"].value_counts().to_dict() == {5: 10, 20: 10, 21: 10}
    assert points["bler"].between(points["bler_low"], points["bler_high"]).all()
    expected = nr.bler_curves(2).threshold_db(0.1)[[5, 20, 21]]
    assert summary["snr_db_at_10pct"].tolist() == pytest.approx(expected, abs=0.15)
    linkadapt("curves", measured, "--out", tmp_path)
    assert (tmp_path / "curves.csv").read_bytes() == (measured / "curves.csv").read_bytes()


def test_the_report_draws_the_curves(measured, page):
    page.goto((measured / "report.html").as_uri())
    page.wait_for_selector(".errorbar", state="attached")
    assert page.locator(".legendtext").all_text_contents() == ["MCS 5", "MCS 20", "MCS 21"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mcs", "29"], "reserved"),
        (["--mcs", "9-3"], "rising"),
        (["--snr-min-db", "3"], "both"),
        ([], "already exists"),
    ],
)
def test_the_command_refuses_in_one_line_and_keeps_what_was_there(arguments, message, tmp_path):
    (tmp_path / "curves.csv").write_text("mine")
    done = linkadapt("curves", *arguments, "--out", tmp_path)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
