import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkadapt.channel.antenna import (
    Setting,
    gain_dbi,
    narrowest_width_deg,
    panel_angles_deg,
    peak_gain_dbi,
)

ELEMENT = Setting(0, 0, 65, 65)
legal_settings = st.builds(
    Setting, st.floats(-60, 60), st.floats(-3, 15), st.floats(15, 110), st.floats(2, 30)
)


def radiated(setting):
    """Mean gain over the sphere, by brute force."""
    azimuth, depression = np.meshgrid(np.arange(-179.5, 180), np.arange(-89.75, 90, 0.5))
    gain = 10 ** (gain_dbi(setting, azimuth, depression) / 10)
    return np.average(gain, weights=np.cos(np.radians(depression)))


@given(legal_settings)
def test_every_setting_radiates_the_same_power(setting):
    assert radiated(setting) == pytest.approx(radiated(ELEMENT), rel=1e-3)


def test_halving_a_width_nearly_doubles_the_gain():
    wide = peak_gain_dbi(Setting(0, 0, 100, 30))
    assert 2.9 < peak_gain_dbi(Setting(0, 0, 50, 30)) - wide < 3.01
    assert 2.8 < peak_gain_dbi(Setting(0, 0, 100, 15)) - wide < 3.01


def test_the_widths_are_half_power_widths_around_the_steered_beam():
    setting = Setting(20, 5, 40, 10)
    gain = gain_dbi(setting, np.array([20, 0, 40, 20, 20, -160]), np.array([5, 5, 5, 0, 10, 5]))
    assert gain - peak_gain_dbi(setting) == pytest.approx([0, -3, -3, -3, -3, -30])


def test_a_wide_steered_beam_wraps_around_the_back():
    left, right = gain_dbi(Setting(60, 0, 110, 10), np.array([-170.0, -70.0]), np.zeros(2))
    assert left == pytest.approx(right)


@pytest.mark.parametrize(("elements", "spacing"), [(8, 0.5), (8, 0.8), (16, 0.5)])
def test_the_narrowest_width_is_that_of_the_array_factor(elements, spacing):
    edge = np.radians(narrowest_width_deg(elements, spacing) / 2)
    field = np.exp(2j * np.pi * spacing * np.arange(elements) * np.sin(edge)).mean()
    assert abs(field) ** 2 == pytest.approx(0.5, abs=0.01)


def test_mechanical_tilt_lowers_the_front_and_lifts_the_back():
    azimuth, depression = panel_angles_deg(np.array([0, 90, 180]), np.array([15, 0, 0]), 15.0)
    assert np.abs(azimuth) == pytest.approx([0, 90, 180])
    assert depression == pytest.approx([0, 0, 15], abs=1e-9)
