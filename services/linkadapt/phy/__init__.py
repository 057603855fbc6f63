"""The NR shared channel on real bits, from CRC to QAM and back. See docs/phy.md."""

from linkadapt.phy.backends import BACKENDS, backend, transmit
from linkadapt.phy.coding import Decoded, decode, encode
from linkadapt.phy.interface import Backend, Sent

__all__ = ["BACKENDS", "Backend", "Decoded", "Sent", "backend", "decode", "encode", "transmit"]
