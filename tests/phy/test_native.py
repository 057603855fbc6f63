import csv
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import ndtri

from linkadapt import nr, phy
from linkadapt.errors import InputError
from linkadapt.phy import native


def mixed_blocks(count):
    mcs = np.random.default_rng(1).integers(0, 29, count)
    return mcs, nr.bler_curves().mid_db[mcs, None], np.arange(count, dtype=np.uint64)


def test_every_curve_lies_within_0_2_db_of_sionnas(shared):
    with (shared / "nr" / "sionna_awgn.csv").open() as file:
        for row in csv.DictReader(file):
            mcs, snr_db = np.full(2000, int(row["mcs"])), float(row["snr_db_at_10pct"])
            bler = 1 - phy.transmit(mcs, snr_db, tb_bits=1032).ack.mean()
            assert abs(ndtri(bler) - ndtri(0.1)) * float(row["spread_db"]) < 0.2, row


@pytest.mark.parametrize("mcs", [3, 12, 22, 27])
def test_there_is_no_error_floor_above_1e_4(mcs):
    snr_db = nr.bler_curves(1, 1032).threshold_db(0.1)[mcs] + 2
    assert np.sum(~phy.transmit(np.full(50_000, mcs), snr_db, tb_bits=1032).ack) < 5


@pytest.mark.parametrize("table", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "tb_bits", [24, 45, 106, 177, 292, 293, 552, 3824, 3825, 8424, 8425, 100_000]
)
def test_every_mcs_passes_above_its_curve_and_fails_below(table, tb_bits):
    curves = nr.bler_curves(table, tb_bits)
    mcs, margin_db = np.arange(len(curves.mid_db)), 1.5 + 6 * curves.spread_db
    above = phy.transmit(mcs, curves.mid_db + margin_db, tb_bits, table)
    below = phy.transmit(mcs, curves.mid_db - margin_db, tb_bits, table)
    assert above.ack.all()
    assert not above.bit_errors.any()
    assert not below.ack.any()
    assert below.bit_errors.all()


def test_the_largest_block_works():
    sent = phy.transmit([26, 26, 0], [33, 28, -5], nr.MAX_TB_BITS, mcs_table=4)
    assert sent.ack.tolist() == [True, False, True]
    assert (sent.bit_errors > 0).tolist() == [False, True, False]


@pytest.mark.parametrize("backend", ["native", "curves"])
def test_no_noise_always_passes_and_no_signal_never_does(backend):
    mcs = np.arange(29).repeat(20)
    assert phy.transmit(mcs, np.inf, backend=backend, max_transmissions=2).ack.all()
    assert not phy.transmit(mcs, -np.inf, backend=backend, max_transmissions=2).ack.any()


def test_without_signal_half_the_bits_are_wrong():
    errors = phy.transmit(np.full(200, 10), -60).bit_errors
    assert errors.mean() / 1024 == pytest.approx(0.5, abs=0.005)
    assert errors.std() == pytest.approx(16, rel=0.2)


@pytest.mark.parametrize("backend", ["native", "curves"])
def test_a_blocks_fate_depends_only_on_its_key(backend, monkeypatch):
    link, blocks = phy.backend(backend), mixed_blocks(600)
    whole = link.send(*blocks)
    assert 0.4 < whole.ack.mean() < 0.6
    for count in (1, 5):
        monkeypatch.setattr(native, "threads", lambda count=count: count)
        np.testing.assert_equal(link.send(*blocks), whole)
    with ThreadPoolExecutor(4) as pool:
        singles = list(pool.map(lambda i: link.send(*(c[[i]] for c in blocks)), range(599, -1, -1)))
    assert [sent.ack[0] for sent in singles] == whole.ack[::-1].tolist()
    if backend == "native":
        assert [sent.bit_errors[0] for sent in singles] == whole.bit_errors[::-1].tolist()


def test_the_seed_fixes_the_result():
    first, again, other = (phy.transmit([9] * 100, 2.9, seed=seed).bit_errors for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_harq_leaves_the_first_transmission_as_it_was():
    mcs, snr_db, keys = mixed_blocks(300)
    plain = phy.backend().send(mcs, snr_db, keys)
    harq = phy.backend(max_transmissions=4).send(mcs, snr_db.repeat(4, axis=1), keys)
    assert harq.ack.all()
    assert np.array_equal(harq.transmissions, 2 - plain.ack)


@pytest.mark.parametrize("tb_bits", [1024, 20_000])
def test_incremental_redundancy_beats_repeating_and_repeating_adds_3_db(tb_bits):
    mid_db = nr.bler_curves(1, tb_bits).mid_db
    # Two copies of the same symbols would gain only 3 dB.
    sent = phy.transmit([25] * 20, mid_db[25] - 5, tb_bits, max_transmissions=4)
    assert sent.ack.all()
    assert (sent.transmissions == 2).all()
    # MCS 0 sends its whole buffer at once, so four transmissions gain 6 dB and no more.
    sent = phy.transmit(0, mid_db[0] - np.array([2.2, 5.4, 7]), tb_bits, max_transmissions=4)
    assert sent.ack.tolist() == [True, True, False]
    assert sent.transmissions[[0, 2]].tolist() == [2, 4]


def test_each_transmission_meets_its_own_snr():
    snr_db = np.where(np.eye(4), 10, -40)
    assert phy.transmit(0, snr_db, max_transmissions=4).transmissions.tolist() == [1, 2, 3, 4]


def test_no_blocks_give_no_results():
    assert phy.transmit([], []).ack.shape == (0,)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"mcs": [5, 29]}, "MCS 29 is reserved"),
        ({"mcs": [5, 28], "mcs_table": 2}, "MCS 28 is reserved"),
        ({"mcs": [5, -1]}, "MCS -1 does not exist"),
        ({"mcs": [5, 5.5]}, "integers"),
        ({"mcs": [5, 5, 5]}, "one entry a block"),
        ({"mcs": [[5, 5]]}, "one entry a block"),
        ({"snr_db": [[1, 2], [3, 4]]}, "one entry a block"),
        ({"snr_db": [1, np.nan]}, "NaN"),
        ({"snr_db": [1, None]}, "real numbers"),
        ({"tb_bits": 23}, "tb_bits"),
        ({"tb_bits": nr.MAX_TB_BITS + 1}, "tb_bits"),
        ({"mcs_table": 5}, "mcs_table"),
        ({"max_transmissions": 5}, "max_transmissions"),
        ({"seed": -1}, "seed"),
        ({"backend": "fast"}, "native, sionna, curves"),
    ],
)
def test_bad_input_is_named_before_any_compiled_code_runs(bad, message, monkeypatch):
    monkeypatch.delattr(native, "send_blocks")
    with pytest.raises(InputError, match=message):
        phy.transmit(**{"mcs": [5, 6], "snr_db": [1.0, 2.0]} | bad)


@pytest.mark.parametrize(
    "arguments", [([1], [1.0], [1]), ([1], [[1.0]], [1, 2]), (1, [[1.0]], 1), ([1], [[1.0]], [0.5])]
)
def test_send_refuses_arrays_that_do_not_fit(arguments):
    with pytest.raises(InputError, match=r"shape|integers"):
        phy.backend().send(*arguments)
