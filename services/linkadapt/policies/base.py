"""What a policy is, and the rows that the engine hands it.

A policy keeps no state of its own. All that it learns lives in three places, which the engine
stores: `table` (shared by the agent's UEs), one record per UE, and a memo per open decision.
It loops over the rows in order and draws no random numbers but those in the row, so one batch,
any split of it and single calls give identical results.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import BaseModel, ConfigDict

from linkadapt import nr
from linkadapt.jit import kernel

# row["report"]: what the UE's latest report was.
NO_REPORT, CQI_REPORT, SNR_REPORT = 0, 1, 2
# row["freshness"]: UNKNOWN is a report without report_time_ms, which may or may not be a repeat.
REPEAT, NEW, UNKNOWN = 0, 1, 2

UNIFORMS = 4

DECIDE_FIELDS: list[tuple[Any, ...]] = [
    ("uniform", "<f8", (UNIFORMS,)),  # independent draws from [0, 1)
    ("key", "<u8"),  # for more of them: draw(key, i), with i from UNIFORMS up
    ("step", "<i8"),  # the agent's decisions before this one
    ("snr_db", "<f8"),  # the report in dB; for a CQI, the lowest SNR that gives it
    ("report_time_ms", "<f8"),  # when the report was measured; NaN if not known
    ("ue", "<i4"),  # index into `ues`, good for this call only
    ("mcs_min", "<i4"),  # the agent's limits and the request's, together
    ("mcs_max", "<i4"),
    ("report", "u1"),  # with NO_REPORT, `cqi` and `snr_db` are the lowest there are
    ("freshness", "u1"),  # REPEAT too when the request had no report
    ("explored", "?"),  # OUTPUT, starts false
    ("clock", "?"),  # true: `time_ms` is the caller's; false: the UE's last time plus one tick
    ("mcs", "<i2"),  # OUTPUT, from mcs_min to mcs_max
    ("cqi", "<i2"),  # the report as an index, below link.cqi_count
    ("tb_bits", "<i4"),
    ("time_ms", "<f8"),
    ("count", "<i8"),  # the UE's decisions before this one
    # ("memo", policy.memo): OUTPUT, starts as zeros, and comes back with the feedback
    # ("context", "<f8", (len(policy.context),)): in the declared order; NaN if not sent
]

LEARN_FIELDS: list[tuple[Any, ...]] = [
    ("now_ms", "<f8"),  # the time of the UE's latest decision
    ("next_snr_db", "<f8"),  # the next state: from the feedback, or else the UE's latest report
    ("ue", "<i4"),
    ("acks", "<i4"),  # acks + nacks is at least 1
    ("nacks", "<i4"),
    ("next_cqi", "<i4"),
    ("mcs", "<i4"),  # the MCS really sent
    ("", "V2"),
    # From here on, the decision's own row as the policy left it.
    ("explored", "?"),
    ("clock", "?"),
    ("chosen_mcs", "<i2"),
    ("cqi", "<i2"),
    ("tb_bits", "<i4"),
    ("time_ms", "<f8"),
    ("count", "<i8"),
    # ("memo", policy.memo)
]


def decide_dtype(memo: DTypeLike, context: Sequence[str] = ()) -> np.dtype:
    """The rows of `decide` for a policy with this memo and context."""
    return _row_dtype([*DECIDE_FIELDS, ("memo", memo), ("context", "<f8", (len(context),))])


def learn_dtype(memo: DTypeLike) -> np.dtype:
    """The rows of `learn` for a policy with this memo."""
    return _row_dtype([*LEARN_FIELDS, ("memo", memo)])


def _row_dtype(fields: list[tuple[Any, ...]]) -> np.dtype:
    names, formats, offsets, end = [], [], [], 0
    for name, *form in fields:
        dtype = np.dtype(tuple(form)) if len(form) > 1 else np.dtype(form[0])
        if name == "context":
            end += -end % 8
        if name and dtype.itemsize:
            names.append(name)
            formats.append(dtype)
            offsets.append(end)
        end += dtype.itemsize
    layout: Any = {"names": names, "formats": formats, "offsets": offsets}
    return _shared(np.dtype(layout | {"itemsize": end + -end % 8}))


@cache
def _shared(dtype: np.dtype) -> np.dtype:
    """One object for equal dtypes. Numba compares other ones field by field, at every call."""
    return dtype


@kernel
def mix(key: int | np.uint64, index: int | np.uint64) -> np.uint64:
    """Output number `index` of the SplitMix64 generator that starts at `key`."""
    z = np.uint64(key) + (np.uint64(index) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def draw(key: int | np.uint64, index: int) -> float:
    """A decision's uniform draw number `index`, in [0, 1), from its `row["key"]`."""
    return float(mix(key, index) >> np.uint64(11)) / 2.0**53


