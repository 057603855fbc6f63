import csv

import numpy as np
import pytest

from linkadapt import nr
from linkadapt.errors import InputError


def test_the_shipped_thresholds_lie_within_0_2_db_of_sionnas(shared):
    ours = nr.bler_curves(1, 1032).threshold_db(0.1)
    with (shared / "nr" / "sionna_awgn.csv").open() as file:
        for row in csv.DictReader(file):
            assert ours[int(row["mcs"])] == pytest.approx(float(row["snr_db_at_10pct"]), abs=0.2)


def test_a_threshold_is_where_the_curve_meets_the_target():
    curves = nr.bler_curves(4, 5000)
    assert curves.bler(np.arange(27), curves.threshold_db(0.03)) == pytest.approx(0.03)


def test_sizes_are_interpolated_in_their_logarithm_and_held_past_the_last():
    grid = nr.curve_grid(1)
    between = round(np.sqrt(grid.tb_bits[-2] * grid.tb_bits[-1]))
    assert nr.bler_curves(1, between).mid_db == pytest.approx(grid.mid_db[-2:].mean(0), abs=1e-5)
    assert nr.bler_curves(1, nr.MAX_TB_BITS).mid_db == pytest.approx(grid.mid_db[-1])


@pytest.mark.parametrize("table", [1, 2, 3, 4])
def test_long_blocks_come_within_4_db_of_shannons_limit_and_never_pass_it(table):
    limit_db = 10 * np.log10(2 ** nr.mcs_table(table).spectral_efficiency - 1)
    gap_db = nr.bler_curves(table, 100_000).mid_db - limit_db
    assert gap_db.min() > 0.5
    assert gap_db.max() < 4


@pytest.mark.parametrize("table", [1, 2, 3, 4])
def test_each_transmission_moves_every_curve_left(table):
    mid_db = [nr.curve_grid(table, sent).at(2000)[0] for sent in (1, 2, 3, 4)]
    assert np.diff(mid_db, axis=0).max() < -1


@pytest.mark.parametrize("table", [1, 2, 3, 4])
def test_a_higher_cqi_needs_a_higher_snr(table):
    assert nr.cqi_snr_db(table).shape == (16,)
    assert np.diff(nr.cqi_snr_db(table)).min() > 1


def test_a_cqi_is_reported_where_its_format_meets_the_target():
    # CQI 9 of table 1 has the format of MCS 15, and CQI 9 of table 3 that of its MCS 16.
    assert nr.bler_curves(1).bler(15, nr.cqi_snr_db(1)[9]) == pytest.approx(0.1)
    assert nr.bler_curves(3).bler(16, nr.cqi_snr_db(3)[9]) == pytest.approx(1e-5)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="reserved"):
        nr.bler_curves().bler(29, 10)
    with pytest.raises(InputError, match="bler_target"):
        nr.bler_curves().threshold_db(10)
    with pytest.raises(InputError, match="tb_bits"):
        nr.bler_curves(1, 0)
