"""The interface between the world and a kind of channel."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from linkadapt.sim.settings import Settings

PhaseName = Literal["learning", "deployment"]


@dataclass(frozen=True)
class Setup:
    """What a channel is told about the phase that it is built for."""

    phase: PhaseName
    ues: int
    slots: int
    slot_ms: float
    cqi_table: int
    seed: int  # the scenario's, for what both phases must share
    rng: np.random.Generator  # for this phase alone
    data_dir: Path  # relative file names start here


@dataclass(frozen=True)
class Chunk:
    """A stretch of channel. Every array is [slots, ues]."""

    sinr_db: NDArray[np.float64]  # always finite
    beam: NDArray[np.integer] | None = None
    beam_age_ms: NDArray[np.float64] | None = None
    cell: NDArray[np.integer] | None = None  # the serving cell; a change is a handover
    present: NDArray[np.bool_] | None = None  # False where a UE has no channel, and sends nothing


class Channel(Protocol):
    def advance(self, slots: int) -> Chunk:
        """The next slots. The world reads a little past `Setup.slots`, for retransmissions."""


class ChannelSettings(Settings):
    """The `[channel]` section. Each kind has a `kind` field, and joins `scenario.AnyChannel`."""

    @abstractmethod
    def build(self, setup: Setup) -> Channel: ...

    def notes(self, data_dir: Path) -> list[str]:
        """What the report should say about this channel, such as how a file was read."""
        return []
