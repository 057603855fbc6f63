"""What a store promises: per agent, a map of bytes to bytes under one random version token."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import NamedTuple, Protocol

from linkadapt.errors import UserError

# Stamped on every agent. Raise it when the layout, or the meaning of any stored value, changes.
FORMAT = 1
# The version of an agent that does not exist.
ABSENT = b""
MAX_AGENTS = 10_000
# How long a writer whose turn has come may keep others waiting. Safety never rests on it.
LEASE_MS = 250


class StoreUnavailable(UserError):
    """The store is unreachable, full or unusable. Any change in flight may have been applied."""


class NewerFormat(StoreUnavailable):
    """A later release wrote this data, so it is neither read nor overwritten."""

    def __init__(self, what: str, found: int) -> None:
        super().__init__(
            f"{what} is stored in format {found}, and this release reads format {FORMAT}. "
            "Upgrade linkadapt, or use another store."
        )


class Refusal(Enum):
    """Why a change was not applied."""

    # The version has moved. This writer now holds the lease: read again, redo, commit.
    STALE = 1
    # Another writer holds the lease and this one is in line: pause a millisecond, send it again.
    BUSY = 2
    # Creating the agent would exceed the cap on agents.
    FULL = 3


class Snapshot(NamedTuple):
    """An agent at one instant. Keys without a value are left out."""

    version: bytes
    values: dict[bytes, bytes]


class Change(NamedTuple):
    """Applied whole, and only if the agent is still at `version`.

    With nothing to write it only checks the version, and keeps it. `clear` first drops all that
    the agent holds: alone it deletes the agent, and with `put` it replaces it. A key is in `put`
    or in `delete`, never both. Keys that start with "!" belong to the store.
    """

    agent: str
    version: bytes
    put: Mapping[bytes, bytes] = {}
    delete: Sequence[bytes] = ()
    clear: bool = False


class Store(Protocol):
    """Synchronous and safe across threads. Every failure is a `StoreUnavailable`."""

    # Where the data lives, with no password.
    description: str

    def read(self, wanted: Mapping[str, Sequence[bytes] | None]) -> dict[str, Snapshot]:
        """The named keys of each agent (None: all of them), in one round trip."""

    def scan(
        self, agent: str, prefix: bytes, cursor: bytes = b"", count: int = 1000
    ) -> tuple[bytes, dict[bytes, bytes]]:
        """The next cursor (empty at the end) and a page of the values whose keys have `prefix`.

        Pages are not one snapshot: a key present throughout comes at least once.
        """

    def agents(self) -> list[str]:
        """The names of all agents, sorted."""

    def commit(self, changes: Sequence[Change]) -> list[bytes | Refusal]:
        """Apply each change (one an agent) on its own: its agent's version now, or a refusal.

        An accepted change, even one that only checks, gives up this writer's lease.
        """

    def ping(self) -> None:
        """Raise unless the store can take a write now."""

    def close(self) -> None: ...
