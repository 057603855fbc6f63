"""Choosing a back end, and the one-call way to send blocks through it."""

from functools import lru_cache
from importlib import import_module

import numpy as np
from numpy.typing import ArrayLike

from linkadapt.errors import InputError
from linkadapt.nr.tbs import check_whole
from linkadapt.phy.interface import Backend, Sent, check_real, check_transmissions

# Each is a module of this package, imported when first asked for.
BACKENDS = {"native": "NativeBackend", "sionna": "SionnaBackend", "curves": "CurvesBackend"}


@lru_cache(maxsize=16, typed=True)
def backend(
    name: str = "native", *, mcs_table: int = 1, tb_bits: int = 1024, max_transmissions: int = 1
) -> Backend:
    """A back end for one MCS table and block size. Threads may share it."""
    if name not in BACKENDS:
        raise InputError(f"the PHY back end must be one of {', '.join(BACKENDS)}, not {name!r}")
    kind = getattr(import_module(f"linkadapt.phy.{name}"), BACKENDS[name])
    return kind(mcs_table, tb_bits, max_transmissions)


_backend = backend  # `transmit` has an argument of that name


def transmit(
    mcs: ArrayLike,
    snr_db: ArrayLike,
    tb_bits: int = 1024,
    mcs_table: int = 1,
    seed: int = 0,
    *,
    max_transmissions: int = 1,
    backend: str = "native",
) -> Sent:
    """Send one block of random bits for each entry of `mcs` and `snr_db` (Es/N0).

    Either may be a single number, which then holds for all blocks. With HARQ, `snr_db` may also
    have a column for each transmission.
    """
    columns = check_transmissions(max_transmissions)
    mcs, snr_db = np.asarray(mcs), check_real("snr_db", snr_db)
    lengths = {len(array) for array in (mcs, snr_db) if array.ndim}
    if len(lengths) > 1 or mcs.ndim > 1 or snr_db.shape[1:] not in ((), (columns,)):
        raise InputError(
            f"mcs and snr_db need one entry a block, not shapes {mcs.shape} and {snr_db.shape}"
        )
    blocks = lengths.pop() if lengths else 1
    if snr_db.ndim == 1:
        snr_db = snr_db[:, None]
    keys = np.random.PCG64(check_whole("seed", seed, 0, 2**64 - 1)).random_raw(blocks)
    link = _backend(backend, mcs_table=mcs_table, tb_bits=tb_bits, max_transmissions=columns)
    return link.send(np.broadcast_to(mcs, blocks), np.broadcast_to(snr_db, (blocks, columns)), keys)
