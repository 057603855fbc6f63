"""The bodies and replies of /decide, /feedback and /step.

They are TypedDicts because a batch is checked straight from JSON, with no object per row.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, GetPydanticSchema, with_config
from pydantic_core import core_schema
from typing_extensions import TypedDict

from linkadapt.api import limits

STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

# Stands for a real id in the documentation's examples. Feedback for it is `ignored`.
EXAMPLE_ID = "paste the decision_id from /decide here"

# A name stands in URLs, store keys and decision ids, so it has no slash, brace or colon.
NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.=,+@~-]*$"
AgentName = Annotated[str, Field(pattern=NAME_PATTERN, max_length=limits.MAX_NAME_LENGTH)]

_UE_ID = core_schema.union_schema(
    [
        core_schema.str_schema(min_length=1, max_length=limits.MAX_NAME_LENGTH, strict=True),
        core_schema.int_schema(ge=-(2**63), lt=2**64, strict=True),
    ],
    mode="left_to_right",
    custom_error_type="ue",
    custom_error_message=(
        f"Input should be a string of 1 to {limits.MAX_NAME_LENGTH} characters, or a 64-bit integer"
    ),
)
UeId = Annotated[str | int, GetPydanticSchema(lambda *_: _UE_ID)]

Cqi = Annotated[int, Field(ge=0, lt=limits.MAX_CQI_LEVELS)]
SnrDb = Annotated[float, Field(ge=-limits.MAX_SNR_DB, le=limits.MAX_SNR_DB)]
TimeMs = Annotated[float, Field(ge=-limits.MAX_TIME_MS, le=limits.MAX_TIME_MS)]
Mcs = Annotated[int, Field(ge=0, le=31)]
TbBits = Annotated[int, Field(ge=1, le=limits.MAX_TB_BITS)]
Blocks = Annotated[int, Field(ge=0, le=limits.MAX_BLOCKS)]
Round = Annotated[int, Field(ge=0, le=255)]
Context = Annotated[dict[Annotated[str, Field(max_length=64)], float], Field(max_length=32)]
Status = Literal["applied", "duplicate", "ignored", "unknown"]


@with_config(STRICT)
class Decide(TypedDict, total=False):
    """Which MCS should this UE's next transport block use?"""

    agent: Annotated[AgentName, Field(description='The learner to ask; "default" if left out.')]
    ue: Annotated[UeId, Field(description='A name, or an integer such as an RNTI. 17 is "17".')]
    cqi: Annotated[Cqi | None, Field(description="The latest report, as an index.")]
    snr_db: Annotated[SnrDb | None, Field(description="The latest report, in place of `cqi`.")]
    time_ms: Annotated[TimeMs | None, Field(description="Your clock at transmission.")]
    report_time_ms: Annotated[TimeMs | None, Field(description="When the report was measured.")]
    mcs_min: Annotated[Mcs | None, Field(description="The lowest MCS for this decision.")]
    mcs_max: Annotated[Mcs | None, Field(description="The highest MCS for this decision.")]
    tb_bits: Annotated[TbBits | None, Field(description="The block size.")]
    context: Annotated[Context | None, Field(description="Numbers that the policy declares.")]
    explain: Annotated[bool | None, Field(description="Add the reasons to the reply.")]


@with_config(STRICT)
class Feedback(TypedDict):
    """What became of a decision. Give `ack`, or `acks` and `nacks`, or `dtx: true`."""

    decision_id: Annotated[str, Field(max_length=1024, description="As /decide returned it.")]
    ack: NotRequired[Annotated[bool | None, Field(description="One block's HARQ answer.")]]
    acks: NotRequired[Annotated[Blocks | None, Field(description="Blocks that arrived.")]]
    nacks: NotRequired[Annotated[Blocks | None, Field(description="Blocks that failed.")]]
    dtx: NotRequired[Annotated[bool | None, Field(description="No HARQ answer came.")]]
    mcs: NotRequired[Annotated[Mcs | None, Field(description="The MCS really sent.")]]
    harq_round: NotRequired[
        Annotated[Round | None, Field(description="0 for a block's first transmission.")]
    ]
    next_cqi: NotRequired[Annotated[Cqi | None, Field(description="Q-learning's next state.")]]
    next_snr_db: NotRequired[Annotated[SnrDb | None, Field(description="The same, in dB.")]]


@with_config(STRICT)
class Step(TypedDict, total=False):
    """Feedback, then decisions, each in list order."""

    feedback: Annotated[list[Feedback], Field(max_length=limits.MAX_ROWS, fail_fast=True)] | None
    decide: Annotated[list[Decide], Field(max_length=limits.MAX_ROWS, fail_fast=True)] | None


class Decision(TypedDict):
    decision_id: str
    mcs: int
    modulation_order: int
    code_rate: float
    spectral_efficiency: float
    explored: bool
    explain: NotRequired[dict[str, Any]]


class FeedbackReply(TypedDict):
    status: Status


class StepReply(TypedDict):
    feedback: list[FeedbackReply]
    decisions: list[Decision]
