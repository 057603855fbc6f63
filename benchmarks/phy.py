"""Our PHY against Sionna's with XLA: the whole chain, from random bits to the CRC's verdict.

Sionna runs its own TBEncoder and TBDecoder with their defaults, which are also those behind the
reference curves. Compiling is left out on both sides, and both may use every core.
"""

import os
import time
from functools import cache
from statistics import geometric_mean

import numpy as np

from benchmarks.machine import hardware
from linkadapt import nr, phy
from linkadapt.phy.layout import block_layout

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import sionna.phy as sionna
import tensorflow as tf

HEADLINE_MCS = (5, 12, 19, 25)
BATCHES = (8, 64, 256)  # Sionna is given the best of these
SECONDS = 1.0  # for each timing


def rate(send, blocks):
    """Blocks a second and the share that failed. `send(seed)` returns the ACKs."""
    send(0)
    acks, start = [], time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        acks.append(send(len(acks) + 1))
    elapsed_s = time.perf_counter() - start
    return blocks * len(acks) / elapsed_s, 1 - np.mean(acks)


def snr_db(mcs, tb_bits, offset_db):
    return nr.bler_curves(1, tb_bits).threshold_db(0.1)[mcs] + offset_db


def ours(mcs, tb_bits, offset_db=0.0):
    mcs = np.array(mcs)
    levels_db = snr_db(mcs, tb_bits, offset_db)
    return rate(lambda seed: phy.transmit(mcs, levels_db, tb_bits, seed=seed).ack, len(mcs))


@cache
def sionna_blocks(mcs, tb_bits):
    table = nr.mcs_table(1)
    order, code_rate = int(table.modulation_order[mcs]), float(table.code_rate[mcs])
    coded_bits = int(block_layout(tb_bits, order, code_rate)["coded_bits"][0])
    encoder = sionna.nr.TBEncoder(tb_bits, coded_bits, code_rate, order, channel_type="PDSCH")
    assert encoder.tb_size == tb_bits
    mapper = sionna.mapping.Mapper("qam", order)
    demapper = sionna.mapping.Demapper("app", "qam", order)
    return encoder, mapper, demapper, sionna.nr.TBDecoder(encoder)


@cache
def sionna_chain(mcs, tb_bits, batch):
    encoder, mapper, demapper, decoder = sionna_blocks(mcs, tb_bits)
    source, channel = sionna.mapping.BinarySource(), sionna.channel.AWGN()

    @tf.function(jit_compile=True)
    def chain(noise_power):
        received = channel(mapper(encoder(source([batch, tb_bits]))), noise_power)
        return decoder(demapper(received, noise_power))[1]

    return chain


@cache
def theirs(mcs, tb_bits, batch, offset_db=0.0):
    chain = sionna_chain(mcs, tb_bits, batch)
    noise_power = tf.constant(10 ** (-snr_db(mcs, tb_bits, offset_db) / 10), tf.float32)
    return (*rate(lambda seed: chain(noise_power).numpy(), batch), batch)


def best(mcs, tb_bits, batches):
    return max(theirs(mcs, tb_bits, batch) for batch in batches)


def row(case, our_result, their_result):
    (our_rate, our_bler), (their_rate, their_bler, batch) = our_result, their_result
    print(
        f"| {case} | {our_rate:,.0f} | {our_bler:.2f} | {their_rate:,.1f} | {their_bler:.2f} "
        f"| {batch} | {our_rate / their_rate:.0f}x |",
        flush=True,
    )
    return our_rate / their_rate


def main():
    print(f"PHY, on {hardware()}\n")
    print("| Case | Our blocks/s | BLER | Sionna's blocks/s | BLER | Sionna's batch | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    ratios = [
        row(f"1,032 bits, MCS {mcs}", ours([mcs] * 4000, 1032), best(mcs, 1032, BATCHES))
        for mcs in HEADLINE_MCS
    ]
    print(f"| **Geometric mean of these** | | | | | | **{geometric_mean(ratios):.0f}x** |")
    row("One block a call, MCS 12", ours([12], 1032), theirs(12, 1032, 1))

    # Sionna cannot mix MCSs in a batch, so it is credited with its best rate for each.
    rates, blers, _ = zip(*(best(mcs, 1032, BATCHES) for mcs in HEADLINE_MCS), strict=True)
    mixed = 1 / np.mean(np.reciprocal(rates)), np.mean(blers), "best"
    row("These four MCSs mixed, 12 blocks a call", ours(HEADLINE_MCS * 3, 1032), mixed)
    row("These four MCSs mixed, 4,000 a call", ours(HEADLINE_MCS * 1000, 1032), mixed)

    batch = best(5, 1032, BATCHES)[2]
    row("Every block fails, MCS 5", ours([5] * 4000, 1032, -3.0), theirs(5, 1032, batch, -3.0))
    # Sionna rounds a size up to one that TS 38.214 allows, which costs it 0.4% more bits.
    row("8,424 bits, MCS 19", ours([19] * 500, 8424), best(19, 8456, (4, 32)))
    # One batch size, of 12 code blocks: XLA takes over a minute to compile each.
    row("100,000 bits, MCS 19", ours([19] * 40, 100_000), best(19, 100_392, (1,)))


if __name__ == "__main__":
    main()
