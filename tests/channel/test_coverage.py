import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from linkadapt.channel.antenna import Setting, peak_gain_dbi
from linkadapt.channel.coverage import Network, Retuning, close_in_loss_db
from linkadapt.channel.layout import Cells, ServiceArea, hexagonal_sites, project_m
from linkadapt.sim.network_layout import Layout
from linkadapt.sim.network_settings import NetworkPlan

ELEMENT = Setting(0, 0, 65, 65)


def test_the_grid_has_two_rings_of_sites_200_m_apart():
    sites_m = hexagonal_sites(19, 200)
    assert np.sort(np.hypot(*sites_m.T)) == pytest.approx(
        [0] + [200] * 6 + [346.41] * 6 + [400] * 6, abs=0.01
    )
    assert np.isclose(pdist(sites_m), 200).sum() == 42
    assert pdist(sites_m).min() == pytest.approx(200)


def test_ues_are_no_denser_where_sites_overlap():
    area = ServiceArea(np.array([[0.0, 0], [200, 0]]), 200)
    points_m = area.drop(np.random.default_rng(0), 200_000)
    assert area.contains(points_m).all()
    between, aside = (np.sum(np.hypot(*(points_m - [x, 0]).T) < 15) for x in (100, -50))
    assert between / aside == pytest.approx(1, abs=0.1)


def test_a_hundredth_of_a_degree_at_60_north_is_1112_m_by_556_m():
    point_m = project_m(np.array(60.01), np.array(-179.995), (60, 179.995))
    assert point_m == pytest.approx([556, 1112], abs=0.1)


def test_close_in_loss_with_exponent_2_is_free_space():
    # 32.45 + 20 log10(MHz) + 20 log10(km)
    assert close_in_loss_db(np.array([1.0, 1000]), 3.5, 2) == pytest.approx(
        [43.33, 103.33], abs=0.01
    )


def test_two_facing_cells_give_the_link_budget_worked_out_on_paper():
    two = np.ones(2)
    cells = Cells(np.array([[0.0, 0], [300, 0]]), 1.5 * two, np.array([90, 270]), 0 * two, 44 * two)
    network = Network(cells, 3.5, 20, 30, 7, 1.5, 2.9)
    received_mw = network.links(np.array([[100.0, 0], [-10_000, 0]])).received_mw([ELEMENT] * 2)
    # 44 dBm + 8 dBi - 43.33 dB - 29 log10(100 m) = -49.33 dBm, over 666.7 subcarriers (28.24 dB).
    assert network.rsrp_dbm(received_mw)[0] == pytest.approx(-77.57, abs=0.01)
    # Near: the other cell is twice as far, 29 log10(2) = 8.73 dB. Far: it faces the UE from
    # 10.3 km, so -107.70 dBm meet -137.33 dBm from a back lobe and -93.99 dBm of noise.
    assert network.sinr_db(received_mw) == pytest.approx([8.73, -13.71], abs=0.01)


def test_the_57_cell_map_agrees_with_a_link_by_link_sum(tmp_path):
    layout, rng = Layout(NetworkPlan(), tmp_path), np.random.default_rng(0)
    network, points_m = layout.network(rng), layout.area.drop(rng, 12)
    settings = [Setting(*rng.uniform([-60, -3, 15, 8], [60, 15, 110, 30])) for _ in range(57)]
    expected_mw = np.empty((12, 57))
    for cell, setting in enumerate(settings):
        # The panel's axes are x ahead, y to the left and z up.
        panel = Rotation.from_euler("ZY", [90 - (60, 180, 300)[cell % 3], 15], degrees=True)
        for ue, point_m in enumerate(points_m):
            path_m = [*(point_m - hexagonal_sites(19, 200)[cell // 3]), 1.5 - 25]
            distance_m, (ahead, left, up) = np.linalg.norm(path_m), panel.inv().apply(path_m)
            across = (np.degrees(np.arctan2(-left, ahead)) - setting[0] + 180) % 360 - 180
            down = np.degrees(np.arcsin(-up / distance_m)) - setting[1]
            off_db = min(12 * (across / setting[2]) ** 2 + 12 * (down / setting[3]) ** 2, 30)
            level_dbm = 44 + peak_gain_dbi(setting) - off_db - 43.329 - 29 * np.log10(distance_m)
            expected_mw[ue, cell] = 10 ** (level_dbm / 10)
    received_mw = network.links(points_m).received_mw(settings)
    assert received_mw == pytest.approx(expected_mw, rel=1e-4)
    ranked_mw = np.sort(expected_mw)
    sinr = ranked_mw[:, -1] / (ranked_mw[:, :-1].sum(axis=1) + 10**-9.399)
    assert network.sinr_db(received_mw) == pytest.approx(10 * np.log10(sinr), abs=1e-3)


@pytest.mark.parametrize("tuned", [[0], [2, 7, 30], range(57)])
def test_retuning_a_few_cells_equals_computing_them_all(tmp_path, tuned):
    layout, rng = Layout(NetworkPlan(shadowing_db=6), tmp_path), np.random.default_rng(1)
    network, points_m = layout.network(rng), layout.area.drop(rng, 300)
    setting = Setting(-20, 7, 35, 12)
    whole_mw = network.links(points_m).received_mw(layout.with_setting(tuned, setting))
    quick_db = Retuning(network, points_m, layout.antennas, tuned).sinr_db(setting)
    assert quick_db == pytest.approx(network.sinr_db(whole_mw))


def test_the_cells_of_a_site_share_its_shadowing(tmp_path):
    points_m = np.random.default_rng(0).uniform(-400, 400, (2000, 2))
    plain, shadowed = (
        Layout(NetworkPlan(shadowing_db=sigma_db), tmp_path)
        .network(np.random.default_rng(0))
        .links(points_m)
        .isotropic_dbm
        for sigma_db in (0, 6)
    )
    loss_db = plain - shadowed
    assert loss_db.std() == pytest.approx(6, abs=0.3)
    assert loss_db[:, 0] == pytest.approx(loss_db[:, 2])
    assert abs(np.corrcoef(loss_db[:, 0], loss_db[:, 3])[0, 1]) < 0.3
