import numpy as np
import pytest
from scipy import special, stats

from linkadapt.channel.arrays import dft_codebook, response
from linkadapt.channel.beams import BeamSweep
from linkadapt.channel.fading import Fading
from linkadapt.channel.pathloss import Shadowing, uma_nlos_db
from linkadapt.channel.spells import Spells


@pytest.mark.parametrize(
    ("ground_m", "carrier_ghz", "bs_m", "ue_m", "loss_db"),
    [  # TR 38.901 table 7.4.1-1, worked out on a calculator
        (20, 28, 15, 1.5, 96.51),
        (100, 28, 15, 1.5, 120.80),
        (500, 3.5, 25, 1.5, 129.92),
        (200, 3.5, 25, 11.5, 108.38),
        (10, 3.5, 15, 12.5, 61.17),  # so near and high that the line-of-sight loss is the larger
    ],
)
def test_path_loss_has_the_values_of_the_spec(ground_m, carrier_ghz, bs_m, ue_m, loss_db):
    assert uma_nlos_db(np.array(ground_m), carrier_ghz, bs_m, ue_m) == pytest.approx(
        loss_db, abs=0.01
    )


def test_shadowing_is_normal_with_an_exponential_correlation():
    maps = Shadowing(np.random.default_rng(0), 20_000, sigma_db=6, correlation_m=50)
    distance_m = np.array([0, 10, 50, 150.0])[:, None]
    loss_db = maps.at_db(0.6 * distance_m, 0.8 * distance_m)
    assert stats.kstest(loss_db[0], "norm", (0, 6)).pvalue > 0.01
    assert np.corrcoef(loss_db)[0] == pytest.approx(np.exp(-distance_m[:, 0] / 50), abs=0.02)


def test_the_codebook_is_orthonormal():
    beams = dft_codebook(8)
    assert beams @ beams.conj().T == pytest.approx(np.eye(8))


def test_a_matched_beam_gathers_64_times_the_power_of_one_antenna():
    on_a_beam = (np.arcsin(np.full((1, 1, 1), 0.25)), np.full((1, 1, 1), np.pi / 2))
    power, _ = BeamSweep(1, (8, 8), (1, 1), 1).advance(
        np.ones((1, 1, 1), complex), on_a_beam, on_a_beam, np.array([True])
    )
    rows, columns = response((8, 8), *on_a_beam)
    assert power / abs(rows[..., 0] * columns[..., 0]) ** 2 == pytest.approx(64)


def test_sweeping_equals_a_search_over_full_channel_matrices():
    rng = np.random.default_rng(1)
    shape = (6, 1, 10)
    gains = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    departure, arrival = rng.uniform(0, np.pi, (2, 2, *shape))
    sweeps = np.array([True, False, False, True, False, False])
    sweep = BeamSweep(1, (4, 8), (2, 2), 1)
    power = np.concatenate(
        [
            sweep.advance(gains[part], departure[:, part], arrival[:, part], sweeps[part])[0]
            for part in (slice(0, 2), slice(2, 3), slice(3, 6))
        ]
    )

    def steering(rows, columns, azimuth, zenith):
        row, column = np.divmod(np.arange(rows * columns)[:, None], columns)
        phase = row * np.cos(zenith) + column * np.sin(azimuth) * np.sin(zenith)
        return np.exp(1j * np.pi * phase) / np.sqrt(rows * columns)

    def dft(n):
        return np.fft.fft(np.eye(n), norm="ortho")

    for slot in range(6):
        bs, ue = steering(4, 8, *departure[:, slot, 0]), steering(2, 2, *arrival[:, slot, 0])
        channel = ue @ np.diag(gains[slot, 0]) @ bs.T
        pairs = abs(np.kron(dft(2), dft(2)) @ channel @ np.kron(dft(4), dft(8))) ** 2
        if sweeps[slot]:
            held = pairs.argmax()
        assert power[slot, 0] == pytest.approx(pairs.flat[held])


def test_fading_is_rayleigh_with_clarkes_correlation():
    fading = Fading(np.random.default_rng(2), np.full(4000, 50.0), slot_ms=0.5)
    power = 10 ** (np.vstack([fading.advance_db(7), fading.advance_db(33)]) / 10)
    assert power.mean() == pytest.approx(1, abs=0.03)
    assert (power < 0.1).mean() == pytest.approx(1 - np.exp(-0.1), abs=0.01)
    expected = special.j0(2 * np.pi * 50 * np.arange(40) * 0.5e-3) ** 2
    assert np.corrcoef(power)[0] == pytest.approx(expected, abs=0.1)


def test_diversity_and_a_direct_ray_each_calm_the_fading():
    def variance(**options):
        fading = Fading(np.random.default_rng(3), np.full(8000, 5.0), 0.5, **options)
        return np.var(10 ** (fading.advance_db(1) / 10))

    assert variance(branches=4) == pytest.approx(1 / 4, rel=0.15)
    assert variance(rice_k=9) == pytest.approx(19 / 100, rel=0.15)


def test_spells_have_the_asked_share_and_length():
    spells = Spells(np.random.default_rng(4), 200, slot_ms=0.5, share=0.3, mean_on_ms=20)
    on = np.vstack([spells.advance(500) for _ in range(10)])
    assert on.mean() == pytest.approx(0.3, abs=0.01)
    assert on.sum() * 0.5 / (on[1:] & ~on[:-1]).sum() == pytest.approx(20, rel=0.05)
