import numba
import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from linkadapt.phy import scrambling
from linkadapt.phy.draws import normal_pairs
from linkadapt.phy.modem import amplitude, demap
from linkadapt.phy.simd import load, store
from linkadapt.phy.workspace import LLR_LIMIT, LLR_SCALE


@numba.njit
def noise(key, out):
    for at in range(0, out.shape[1], 32):
        first, second = normal_pairs(key, at)
        store(out[0], at, first)
        store(out[1], at, second)


@numba.njit
def modulate_and_demap(stream, order, scrambler, sent, received, gain):
    symbols = sent.shape[1]
    for at in range(0, symbols, 32):
        for axis in range(2):
            words = load(scrambler, at)
            store(sent[axis], at, amplitude(stream, symbols, order, at, axis, words))
            demap(stream, symbols, order, at, axis, words, load(received[axis], at), gain)


def level(bits):
    """TS 38.211 5.1 on one axis, from the outside in."""
    inner = level(bits[1:]) if len(bits) > 1 else 0
    return (1 - 2 * bits[0]) * (2 ** (len(bits) - 1) - inner)


def test_the_noise_is_white_and_normal_far_into_its_tails():
    values = np.empty((2, 2**21), np.float32)
    noise(np.uint64(7), values)
    assert stats.kstest(values[:, :200_000].ravel(), "norm").pvalue > 0.001
    assert values.var(axis=1, dtype=float) == pytest.approx(1, abs=0.004)
    assert np.mean(np.abs(values) > 4) == pytest.approx(2 * stats.norm.sf(4), rel=0.2)
    assert np.abs(np.corrcoef([*values[:, 1:], *values[:, :-1]]) - np.eye(4)).max() < 0.003


@pytest.mark.parametrize(("order", "snr_db"), [(2, 0), (4, 5), (6, 12), (8, 21), (10, 28)])
def test_symbols_follow_the_specification_and_llrs_lie_near_the_exact_ones(order, snr_db):
    rng, symbols = np.random.default_rng(order), 4096
    bits = rng.integers(0, 2, (order, symbols))
    flips = scrambling.sequence(symbols * order).reshape(symbols, order).T.astype(int)
    expected = np.array([level((bits ^ flips)[axis::2]) for axis in (0, 1)])
    variance = (2**order - 1) / 3 / 10 ** (snr_db / 10)
    received = rng.normal(expected, np.sqrt(variance)).astype(np.float32)

    stream, sent = -bits.ravel().astype(np.int16), np.empty_like(received)
    words = scrambling.by_symbol(symbols, order)
    modulate_and_demap(stream, order, words, sent, received, 2 / variance * LLR_SCALE)
    assert np.array_equal(sent, expected)

    labels = np.arange(2 ** (order // 2)) >> np.arange(order // 2)[:, None] & 1
    for place, ours in enumerate(stream.reshape(order, symbols)):
        metric = -((received[place % 2, :, None] - level(labels)) ** 2) / (2 * variance)
        zero, one = (logsumexp(metric[:, labels[place // 2] == bit], axis=1) for bit in (0, 1))
        exact = np.clip((zero - one) * (1 - 2 * flips[place]) * LLR_SCALE, -LLR_LIMIT, LLR_LIMIT)
        assert np.abs(ours - exact).mean() / LLR_SCALE < (0.01 if order == 2 else 0.2)