@dataclass(frozen=True)
class Link:
    """An agent's settings. A PATCH builds the policy anew, and keeps its table and records."""

    mcs_table: int = 1
    cqi_table: int = 1
    mcs_min: int = 0
    mcs_max: int = 28
    bler_target: float = 0.1
    phase: str = "learning"  # or "deployment", or "frozen", in which `learn` is never called
    tb_bits: int = 1024  # for decisions that give none
    cqi_levels: int | None = None
    snr_min_db: float = -5.0
    snr_max_db: float = 40.0

    @cached_property
    def spectral_efficiency(self) -> NDArray[np.float64]:
        """By MCS index, over the whole MCS table."""
        return np.array(nr.mcs_table(self.mcs_table).spectral_efficiency, np.float64)

    @property
    def mcs_count(self) -> int:
        """The size of the whole MCS table. Size tables by this: the limits can change."""
        return len(self.spectral_efficiency)

    @cached_property
    def cqi_snr_db(self) -> NDArray[np.float64]:
        """By CQI, the SNR at which its interval starts (equation 7, with `cqi_levels`)."""
        if self.cqi_levels is None:
            return np.array(nr.cqi_snr_db(self.cqi_table), np.float64)
        span_db = self.snr_max_db - self.snr_min_db
        return self.snr_min_db + np.arange(self.cqi_levels) * span_db / (self.cqi_levels - 1)

    @property
    def cqi_count(self) -> int:
        return len(self.cqi_snr_db)


class PolicyParams(BaseModel):
    """A base for `Params` that refuses typos, NaN and values of the wrong type."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class Policy(Protocol):
    """Any class of this shape; it need not inherit from anything.

    `table` and `ue` may have any fixed-size dtype and any shape, and may be empty, but neither
    may depend on the limits, the target or the phase. `ues[row["ue"]]` is a row's record.

    Optional members:

    - `context: tuple[str, ...]`, the names that a decision's `context` may carry.
    - `explain(table, ues, row) -> dict`, called just after `decide` for a row that asked. It
      changes nothing. The usual keys are `estimate` (a dict) and `candidates` (a list of dicts,
      each with `mcs` and `value`).
    - `view(table) -> dict`, for `/table`: `states` (labels), and `q` and `visits` as arrays
      [state, MCS] over the whole MCS table. Other keys are passed on.
    - `mapping(table) -> list[dict]`, the rows of `/table.csv`, each with `cqi` and `mcs`. Without
      it, the rows are what a new UE would get with each CQI.
    """

    kind: ClassVar[str]  # its name in `policy.kind`
    Params: ClassVar[type[BaseModel]]
    table: NDArray[Any]  # initial shared values
    ue: NDArray[Any]  # initial record of one UE
    memo: np.dtype  # what it keeps with each open decision

    def __init__(self, params: Any, link: Link) -> None: ...

    def decide(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        """Set `mcs` in each row of DECIDE_FIELDS, and `explored` and `memo` if it wishes."""

    def learn(self, table: NDArray[Any], ues: NDArray[Any], rows: NDArray[Any]) -> None:
        """Update `table` and `ues` in place from each row of LEARN_FIELDS."""
