"""The `sionna` back end: Sionna's CRC, LDPC, scrambler and QAM blocks on TensorFlow, with XLA.

Sionna's own TBEncoder has no redundancy versions, rounds the block size up and picks the base
graph by the resulting rate. So its parts are joined here by the layout that `native` uses.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkadapt.errors import InputError, import_extra
from linkadapt.phy import crc
from linkadapt.phy.interface import REDUNDANCY_VERSIONS, SNR_LIMIT_DB, Backend, Sent
from linkadapt.phy.layout import PUNCTURED_COLUMNS, block_layout
from linkadapt.phy.rate_matching import block_symbols

sionna: Any = import_extra("sionna.phy", "sionna")
tf: Any = import_extra("tensorflow", "sionna")

_CRC_NAMES = {crc.CRC16: "CRC16", crc.CRC24A: "CRC24A", crc.CRC24B: "CRC24B"}


class SionnaBackend(Backend):
    def __init__(self, mcs_table: int, tb_bits: int, max_transmissions: int) -> None:
        super().__init__(mcs_table, tb_bits, max_transmissions)
        self._chains: dict[int, Chain] = {}
        self._lock = threading.Lock()
        # XLA compiles for seconds for each MCS and batch size, so there is only one size.
        # A GPU needs many code blocks at once; a CPU gains little from them.
        batch_bits = 262_144 if tf.config.list_physical_devices("GPU") else 1024
        self._batch = max(1, batch_bits // self.tb_bits)

    def _send(self, mcs: NDArray, snr_db: NDArray, keys: NDArray) -> Sent:
        ack, bit_errors, transmissions = (np.empty(len(mcs), kind) for kind in (bool, int, int))
        for index, chain in [(index, self._chain(index)) for index in np.unique(mcs).tolist()]:
            blocks = np.flatnonzero(mcs == index)
            for start in range(0, len(blocks), self._batch):
                batch = np.resize(
                    blocks[start : start + self._batch], self._batch
                )  # pads by repeats
                ack[batch], bit_errors[batch], transmissions[batch] = chain.send(
                    snr_db[batch], keys[batch]
                )
        return Sent(ack, bit_errors, transmissions)

    def _chain(self, mcs: int) -> "Chain":
        with self._lock:
            if mcs not in self._chains:
                order, rate = int(self.table.modulation_order[mcs]), self.table.code_rate[mcs]
                layout = block_layout(self.tb_bits, order, rate)
                try:
                    self._chains[mcs] = Chain(layout, self.max_transmissions)
                except ValueError as error:
                    raise InputError(
                        f"Sionna cannot code MCS {mcs} at {self.tb_bits:,} bits: "
                        f"{' '.join(str(error).split())} Raise mcs_min, or use the native PHY"
                    ) from error
            return self._chains[mcs]


class _WholeBuffer(sionna.fec.ldpc.LDPC5GEncoder):
    """An encoder that gives all of the circular buffer, for retransmissions to choose from."""

    @property
    def n(self) -> int:
        return self.n_ldpc - PUNCTURED_COLUMNS * self.z - (self.k_ldpc - self.k)


class Chain:
    """One MCS at one block size."""

    def __init__(self, layouts: NDArray, max_transmissions: int) -> None:
        layout = self._layout = layouts.view(np.recarray)[0]
        harq = max_transmissions > 1
        order, fec = int(layout.modulation_order), sionna.fec
        symbols = [block_symbols(layout, block)[1] for block in range(layout.code_blocks)]
        graph = "bg1" if layout.info_columns == 22 else "bg2"
        encoder = _WholeBuffer if harq else fec.ldpc.LDPC5GEncoder
        self._encoder = encoder(int(layout.block_bits), int(max(symbols)) * order, bg=graph)
        unused = self._encoder.n_ldpc - self._encoder.k_ldpc + self._encoder.k - self._encoder.n
        prune = bool(unused > PUNCTURED_COLUMNS * self._encoder.z)  # Sionna fails to prune nothing
        self._decoder = fec.ldpc.LDPC5GDecoder(self._encoder, prune_pcm=prune)
        self._tb_crc = fec.crc.CRCEncoder(_CRC_NAMES[layout.tb_crc])
        self._tb_check = fec.crc.CRCDecoder(self._tb_crc)
        self._block_crc = fec.crc.CRCEncoder("CRC24B")
        self._scrambler = fec.scrambling.TB5GScrambler(n_rnti=1, n_id=1, channel_type="PDSCH")
        self._descrambler = fec.scrambling.Descrambler(self._scrambler, binary=False)
        self._mapper = sionna.mapping.Mapper("qam", order)
        self._demapper = sionna.mapping.Demapper("app", "qam", order)
        self.places = [self._places(symbols, rv) for rv in REDUNDANCY_VERSIONS[:max_transmissions]]
        self._transmit = tf.function(self._transmit_once, jit_compile=True)

    def send(self, snr_db: NDArray, keys: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """ACK, bit errors and transmissions of each block."""
        layout, count = self._layout, len(keys)
        generators = [np.random.default_rng(key) for key in keys.tolist()]
        bits = np.array([rng.integers(0, 2, layout.tb_bits) for rng in generators], np.float32)
        soft = np.zeros((count, layout.code_blocks * self._encoder.n), np.float32)
        power = (10 ** (-snr_db.clip(-SNR_LIMIT_DB, SNR_LIMIT_DB) / 10)).astype(np.float32)
        ack, bit_errors, transmissions = (np.zeros(count, kind) for kind in (bool, int, int))
        reals = 2 * layout.coded_bits // layout.modulation_order
        for t, places in enumerate(self.places):
            noise = np.array([rng.standard_normal(reals, np.float32) for rng in generators])
            noise = noise.view(np.complex64) * np.sqrt(power[:, t, None] / 2)
            soft, passed, errors = self._transmit(bits, soft, places, noise, power[:, t, None])
            waiting = ~ack
            ack[waiting], bit_errors[waiting] = passed.numpy()[waiting], errors.numpy()[waiting]
            transmissions[waiting] = t + 1
            if ack.all():
                break
        return ack, bit_errors, transmissions

    def encode(self, bits: Any, places: Any) -> Any:
        """The unscrambled codewords of a batch of payloads."""
        count, blocks = bits.shape[0], int(self._layout.code_blocks)
        checked = self._tb_crc(bits)
        padding = blocks * int(self._layout.share_bits) - checked.shape[1]
        shares = tf.reshape(tf.pad(checked, [[0, 0], [0, padding]]), [count * blocks, -1])
        coded = self._encoder(self._block_crc(shares) if blocks > 1 else shares)
        return tf.gather(tf.reshape(coded, [count, -1]), places, axis=1)

    def decode(self, llr: Any, places: Any, soft: Any) -> tuple[Any, Any, Any]:
        """Add ln(P(1) / P(0)) of each coded bit to `soft`. Gives that, the bits and the verdict."""
        layout, count = self._layout, soft.shape[0]
        soft += tf.transpose(tf.math.unsorted_segment_sum(tf.transpose(llr), places, soft.shape[1]))
        shares = self._decoder(tf.reshape(soft, [-1, self._encoder.n]))[:, : layout.share_bits]
        checked = tf.reshape(shares, [count, -1])[:, : layout.tb_bits + self._tb_crc.crc_length]
        bits, passed = self._tb_check(checked)
        return soft, bits, passed[:, 0]

    def _transmit_once(self, bits: Any, soft: Any, places: Any, noise: Any, power: Any) -> Any:
        received = self._mapper(self._scrambler(self.encode(bits, places))) + noise
        llr = self._descrambler(self._demapper(received, power))
        soft, decoded, passed = self.decode(llr, places, soft)
        return soft, passed, tf.math.count_nonzero(decoded != bits, axis=1)

    def _places(self, symbols: list[int], version: int) -> NDArray[np.int32]:
        """Where each bit sent lies in the code blocks' buffers, from which fillers are gone."""
        layout, size = self._layout, self._encoder.n
        start = layout.version_start[version]
        start -= np.clip(start, layout.block_bits, self._encoder.k_ldpc) - layout.block_bits
        start -= PUNCTURED_COLUMNS * layout.lifting
        order = layout.modulation_order
        blocks = [
            block * size + (start + np.arange(count * order).reshape(order, count).T.ravel()) % size
            for block, count in enumerate(symbols)
        ]
        return np.concatenate(blocks).astype(np.int32)
