"""What every back end takes and gives."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkadapt import nr
from linkadapt.errors import InputError
from linkadapt.nr.tbs import check_whole

REDUNDANCY_VERSIONS = (0, 2, 3, 1)  # in the order sent, TS 38.214 table 5.1.2.1-2
SNR_LIMIT_DB = 100.0  # beyond this nothing changes, and float32 would overflow


class Sent(NamedTuple):
    """What became of each block after its last transmission."""

    ack: NDArray[np.bool_]
    bit_errors: NDArray[np.int64] | None  # wrong payload bits; None where no bits were sent
    transmissions: NDArray[np.int64]


class Backend(ABC):
    """Sends transport blocks of one size over white noise."""

    def __init__(self, mcs_table: int, tb_bits: int, max_transmissions: int) -> None:
        self.table = nr.mcs_table(mcs_table)
        self.tb_bits = nr.check_tb_bits(tb_bits)
        self.max_transmissions = check_transmissions(max_transmissions)

    def send(self, mcs: ArrayLike, snr_db: ArrayLike, keys: ArrayLike) -> Sent:
        """Run each block's whole HARQ process.

        `snr_db[block, t]` is the Es/N0 that transmission t would meet. A block's payload and
        noise depend only on its key.
        """
        mcs, keys = self.table.indices(mcs), np.asarray(keys)
        snr_db = check_real("snr_db", snr_db)
        if mcs.ndim != 1 or keys.shape != mcs.shape:
            raise InputError(
                f"mcs and keys need one entry a block, not shapes {mcs.shape} and {keys.shape}"
            )
        if snr_db.shape != (len(mcs), self.max_transmissions):
            raise InputError(
                f"snr_db needs a row a block and a column a transmission, "
                f"{(len(mcs), self.max_transmissions)}, not shape {snr_db.shape}"
            )
        if keys.size and keys.dtype.kind not in "iu":
            raise InputError(f"keys must hold integers, not {keys.dtype}")
        # Fresh arrays are contiguous and writable, so each kernel needs only one signature.
        return self._send(mcs.copy(), snr_db.copy(), keys.astype(np.uint64))

    @abstractmethod
    def _send(self, mcs: NDArray, snr_db: NDArray, keys: NDArray) -> Sent: ...


def check_transmissions(max_transmissions: int) -> int:
    return check_whole("max_transmissions", max_transmissions, 1, len(REDUNDANCY_VERSIONS))


def check_real(name: str, values: ArrayLike) -> NDArray[np.float64]:
    """`values` as floats. Infinities pass: they mean no noise, or no signal."""
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if np.count_nonzero(np.isnan(array)):
        raise InputError(f"{name} holds NaN")
    return array.astype(np.float64, copy=False)
