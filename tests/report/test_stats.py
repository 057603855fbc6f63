import math

import numpy as np
import pytest

from linkadapt.report.stats import half_width


def test_the_interval_uses_the_tabulated_t_value():
    # t(0.975, 4) = 2.776, and the standard error of 1..5 is sqrt(2.5 / 5).
    assert half_width([1, 2, 3, 4, 5, math.nan]) == pytest.approx(2.776 * 0.5**0.5, rel=1e-3)


def test_one_value_has_no_interval():
    assert math.isnan(half_width([1.0]))


def test_the_interval_covers_the_mean_95_times_in_100():
    samples = np.random.default_rng(1).normal(size=(4000, 4))
    covered = [abs(sample.mean()) < half_width(sample) for sample in samples]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)
