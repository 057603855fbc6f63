from pathlib import Path

import numpy as np
import pytest

from linkadapt.errors import InputError
from linkadapt.local import LocalController
from linkadapt.sim import catalog
from linkadapt.sim.channel import Setup
from linkadapt.sim.network import NetworkSettings
from linkadapt.sim.network_channel import Handover
from linkadapt.sim.network_layout import Layout
from linkadapt.study.runner import measure

SETTING = "cell,azimuth_deg,tilt_deg,horizontal_width_deg,vertical_width_deg\n"
COARSE = {"azimuth_deg": 0, "horizontal_width_step_deg": 20, "vertical_width_step_deg": 10}


def build(ues=60, slot_ms=1.0, data_dir=Path(), **fields):
    setup = Setup("deployment", ues, 1000, slot_ms, 1, 1, np.random.default_rng(1), data_dir)
    return NetworkSettings(**{"sites": 7, **fields}).build(setup)


def test_a_handover_needs_the_margin_for_the_whole_time_to_trigger():
    handover, cells = Handover(np.array([[2.0, 1.0]]), hysteresis_db=3, measurements=2), []
    for neighbour_db in (2.9, 2.9, 3.1, 0, 3.1, 3.1, -2.9, -2.9, -3.1, -3.1):
        handover.measure(np.array([[1, 10 ** (neighbour_db / 10)]]))
        cells.append(handover.cell[0])
    assert cells == [0, 0, 0, 0, 0, 1, 1, 1, 1, 0]


def test_moving_ues_stay_in_the_network_and_hysteresis_spares_them_handovers():
    handovers = {}
    for hysteresis_db in (0, 6):
        channel = build(slot_ms=100, speed_kmh=60, shadowing_db=6, hysteresis_db=hysteresis_db)
        start_m = channel.position_m
        handovers[hysteresis_db] = np.count_nonzero(np.diff(channel.advance(200).cell, axis=0))
        assert np.hypot(*channel.position_m.T).max() < 200 + 115.5
        assert np.median(np.hypot(*(channel.position_m - start_m).T)) > 100
    assert 60 < handovers[6] < handovers[0] / 1.5


def test_at_full_load_a_still_ue_meets_the_sinr_of_the_map():
    channel = build(ues=600, speed_kmh=0, active_share=1, load_per_ue=1, branches=16)
    network = (layout := Layout(NetworkSettings(sites=7), Path())).network(np.random.default_rng(0))
    received_mw = network.links(channel.position_m).received_mw(layout.antennas)
    chunk = channel.advance(30)
    assert (chunk.cell == received_mw.argmax(axis=1)).all()
    fading = 10 ** ((chunk.sinr_db - network.sinr_db(received_mw)) / 10)
    assert fading.mean() == pytest.approx(1, abs=0.03)


def test_interference_follows_the_neighbours_load_but_not_the_own(tmp_path):
    (tmp_path / "sites.csv").write_text("x,y,bearing\n0,0,90\n200,0,270\n")
    (tmp_path / "ues.csv").write_text("x,y\n90,0\n90,0\n110,0\n110,0\n110,0\n")
    files = {"sites_file": "sites.csv", "ues_file": "ues.csv", "data_dir": tmp_path}
    chunk = build(ues=5, speed_kmh=0, burst_ms=5, load_per_ue=0.5, **files).advance(400)
    west = chunk.cell[0] == 0
    sinr_db, neighbours = chunk.sinr_db[:, west.argmax()], chunk.present[:, ~west].sum(axis=1)
    levels_db = [np.unique(sinr_db[neighbours == count].round(6)) for count in range(4)]
    assert [len(level) for level in levels_db] == [1] * 4
    idle, half, full, overfull = np.concatenate(levels_db)
    assert idle > half + 30
    assert half - full == pytest.approx(3.01, abs=0.01)
    assert overfull == full


def test_the_channel_is_the_same_however_it_is_cut():
    whole, channel = build().advance(100), build()
    parts = [channel.advance(slots) for slots in (1, 19, 7, 73)]
    assert np.vstack([part.sinr_db for part in parts]) == pytest.approx(whole.sinr_db)
    assert (np.vstack([part.present for part in parts]) == whole.present).all()


def test_tuned_antennas_lift_the_same_ues():
    default, tuned = (
        build(ues=300, antennas=antennas, search=COARSE).advance(20)
        for antennas in ("default", "tuned")
    )
    assert (default.present == tuned.present).all()
    assert tuned.sinr_db.mean() > default.sinr_db.mean() + 3


def test_a_settings_file_is_used_unless_the_default_antennas_are_asked_for(tmp_path):
    rows = "".join(f"{cell},0,6,50,12\n" for cell in range(21))
    (tmp_path / "saved.csv").write_text(SETTING + rows)
    saved = {"antennas_file": "saved.csv", "data_dir": tmp_path}
    antenna = {"tilt_deg": 6, "horizontal_width_deg": 50, "vertical_width_deg": 12}
    for fields, same in (
        (saved, {"antenna": antenna}),
        ({**saved, "antennas": "tuned"}, {"antenna": antenna}),
        ({**saved, "antennas": "default"}, {}),
    ):
        assert (build(**fields).advance(5).sinr_db == build(**same).advance(5).sinr_db).all()


def test_the_first_case_already_refuses_what_only_the_second_uses(tmp_path):
    with pytest.raises(InputError, match=r"missing\.csv"):
        build(antennas="default", antennas_file="missing.csv", data_dir=tmp_path)
    with pytest.raises(InputError, match="no legal setting"):
        build(antennas="default", search={"tilt_deg": (20, 30)})


def test_the_built_in_scenario_has_57_cells_and_570_ues_in_both_cases():
    cases = catalog.cases(catalog.load("network")).values()
    assert [case.channel.antennas for case in cases] == ["default", "tuned"]
    for case in cases:
        assert (len(Layout(case.channel, Path()).cells), case.deployment.ues) == (57, 570)


def test_a_run_has_an_agent_for_each_cell_and_gains_from_tuning():
    small = {"channel.sites": 1, "channel.search": COARSE, "deployment": {"ues": 30, "frames": 8}}
    with LocalController() as controller:
        results = measure(catalog.load("network", small), controller)
        for cell in range(3):
            assert controller.get_agent(f"tuned-antennas-olla-cell{cell}")["stats"]["feedback"]
    efficiency = results.summary.set_index(["case", "agent"]).spectral_efficiency
    assert (efficiency["tuned-antennas"] > efficiency["default-antennas"]).all()
    assert "Dynamic Q set every cell" in results.notes[-1]
