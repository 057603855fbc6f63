"""The scenario's sections for what makes a real link harder than an ideal one."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from linkadapt.sim.settings import Probability, Settings, SizeSpan

_Periods = Annotated[
    list[Annotated[float, Field(ge=0, le=1e6)]],
    Field(min_length=1, max_length=64),
    BeforeValidator(lambda value: [value] if isinstance(value, int | float) else value),
]


class Reports(Settings):
    """The UE's channel reports. By default they are exact, and fresh for every block."""

    period_ms: _Periods = Field([0.0])
    """Time between reports. With several values, the UEs take them in turn. 0 is every slot."""
    delay_ms: float = Field(0.0, ge=0, le=1000)
    """Time from a measurement to its arrival at the base station."""
    bias_db: float = Field(0.0, ge=0, le=30)
    """Each UE's reports are off by a constant, drawn between minus and plus this."""
    noise_db: float = Field(0.0, ge=0, le=30)
    """Standard deviation of each measurement's error."""


class Feedback(Settings):
    """The HARQ answers. By default each arrives before the next decision."""

    delay_ms: SizeSpan = (0.0, 0.0)
    """Each answer draws its delay from this range, so answers can overtake each other."""
    lost: Probability = 0.0
    """Share of answers that never reach the controller."""
    dtx: Probability = 0.0
    """Share of grants that the UE misses. Their blocks count in no measure."""


class Receiver(Settings):
    """How the UE falls short of its BLER curves. Its reports show none of this."""

    loss_db: float = Field(0.0, ge=-30, le=30)
    """Extra SINR that every MCS needs."""
    loss_per_bit_db: float = Field(0.0, ge=0, le=10)
    """Further SINR needed for each bit/s/Hz of the MCS, as from phase noise."""
    broken_mcs: list[Annotated[int, Field(ge=0, le=28)]] = Field([], max_length=29)
    """These MCS always fail."""


class Dips(Settings):
    """Random spells of lower SINR, independent for each UE."""

    share: Probability = 0.0
    """Share of the time spent in a spell."""
    mean_ms: float = Field(100.0, gt=0, le=1e7)
    """Mean length of a spell."""
    depth_db: SizeSpan = (10.0, 10.0)
    """Each spell draws its loss from this range."""
    ramp_ms: float = Field(0.0, ge=0, le=1e4)
    """Time constant with which the loss comes and goes."""


class Traffic(Settings):
    """When a UE has data to receive."""

    share: float = Field(1.0, gt=0, le=1)
    """Share of the time with data."""
    mean_ms: float = Field(100.0, gt=0, le=1e7)
    """Mean length of a burst of data."""
