import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkadapt import phy
from linkadapt.errors import InputError
from linkadapt.phy import scrambling
from linkadapt.phy.chain import encode_block
from linkadapt.phy.layout import code_layout
from linkadapt.phy.workspace import block_buffer, stream_buffer, workspace


def cases(shared, name):
    return [json.loads(line) for line in (shared / "nr" / name).read_text().splitlines()]


def unhex(text, count):
    return np.unpackbits(np.frombuffer(bytes.fromhex(text), np.uint8))[:count]


def certain(codeword):
    return 10.0 - 20.0 * np.asarray(codeword)


def test_transport_blocks_match_matlab_and_decode_from_its_codewords(shared):
    for case in cases(shared, "transport_blocks.jsonl"):
        bits = unhex(case["payload"], case["tb_bits"])
        form = case["modulation_order"], case["rate_x1024"] / 1024, case["layers"]
        theirs = {
            int(rv): unhex(text, case["coded_bits"]) for rv, text in case["codewords"].items()
        }
        for rv, codeword in theirs.items():
            assert np.array_equal(phy.encode(bits, case["coded_bits"], *form, rv=rv), codeword)
        decoded = phy.decode(certain(list(theirs.values())), len(bits), *form, rv=list(theirs))
        assert decoded.ack
        assert np.array_equal(decoded.bits, bits)


def test_every_lifting_size_of_both_base_graphs_matches_matlab(shared):
    for case in cases(shared, "ldpc_blocks.jsonl"):
        count = case["input_bits"]
        layout = code_layout(case["base_graph"], case["lifting_size"], count)
        # One code block that ends before the CRC, sent whole with no interleaving.
        layout["tb_bits"] = layout["share_bits"] = count
        layout["code_blocks"] = layout["modulation_order"] = layout["layers"] = 1
        layout["coded_bits"] = case["output_bits"]
        payload, out = block_buffer(layout), np.empty(case["output_bits"], np.uint8)
        payload[:count] = -unhex(case["input"], count).astype(np.int16)
        encode_block(layout, workspace(), payload, 0, stream_buffer(layout), out)
        assert np.array_equal(out, unhex(case["output"], len(out))), case["lifting_size"]


@settings(max_examples=150)
@given(
    tb_bits=st.integers(24, 700) | st.integers(24, 40_000),
    order=st.sampled_from([2, 4, 6, 8, 10]),
    rate=st.floats(0.03, 0.85),
    layers=st.integers(1, 4),
)
def test_any_block_comes_back_whole(tb_bits, order, rate, layers):
    bits = np.random.default_rng(tb_bits).integers(0, 2, tb_bits)
    coded_bits = (int((tb_bits + 24) / rate / (order * layers)) + 1) * order * layers
    codeword = phy.encode(bits, coded_bits, order, rate, layers)
    decoded = phy.decode(certain(codeword), tb_bits, order, rate, layers)
    assert decoded.ack
    assert np.array_equal(decoded.bits, bits)


def test_silence_is_not_taken_for_a_block_of_zeros():
    assert not phy.decode(np.zeros(2000), 1000, 2, 0.5).ack
    assert phy.decode(np.full(2000, np.inf), 1000, 2, 0.5).ack


def test_code_blocks_of_two_transport_blocks_fail_the_outer_crc():
    first, second = (
        phy.encode(np.random.default_rng(seed).integers(0, 2, 16_000), 32_000, 2, 0.5)
        for seed in (1, 2)
    )
    assert phy.decode(certain(first), 16_000, 2, 0.5).ack
    assert not phy.decode(certain([*first[:16_000], *second[16_000:]]), 16_000, 2, 0.5).ack


def test_the_scrambler_follows_the_recursion_of_the_specification():
    x1, x2 = [1] + [0] * 30, [(17 * 2**15 + 500) >> i & 1 for i in range(31)]
    for n in range(6600):
        x1.append(x1[n + 3] ^ x1[n])
        x2.append(x2[n + 3] ^ x2[n + 2] ^ x2[n + 1] ^ x2[n])
    expected = [x1[n + 1600] ^ x2[n + 1600] for n in range(5000)]
    assert scrambling.sequence(5000, rnti=17, scrambling_id=500).tolist() == expected


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"bits": np.zeros((2, 100))}, "one dimension"),
        ({"bits": np.full(100, 2)}, "0 and 1"),
        ({"bits": np.full(100, np.nan)}, "0 and 1"),
        ({"bits": ["1"] * 100}, "0 and 1"),
        ({"bits": []}, "tb_bits"),
        ({"coded_bits": 0}, "coded_bits"),
        ({"coded_bits": 10**12}, "coded_bits"),
        ({"coded_bits": 402}, "multiple"),
        ({"coded_bits": 40}, "too few"),
        ({"modulation_order": 16}, "modulation_order"),
        ({"code_rate": 1.5}, "code_rate"),
        ({"code_rate": np.nan}, "code_rate"),
        ({"code_rate": "half"}, "code_rate"),
        ({"layers": 0}, "layers"),
        ({"rv": 4}, "rv"),
    ],
)
def test_encode_names_what_is_wrong(bad, message):
    good = {"bits": np.zeros(100), "coded_bits": 400, "modulation_order": 4, "code_rate": 0.3}
    with pytest.raises(InputError, match=message):
        phy.encode(**good | bad)


@pytest.mark.parametrize(
    ("llr", "message"), [(np.full(400, np.nan), "NaN"), (np.ones((2, 400)), "a row for each")]
)
def test_decode_names_what_is_wrong(llr, message):
    with pytest.raises(InputError, match=message):
        phy.decode(llr, 100, 4, 0.3)
