from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from scipy.special import j0

from linkadapt import nr, phy
from linkadapt.errors import InputError
from linkadapt.phy import scrambling
from linkadapt.phy.layout import block_layout
from linkadapt.sim.channel import Setup
from linkadapt.sim.sionna_channel import SionnaSettings
from tests.support import need


@pytest.fixture(scope="module", autouse=True)
def sionna():
    need(find_spec("sionna"), "needs the extra `sionna`")
    return import_module("sionna.phy")


def noisy_llr(codewords, rng):
    """BPSK with about one wrong bit in a hundred, which only decoding puts right."""
    return rng.normal(1 - 2.0 * np.asarray(codewords), 0.43) * 2 / 0.43**2


@pytest.mark.parametrize(
    ("tb_bits", "coded_bits", "order", "rate", "layers"),
    [(1032, 2476, 4, 434 / 1024, 1), (8456, 11_352, 6, 772 / 1024, 2)],
)
def test_sionna_decodes_our_codewords_and_we_decode_its(
    sionna, tb_bits, coded_bits, order, rate, layers
):
    rng = np.random.default_rng(1)
    bits, flips = rng.integers(0, 2, tb_bits), scrambling.sequence(coded_bits)
    encoder = sionna.nr.TBEncoder(tb_bits, coded_bits, rate, order, layers, channel_type="PDSCH")
    ours = phy.encode(bits, coded_bits, order, rate, layers) ^ flips
    theirs = encoder(bits[None].astype(np.float32)).numpy()[0].astype(np.uint8)
    assert np.array_equal(ours, theirs)

    decoded, passed = sionna.nr.TBDecoder(encoder)(-noisy_llr([ours], rng).astype(np.float32))
    assert passed.numpy().all()
    assert np.array_equal(decoded[0], bits)
    decoded, passed = phy.decode(noisy_llr(theirs ^ flips, rng), tb_bits, order, rate, layers)
    assert passed
    assert np.array_equal(decoded, bits)


@pytest.mark.parametrize(("tb_bits", "order", "rate"), [(100, 2, 0.3), (8425, 10, 0.8)])
def test_the_back_end_sends_our_codeword_for_every_redundancy_version(tb_bits, order, rate):
    from linkadapt.phy.sionna import Chain

    layout = block_layout(tb_bits, order, rate)
    chain, bits = Chain(layout, 4), np.random.default_rng(1).integers(0, 2, (1, tb_bits))
    for rv, places in zip((0, 2, 3, 1), chain.places, strict=True):
        ours = phy.encode(bits[0], len(places), order, rate, rv=rv)
        assert np.array_equal(chain.encode(bits.astype(np.float32), places)[0], ours)


def test_the_back_end_needs_as_many_transmissions_as_ours():
    snr_db = [30, 13, 7, 4, -10]
    theirs = phy.transmit(25, snr_db, max_transmissions=4, backend="sionna")
    ours = phy.transmit(25, snr_db, max_transmissions=4)
    assert theirs.ack.tolist() == ours.ack.tolist() == [True] * 4 + [False]
    assert theirs.transmissions.tolist() == ours.transmissions.tolist() == [1, 2, 3, 4, 4]
    assert (theirs.bit_errors > 0).tolist() == [False] * 4 + [True]


def test_the_back_end_follows_our_curve_and_its_keys():
    link, keys = phy.backend("sionna"), np.arange(200)
    mcs, snr_db = np.full(200, 19), np.full((200, 1), nr.bler_curves().mid_db[19])
    sent = link.send(mcs, snr_db, keys)
    assert sent.ack.mean() == pytest.approx(0.5, abs=0.15)
    assert np.array_equal(link.send(mcs[:9], snr_db[:9], keys[8::-1])[1], sent.bit_errors[8::-1])


def test_a_block_that_sionna_cannot_code_says_so():
    with pytest.raises(InputError, match="Sionna cannot code MCS 0 at 1,024 bits"):
        phy.transmit([0], [5.0], backend="sionna")


def channel(ues, **fields):
    rng = np.random.default_rng(1)
    setup = Setup("deployment", ues, 100, 0.5, cqi_table=1, seed=1, rng=rng, data_dir=Path())
    return SionnaSettings(**fields).build(setup)


@pytest.mark.parametrize("model", ["TDL-A", "CDL-C"])
def test_a_channel_goes_on_from_chunk_to_chunk(model):
    whole, split = (channel(3, model=model, speed_kmh=100) for _ in range(2))
    sinr_db = whole.advance(12).sinr_db
    assert np.vstack([split.advance(n).sinr_db for n in (5, 7)]) == pytest.approx(sinr_db)
    assert sinr_db.std(axis=0).min() > 0.1


@pytest.mark.parametrize("model", ["TDL-C", "CDL-B"])
def test_a_narrow_block_fades_by_rayleigh_around_the_mean(model):
    sinr_db = channel(1500, model=model, mean_sinr_db=10, prbs=1, ue_antennas=1).advance(1).sinr_db
    assert np.mean(10 ** (sinr_db / 10)) == pytest.approx(10, rel=0.1)
    assert np.mean(sinr_db < 0) == pytest.approx(1 - np.exp(-0.1), abs=0.03)


def test_a_tdl_channel_decorrelates_with_its_doppler_shift():
    sinr_db = channel(1500, mean_sinr_db=0, prbs=1, ue_antennas=1, speed_kmh=60).advance(3).sinr_db
    doppler_hz = 60 / 3.6 * 3.5e9 / 3e8
    expected = j0(2 * np.pi * doppler_hz * np.array([0.5e-3, 1e-3])) ** 2
    assert np.corrcoef(10 ** (sinr_db / 10))[0, 1:] == pytest.approx(expected, abs=0.07)


def test_a_wide_block_averages_its_fading_to_the_ergodic_capacity():
    fields = {"prbs": 275, "delay_spread_ns": 1000, "ue_antennas": 1, "mean_sinr_db": 10}
    sinr_db = channel(300, **fields).advance(1).sinr_db
    # A Rayleigh channel at 10 dB carries 2.91 bit/s/Hz.
    assert np.log2(1 + 10 ** (sinr_db / 10)).mean() == pytest.approx(2.91, abs=0.1)
    assert sinr_db.std() < 2.5
