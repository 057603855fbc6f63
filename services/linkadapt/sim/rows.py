"""The scenario's sections that say which agents take part."""

from itertools import product
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from linkadapt.sim.settings import Name, Probability, Settings

GENIE = "genie"
ReportKind = Literal["cqi", "snr", "first-cqi"]


class Row(Settings):
    """One agent in the controller, and one row of the results."""

    name: Name
    """The row's name in the results."""
    policy: dict[str, Any]
    """The policy's `kind` and parameters, as in `PUT /agents/{name}`."""
    report: ReportKind = "cqi"
    """What the agent is sent: every CQI, every measured SINR, or each UE's first CQI only."""
    cqi_levels: int | None = Field(None, ge=2, le=256)
    """Levels of the paper's uniform quantiser. Without it, the CQI is the 4-bit one of NR."""
    snr_min_db: float = -5.0
    """Lower end of the uniform quantiser."""
    snr_max_db: float = 40.0
    """Upper end of the uniform quantiser."""
    bler_target: float | None = Field(None, gt=0, lt=1)
    """This agent's own target, in place of the link's."""
    send_beam_age: bool = False
    """Send `beam_age_ms` as context, for a policy that declares it."""
    learning_phase: bool = True
    """Take part in the learning phase. A policy that shares nothing between UEs need not."""

    @field_validator("policy")
    @classmethod
    def _has_kind(cls, policy: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(policy.get("kind"), str):
            raise ValueError('name the policy, as in policy = { kind = "olla" }')
        return policy


class Baseline(Settings):
    """A grid of OLLAs. The best, picked in hindsight, is what the rows' gain is measured over."""

    nack_steps_db: list[Annotated[float, Field(gt=0)]] = Field(
        [0.03, 0.1, 0.3, 0.5, 1.0, 2.0], min_length=1, max_length=12
    )
    """NACK steps to try."""
    bler_targets: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        [0.03, 0.05, 0.1], min_length=1, max_length=6
    )
    """Targets to try."""
    reports: list[ReportKind] = Field(["cqi", "first-cqi"], min_length=1, max_length=3)
    """Kinds of report to try."""
    max_bler: Probability = 0.115
    """A candidate with a higher BLER is picked only if all are higher."""

    def rows(self) -> list[Row]:
        return [
            Row(
                name=f"olla-{step_db:g}db-{target:g}-{report}",
                policy={"kind": "olla", "nack_step_db": step_db},
                bler_target=target,
                report=report,
                learning_phase=False,
            )
            for step_db, target, report in product(
                self.nack_steps_db, self.bler_targets, self.reports
            )
        ]
