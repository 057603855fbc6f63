"""An agent's state in memory, and the keys and values that store it."""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from linkadapt.api.agents import AgentSettings
from linkadapt.engine.setup import PAGE_BYTES, Setup, over
from linkadapt.engine.ue import Ue, ue_key
from linkadapt.jit import kernel

SETTINGS_KEY, COUNTERS_KEY = b"s", b"n"
_COUNTERS = struct.Struct("<qqqqqdd")
_PAGE_WORDS = PAGE_BYTES // 8


class Counters(NamedTuple):
    decisions: int = 0
    feedback: int = 0
    acks: int = 0
    nacks: int = 0
    ues: int = 0
    oldest_s: float = 0.0  # no UE was last seen before this
    ue_idle_s: float = 0.0  # a copy of the setting, so that a sweep reads one key

    @classmethod
    def unpack(cls, data: bytes) -> "Counters":
        return cls(*_COUNTERS.unpack(data))


@kernel
def _changed_pages(now: NDArray[np.uint64], saved: NDArray[np.uint64], out: NDArray[Any]) -> int:
    """List in `out` the pages that differ, and bring `saved` up to date."""
    found = 0
    for page in range(len(now)):
        difference = np.uint64(0)
        for word in range(_PAGE_WORDS):
            difference |= now[page, word] ^ saved[page, word]
        if difference:
            for word in range(_PAGE_WORDS):
                saved[page, word] = now[page, word]
            out[found] = page
            found += 1
    return found


class Agent:
    """`ues` may hold only some of the agent's UEs: load those that a request names first."""

    def __init__(self, name: str, setup: Setup) -> None:
        self.name = name
        self.setup = setup
        self.made_with: AgentSettings = setup.settings  # its settings before any PATCH
        self.version = b""  # the store's, for this state
        self.stored = False
        self.decisions = self.feedback = self.acks = self.nacks = self.ue_count = 0
        self.oldest_s = 0.0
        self.ues: dict[str, Ue] = {}

        # What the next call of `changes` reports.
        self.changed = False
        self.settings_changed = False
        self.dirty: set[Ue] = set()
        self._removed: set[bytes] = set()

        pages = len(setup.page_keys)
        self._table_bytes = bytearray(setup.table.tobytes().ljust(pages * PAGE_BYTES, b"\0"))
        self.table = over(self._table_bytes, setup.table)
        self._pages = np.ndarray((pages, _PAGE_WORDS), np.uint64, self._table_bytes)
        self._saved_pages = self._pages.copy()
        self._page_list = np.empty(pages, np.int64)

        self._record_bytes = bytearray()
        self.records = over(self._record_bytes, setup.ue, 0)
        self._free_slots: list[int] = []

    def restore(self, values: Mapping[bytes, bytes]) -> None:
        """Take on the stored counters and table."""
        self.stored = True
        stored = Counters.unpack(values[COUNTERS_KEY])
        self.decisions, self.feedback, self.acks, self.nacks = stored[:4]
        self.ue_count, self.oldest_s = stored.ues, stored.oldest_s
        self._table_bytes[:] = b"".join([values[key] for key in self.setup.page_keys])
        self._saved_pages[:] = self._pages

    def restore_ue(self, name: str, data: bytes) -> None:
        setup, ue = self.setup, self._admit(name)
        self.set_record(ue, ue.unpack(data, setup.ue.nbytes, setup.tail_bytes, setup.count_in_tail))

    def new_ue(self, name: str, now_s: float) -> Ue:
        """A UE with no past, in place of any of that name."""
        if name in self.ues:
            self.remove_ue(name)
        ue = self._admit(name)
        ue.seen_s = now_s
        self.set_record(ue, self.setup.ue.tobytes())
        self.oldest_s = min(self.oldest_s, now_s) if self.ue_count else now_s
        self.ue_count += 1
        self._removed.discard(ue.key)
        self.dirty.add(ue)
        self.changed = True
        return ue

    def remove_ue(self, name: str) -> None:
        ue = self.ues.pop(name)
        self._free_slots.append(ue.slot)
        self.ue_count -= 1
        self.dirty.discard(ue)
        self._removed.add(ue.key)
        self.changed = True

    def live_ue(self, name: str, now_s: float) -> Ue | None:
        ue = self.ues.get(name)
        return ue if ue and now_s - ue.seen_s <= self.setup.settings.ue_idle_s else None

    def record(self, ue: Ue) -> bytearray:
        size = self.setup.ue.nbytes
        return self._record_bytes[ue.slot * size : (ue.slot + 1) * size]

    def set_record(self, ue: Ue, record: bytes) -> None:
        size = self.setup.ue.nbytes
        self._record_bytes[ue.slot * size : (ue.slot + 1) * size] = record

    def missing_keys(self, names: list[str]) -> list[bytes]:
        """The keys to read before these UEs can be used."""
        if len(self.ues) == self.ue_count:
            return []
        return [ue_key(name) for name in set(names).difference(self.ues)]

    def counters(self) -> Counters:
        return Counters(*self._counter_values())

    def changes(self) -> tuple[dict[bytes, bytes], list[bytes]]:
        """What to write and what to delete since the last call. If that fails, drop the agent."""
        if not self.changed:
            return {}, []
        setup, records, size = self.setup, self._record_bytes, self.setup.ue.nbytes
        put = {COUNTERS_KEY: _COUNTERS.pack(*self._counter_values())}
        for ue in self.dirty:
            at = ue.slot * size
            put[ue.key] = ue.pack(records[at : at + size])
        if setup.page_keys:
            found = _changed_pages(self._pages, self._saved_pages, self._page_list)
            pages = self._page_list[:found].tolist() if self.stored else range(len(self._pages))
            for page in pages:
                at = page * PAGE_BYTES
                put[setup.page_keys[page]] = bytes(self._table_bytes[at : at + PAGE_BYTES])
        if self.settings_changed or not self.stored:
            put[SETTINGS_KEY] = orjson.dumps(
                {
                    "settings": setup.settings.model_dump(mode="json"),
                    "made_with": self.made_with.model_dump(mode="json"),
                    "layout": setup.layout,
                }
            )
        delete = list(self._removed)
        self.changed = self.settings_changed = False
        self.stored = True
        self.dirty.clear()
        self._removed.clear()
        return put, delete

    def _counter_values(self) -> tuple[int, int, int, int, int, float, float]:
        return (
            self.decisions,
            self.feedback,
            self.acks,
            self.nacks,
            self.ue_count,
            self.oldest_s,
            self.setup.settings.ue_idle_s,
        )

    def _admit(self, name: str) -> Ue:
        if not self._free_slots:
            old = len(self.records)
            slots = max(4, 2 * old)
            self._record_bytes = self._record_bytes + bytes((slots - old) * self.setup.ue.nbytes)
            self.records = over(self._record_bytes, self.setup.ue, slots)
            self._free_slots = list(range(slots - 1, old - 1, -1))
        slot, seed = self._free_slots.pop(), self.setup.settings.seed
        ue = self.ues[name] = Ue(self.name, name, seed, slot, self.setup.cqi_snr_db[0])
        return ue
