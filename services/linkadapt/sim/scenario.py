"""A scenario: everything that fixes the results of a run."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from linkadapt import nr
from linkadapt.sim.beam_channel import BeamSettings
from linkadapt.sim.fading_channel import FadingSettings
from linkadapt.sim.impairments import Dips, Feedback, Receiver, Reports, Traffic
from linkadapt.sim.network import NetworkSettings
from linkadapt.sim.rows import GENIE, Baseline, Row
from linkadapt.sim.settings import Name, Settings
from linkadapt.sim.sionna_channel import SionnaSettings
from linkadapt.sim.trace import TraceSettings

AnyChannel = Annotated[
    BeamSettings | FadingSettings | TraceSettings | NetworkSettings | SionnaSettings,
    Field(discriminator="kind"),
]


class Link(Settings):
    """What is sent, and within which limits."""

    mcs_table: int = Field(1, ge=1, le=4)
    """MCS table of TS 38.214."""
    mcs_min: int = Field(0, ge=0, le=28)
    """Lowest MCS that agents may choose."""
    mcs_max: int | None = Field(None, ge=0, le=28)
    """Highest MCS that agents may choose. By default, the table's last."""
    bler_target: float = Field(0.1, gt=0, lt=1)
    """The agents' BLER target."""
    tb_bits: int = Field(1024, ge=24, le=nr.MAX_TB_BITS)
    """Information bits in a transport block."""
    subcarriers: int = Field(12, ge=1, le=12)
    """Subcarriers in a resource block. With `symbols`, it gives the result `resource_blocks`."""
    symbols: int = Field(14, ge=1, le=14)
    """OFDM symbols in a slot."""
    hold_blocks: int = Field(1, ge=1, le=100)
    """Blocks sent under one decision, one a slot."""
    max_transmissions: int = Field(1, ge=1, le=4)
    """Transmissions of a block with incremental redundancy. 1 turns HARQ off."""
    harq_round_trip_ms: float = Field(4.0, gt=0, le=100)
    """Time between the transmissions of one block."""

    @property
    def cqi_table(self) -> int:
        return nr.default_cqi_table(self.mcs_table)

    @property
    def mcs_range(self) -> range:
        last = len(nr.mcs_table(self.mcs_table).code_rate) - 1
        return range(self.mcs_min, (last if self.mcs_max is None else self.mcs_max) + 1)

    @model_validator(mode="after")
    def _within_table(self) -> Self:
        count = len(nr.mcs_table(self.mcs_table).code_rate)
        if not self.mcs_range or self.mcs_range.stop > count:
            raise ValueError(
                f"need mcs_min <= mcs_max <= {count - 1}, the last MCS of table {self.mcs_table}"
            )
        return self


class Learning(Settings):
    """The learning phase. Without it, agents meet the deployment's UEs cold, still learning."""

    frames: int = Field(0, ge=0, le=1_000_000_000)
    """Length of the phase. 0 leaves it out."""
    ues: int = Field(1, ge=1, le=10_000)
    """UEs served at once."""


class Deployment(Settings):
    """The phase that is scored. Agents keep their tables, and go on updating them."""

    frames: int = Field(125, ge=1, le=1_000_000_000)
    """Length of the phase."""
    ues: int = Field(200, ge=1, le=10_000)
    """UEs served at once. Each is new to the agent, and is one Monte Carlo run."""


class Case(Settings):
    """One variation of the scenario, run with agents of its own."""

    name: Name
    """The case's name in the results."""
    set: dict[str, Any] = Field({})
    """Fields that differ from the scenario's."""
    optional: bool = False
    """Leave the case out, and say so, if a file that it names is missing."""


def _default_rows() -> list[Row]:
    return [Row(name=kind, policy={"kind": kind}) for kind in ("tracking-q", "olla", "table")]


class Scenario(Settings):
    """A link-adaptation experiment."""

    name: Name = "custom"
    """Names the run and its result folder."""
    description: str = Field("", max_length=2000)
    """Shown at the top of the report."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Fixes the channel, the noise and the agents' random draws."""
    phy: Literal["native", "sionna", "curves"] = "native"
    """Decode real bits with our PHY or with Sionna's, or draw the ACK from measured curves."""
    transport: Literal["single", "batch", "stream"] = "stream"
    """How the controller is called. It does not change the results."""
    slot_ms: float = Field(0.5, ge=0.01, le=10_000)
    """Time from one block to the next."""
    slots_per_frame: int = Field(10, ge=1, le=1000)
    """Blocks in a frame: the subframes of the paper's Table I."""
    genie: bool = True
    """Add the row `genie`, a bound that knows the true SINR and the true receiver."""
    compare_with_paper: bool = False
    """Show the paper's Table III in the report."""
    save_blocks: bool = False
    """Write every block to `blocks.parquet`."""
    independent_cases: bool = False
    """Give each case random draws of its own. Otherwise cases differ only in what they set."""
    data_dir: str = Field(".", max_length=4096)
    """Where relative file names start, itself relative to the scenario file."""
    link: Link = Link()
    channel: AnyChannel = BeamSettings()
    reports: Reports = Reports()
    feedback: Feedback = Feedback()
    receiver: Receiver = Receiver()
    blockage: Dips = Dips(mean_ms=200, depth_db=(10, 20), ramp_ms=10)
    interference: Dips = Dips(mean_ms=10, depth_db=(3, 10))
    traffic: Traffic = Traffic()
    learning: Learning = Learning()
    deployment: Deployment = Deployment()
    baseline: Baseline | None = None
    agents: list[Row] = Field(default_factory=_default_rows, min_length=1, max_length=100)
    cases: list[Case] = Field([], max_length=50)

    @property
    def rows(self) -> list[Row]:
        """Every agent that takes part: those listed, then the baseline's candidates."""
        return [*self.agents, *(self.baseline.rows() if self.baseline else [])]

    @model_validator(mode="before")
    @classmethod
    def _beams_by_default(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("channel"), dict):
            return {**data, "channel": {"kind": "beams", **data["channel"]}}
        return data

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for section, names in (
            ("agents", [GENIE, *(row.name for row in self.rows)]),
            ("cases", [case.name for case in self.cases]),
        ):
            for name, count in Counter(names).items():
                if count > 1:
                    raise ValueError(f"{section}: the name '{name}' is taken; choose another")
        return self
