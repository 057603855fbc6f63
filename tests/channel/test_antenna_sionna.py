"""The pattern and the mechanical tilt, against Sionna's TR 38.901 antenna element."""

import numpy as np
import pytest

from linkadapt.channel.antenna import Setting, gain_dbi, panel_angles_deg


@pytest.mark.parametrize("tilt_deg", [0.0, 15.0])
def test_a_65_degree_beam_is_the_element_of_tr_38901(tilt_deg):
    tr38901 = pytest.importorskip("sionna.phy.channel.tr38901")
    tf = pytest.importorskip("tensorflow")
    element = tr38901.AntennaElement("38.901", precision="double")
    rotations = tr38901.ChannelCoefficientsGenerator(3.5e9, None, None, False, precision="double")
    rng = np.random.default_rng(0)
    azimuth_deg, depression_deg = rng.uniform(-180, 180, 2000), rng.uniform(-90, 90, 2000)
    orientation = np.tile([0, np.radians(tilt_deg), 0], (2000, 1))
    zenith, azimuth = np.radians(90 + depression_deg), np.radians(-azimuth_deg)
    local = rotations._gcs_to_lcs(*map(tf.constant, (orientation, zenith, azimuth)))
    expected_dbi = 10 * np.log10(sum(part.numpy() ** 2 for part in element.field(*local)))

    angles = panel_angles_deg(azimuth_deg, depression_deg, tilt_deg)
    assert gain_dbi(Setting(0, 0, 65, 65), *angles) == pytest.approx(expected_dbi, abs=1e-6)
