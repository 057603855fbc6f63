"""The in-process controller chooses the MCS inside a link that is simulated with Sionna.

The UE's SNR report is 4 dB too high, and the controller has to learn that from the CRCs.
Needs the extra `sionna`. Run: python examples/sionna_link.py [SLOTS]
"""

import sys
from functools import cache

import numpy as np
import sionna.phy as sn

from linkadapt import nr
from linkadapt.local import LocalController

SLOTS = int(sys.argv[1]) if len(sys.argv) > 1 else 100
PRBS, SYMBOLS_PER_PRB, REPORT_ERROR_DB = 3, 132, 4.0
sn.config.seed = 1


@cache
def chain(modulation_order, code_rate):
    coded_bits = PRBS * SYMBOLS_PER_PRB * modulation_order
    tb_bits = nr.transport_block_size(
        prbs=PRBS,
        data_re_per_prb=SYMBOLS_PER_PRB,
        modulation_order=modulation_order,
        code_rate=code_rate,
    )
    encoder = sn.nr.TBEncoder(
        tb_bits, coded_bits, code_rate, modulation_order, channel_type="PDSCH"
    )
    mapper = sn.mapping.Mapper("qam", modulation_order)
    demapper = sn.mapping.Demapper("app", "qam", modulation_order)
    return encoder, mapper, demapper, sn.nr.TBDecoder(encoder, num_bp_iter=12)


def send(decision, snr_db):
    """One transport block over an AWGN channel. True if its CRC holds."""
    encoder, mapper, demapper, decoder = chain(decision["modulation_order"], decision["code_rate"])
    noise_power = np.float32(10 ** (-snr_db / 10))
    bits = sn.mapping.BinarySource()([1, encoder.k])
    received = sn.channel.AWGN()(mapper(encoder(bits)), noise_power)
    _, crc_holds = decoder(demapper(received, noise_power))
    return bool(np.all(crc_holds))


acks = []
with LocalController() as controller:
    controller.put_agent("cell", {"policy": {"kind": "tracking-q"}, "mcs_min": 3, "mcs_max": 27})
    for slot in range(SLOTS):
        snr_db = 10 + 2 * np.sin(slot / 30)
        decision = controller.decide(
            agent="cell", ue=1, snr_db=snr_db + REPORT_ERROR_DB, time_ms=0.5 * slot
        )
        acks.append(send(decision, snr_db))
        controller.feedback(decision["decision_id"], ack=acks[-1])
        print(
            f"slot {slot}: {snr_db:.1f} dB, MCS {decision['mcs']}, {'ACK' if acks[-1] else 'NACK'}"
        )

print(f"BLER in the second half: {1 - np.mean(acks[SLOTS // 2 :]):.2f}")
