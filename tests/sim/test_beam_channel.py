from pathlib import Path

import numpy as np
import pytest
from scipy import special

from linkadapt.sim.beam_channel import BeamSettings
from linkadapt.sim.channel import Setup


def channel(ues, phase="deployment", slot_ms=0.5, **fields):
    setup = Setup(phase, ues, 0, slot_ms, 1, 1, np.random.default_rng(1), Path())
    return BeamSettings(**fields).build(setup)


def test_one_antenna_and_one_path_give_the_link_budget():
    fields = {"bs_array": (1, 1), "paths": 1, "shadowing_db": 0, "start_distance_m": 100}
    sinr_db = channel(20_000, **fields).advance(1).sinr_db
    budget_db = 43 - 10 * np.log10(12_000) - 120.80 + 123.185
    assert 10 * np.log10(np.mean(10 ** (sinr_db / 10))) == pytest.approx(budget_db, abs=0.1)


def test_the_two_readings_of_the_bandwidth_give_15_and_45_db():
    for bandwidth_mhz, mean_db in ((1440, 15), (1.44, 45)):
        frame = channel(2000, bandwidth_mhz=bandwidth_mhz).advance(10)
        assert frame.sinr_db.mean() == pytest.approx(mean_db, abs=1.5)


def test_doppler_follows_the_speed():
    fields = {"bs_array": (1, 1), "shadowing_db": 0, "start_distance_m": 50, "paths": 40}
    moving = channel(4000, slot_ms=0.1, speed_kmh=18, elevation_spread_deg=0, **fields)
    power = 10 ** (moving.advance(12).sinr_db / 10)
    doppler_hz = 5 * 28e9 / 3e8
    expected = special.j0(2 * np.pi * doppler_hz * np.arange(12) * 1e-4) ** 2
    assert np.corrcoef(power)[0] == pytest.approx(expected, abs=0.08)
    assert np.ptp(channel(5, speed_kmh=0).advance(50).sinr_db, axis=0).max() < 1e-9


def test_beams_are_held_between_sweeps_and_go_stale():
    chunk = channel(100, sweep_period_ms=160).advance(640)
    assert (chunk.beam[:320] == chunk.beam[0]).all()
    assert (chunk.beam[320] != chunk.beam[0]).any()
    assert chunk.beam_age_ms[[0, 319, 320], 0].tolist() == [0, 159.5, 0]
    assert chunk.sinr_db[320].mean() > chunk.sinr_db[319].mean() + 1


def test_angles_turn_as_the_ue_moves():
    # One path has no fading, so only its turning can change the best beam.
    beams = channel(50, slot_ms=100, paths=1).advance(50).beam
    assert (beams[-1] != beams[0]).mean() > 0.5


def test_the_learning_ue_shuttles_from_20_to_100_m():
    slots = np.array([0, 28.8, 57.6, 115.2, 160]) * 2000
    assert channel(1, "learning").position_m(slots)[:, 0].real == pytest.approx(
        [20, 60, 100, 20, 82.22], abs=0.01
    )


def test_the_channel_is_the_same_however_it_is_cut():
    cut = channel(3, ue_array=(2, 2))
    pieces = np.vstack([cut.advance(slots).sinr_db for slots in (1, 3, 13, 23)])
    assert pieces == pytest.approx(channel(3, ue_array=(2, 2)).advance(40).sinr_db, abs=1e-4)
