"""One UE of one agent, and its stored form.

A decision's id is `nonce:number:agent:ue`. The nonce is drawn whenever the UE comes into memory,
and that happens anew after a rollback, a deletion or a forget. So a number may be issued twice,
but an id never is. The UE keeps which nonce went with which numbers, and its open decisions;
a remembered number that is not open has had its feedback.
"""

import hashlib
import math
import os
import struct

from linkadapt.api.limits import REMEMBERED_DECISIONS
from linkadapt.policies.base import NO_REPORT

UE_PREFIX = b"u"
# seen_s, count, time_ms, snr_db, report_time_ms, cqi, report, and the number of runs. After it
# come the runs, the policy's record and the open decisions.
HEAD = struct.Struct("<dqdddHBB")
RUN = struct.Struct("<q8s")


class Ue:
    __slots__ = (
        "count",
        "cqi",
        "id_suffix",
        "key",
        "nonce",
        "open",
        "packed_runs",
        "report",
        "report_time_ms",
        "runs",
        "seed",
        "seen_s",
        "slot",
        "snr_db",
        "time_ms",
    )

    def __init__(self, agent: str, name: str, seed: int, slot: int, snr_db: float) -> None:
        self.key = ue_key(name)
        self.id_suffix = f":{agent}:{name}"
        digest = hashlib.blake2b(b"%d" % seed + self.key, digest_size=8).digest()
        self.seed = int.from_bytes(digest)
        self.slot = slot  # where its record is in the agent's array
        self.seen_s = 0.0
        self.count = 0
        self.time_ms = -1.0  # so that the first tick is 0
        self.report = NO_REPORT
        self.cqi = 0
        self.snr_db = snr_db
        self.report_time_ms = math.nan
        self.open: dict[int, bytes] = {}  # by number, the tail of the decision's row
        self.nonce = os.urandom(8).hex()
        self.start_run([])

    def start_run(self, earlier: list[tuple[int, str]]) -> None:
        """Issue ids under our nonce from `count` on. A run is a first number and its nonce."""
        runs = [run for run in earlier if run[0] < self.count]
        while len(runs) > 1 and runs[1][0] <= self.count - REMEMBERED_DECISIONS:
            del runs[0]
        self.runs = (*runs, (self.count, self.nonce))
        self.packed_runs = b"".join([RUN.pack(at, bytes.fromhex(nonce)) for at, nonce in self.runs])

    def remembers(self, nonce: str, number: int) -> bool:
        if self.count - REMEMBERED_DECISIONS <= number < self.count:
            for first, issued_under in reversed(self.runs):
                if first <= number:
                    return nonce == issued_under
        return False

    def pack(self, record: bytes | bytearray) -> bytes:
        head = HEAD.pack(
            self.seen_s,
            self.count,
            self.time_ms,
            self.snr_db,
            self.report_time_ms,
            self.cqi,
            self.report,
            len(self.runs),
        )
        return b"".join((head, self.packed_runs, record, *self.open.values()))

    def unpack(self, data: bytes, record_bytes: int, tail_bytes: int, count_at: int) -> bytes:
        """Take on a stored state, and return the policy's record."""
        (
            self.seen_s,
            self.count,
            self.time_ms,
            self.snr_db,
            self.report_time_ms,
            self.cqi,
            self.report,
            runs,
        ) = HEAD.unpack_from(data)
        record_at = HEAD.size + runs * RUN.size
        self.start_run([(at, n.hex()) for at, n in RUN.iter_unpack(data[HEAD.size : record_at])])
        for at in range(record_at + record_bytes, len(data), tail_bytes):
            number = int.from_bytes(data[at + count_at : at + count_at + 8], "little")
            self.open[number] = data[at : at + tail_bytes]
        return data[record_at : record_at + record_bytes]


def ue_key(name: str) -> bytes:
    return UE_PREFIX + name.encode()


def ue_name(key: bytes) -> str:
    return key.removeprefix(UE_PREFIX).decode()


def seen_s(data: bytes) -> float:
    """When a stored UE was last heard of, by the server's clock."""
    return HEAD.unpack_from(data)[0]
