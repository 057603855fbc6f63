"""The bodies and replies of the /agents routes."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from linkadapt.api import limits
from linkadapt.api.steps import STRICT, AgentName, Mcs, SnrDb, TbBits, TimeMs, UeId
from linkadapt.api.wire import whole

EXPORT_FORMAT = 1

Phase = Literal["learning", "deployment", "frozen"]
TableNumber = Annotated[int, Field(ge=1, le=4)]
BlerTarget = Annotated[float, Field(gt=0, lt=1)]
IdleSeconds = Annotated[float, Field(gt=0, le=1e9)]
Count = Annotated[int, Field(ge=0, lt=2**62)]


class PolicyChoice(BaseModel):
    """A policy's `kind`, beside that policy's own parameters."""

    model_config = ConfigDict(extra="allow", strict=True)

    kind: str = Field(max_length=limits.MAX_NAME_LENGTH, description="One of GET /policies.")


class AgentSettings(BaseModel):
    """Only `policy.kind` is required."""

    model_config = STRICT

    policy: PolicyChoice
    mcs_table: TableNumber = Field(1, description="TS 38.214 table 5.1.3.1-n.")
    cqi_table: TableNumber | None = Field(None, description="By default, that of `mcs_table`.")
    mcs_min: Mcs = 0
    mcs_max: Mcs | None = Field(None, description="By default, the table's highest.")
    bler_target: BlerTarget = 0.1
    phase: Phase = "learning"
    seed: int = Field(0, ge=-(2**63), lt=2**64)
    tb_bits: TbBits = Field(1024, description="The block size of decisions that give none.")
    cqi_levels: int | None = Field(
        None,
        ge=2,
        le=limits.MAX_CQI_LEVELS,
        description="Use a uniform quantiser with this many levels, in place of `cqi_table`.",
    )
    snr_min_db: SnrDb = -5.0
    snr_max_db: SnrDb = 40.0
    ue_idle_s: IdleSeconds = Field(3600.0, description="A UE is forgotten after this long idle.")

    _whole = field_validator(
        "mcs_table",
        "cqi_table",
        "mcs_min",
        "mcs_max",
        "seed",
        "tb_bits",
        "cqi_levels",
        mode="before",
    )(whole)

    @model_validator(mode="after")
    def _snr_range_is_not_empty(self) -> Self:
        if self.snr_min_db >= self.snr_max_db:
            raise ValueError("snr_min_db must be below snr_max_db")
        return self


class AgentPatch(BaseModel):
    """The settings that can change while the table and the UEs stay."""

    model_config = STRICT

    phase: Phase | None = None
    mcs_min: Mcs | None = None
    mcs_max: Mcs | None = None
    bler_target: BlerTarget | None = None
    tb_bits: TbBits | None = None
    ue_idle_s: IdleSeconds | None = None

    _whole = field_validator("mcs_min", "mcs_max", "tb_bits", mode="before")(whole)


class Stats(BaseModel):
    """`feedback` counts what was applied; `acks` and `nacks` count the blocks in it."""

    model_config = STRICT

    decisions: Count = 0
    feedback: Count = 0
    acks: Count = 0
    nacks: Count = 0


class AgentInfo(AgentSettings):
    name: str
    ues: int = Field(description="How many UEs the store holds.")
    stats: Stats


class AgentList(BaseModel):
    agents: list[AgentInfo]


class TableView(BaseModel):
    """`q` and `visits` are [state][MCS]. A policy that shares nothing has no states."""

    model_config = ConfigDict(extra="allow")

    states: list[int | float | str]
    mcs: list[int]
    q: list[list[float | None]]
    visits: list[list[int | float]]


class UeView(BaseModel):
    ue: str
    decisions: int
    open_decisions: int
    idle_s: float
    time_ms: float | None
    report: dict[str, Any] | None
    state: Any = Field(description="The policy's record of this UE.")


class Clone(BaseModel):
    model_config = STRICT

    name: AgentName = Field(description="The new agent's name.")


class ExportedUe(BaseModel):
    model_config = STRICT

    ue: UeId
    decisions: Count
    time_ms: TimeMs
    report: Literal["none", "cqi", "snr_db"]
    cqi: int = Field(ge=0, lt=limits.MAX_CQI_LEVELS)
    snr_db: SnrDb
    report_time_ms: TimeMs | None
    record: str = Field(description="The policy's record, in base64.")


class AgentExport(BaseModel):
    """All that an agent has learned. Open decisions stay with the agent that made them."""

    model_config = STRICT

    format_version: int = Field(ge=1, json_schema_extra={"maximum": EXPORT_FORMAT})
    settings: AgentSettings
    stats: Stats = Stats()
    table: Any = Field(
        None, description="Nested lists of numbers, by field if it has fields; null for a new one."
    )
    layout: str | None = Field(None, description="A digest of the shapes of table and records.")
    ues: list[ExportedUe] = Field([], max_length=limits.MAX_UES, fail_fast=True)

    @field_validator("format_version")
    @classmethod
    def _is_not_newer(cls, version: int) -> int:
        if version > EXPORT_FORMAT:
            raise ValueError(f"this release reads version {EXPORT_FORMAT}; upgrade linkadapt")
        return version
