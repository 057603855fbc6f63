"""The bodies and replies of the emulator's routes."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

State = Literal["queued", "running", "done", "failed", "cancelled"]
Kind = Literal["link", "tune"]


def _name_or_object(value: Any) -> Any:
    if not isinstance(value, str | dict):
        raise ValueError('give a built-in name such as "quick", or a scenario object')
    return value


class RunRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    scenario: Annotated[str | dict[str, Any], BeforeValidator(_name_or_object)] = Field(
        description="A name from GET /scenarios, or a scenario with the fields of a TOML file. "
        'With "extends", it starts from a built-in one.'
    )
    seed: int | None = Field(None, ge=0, lt=2**32, description="In place of the scenario's.")
    set: list[Annotated[str, Field(max_length=200)]] = Field(
        [], max_length=100, description='Overrides such as "deployment.ues=20", as for --set.'
    )


class ScenarioInfo(BaseModel):
    name: str
    description: str


class ScenarioList(BaseModel):
    scenarios: list[ScenarioInfo]


class Run(BaseModel):
    """What is known of a run. It is also the run's file, run.json."""

    format: Literal[1] = 1
    id: str
    kind: Kind
    name: str = Field(description="The scenario's name.")
    seed: int
    set: list[str] = Field([], description="The request's overrides.")
    created: datetime
    state: State = "queued"
    progress: float = Field(0.0, description="From 0 to 1.")
    stage: str = ""
    error: str | None = Field(None, description="Why the run failed.")

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class RunList(BaseModel):
    runs: list[Run] = Field(description="Newest first.")


class RunDetails(Run):
    results: list[dict[str, Any]] | None = Field(description="The rows of summary.csv, once done.")
    files: list[str] = Field(description="Names under /runs/{id}/files/, once done.")


class Sample(BaseModel):
    """One moment. The first five fields are of one UE; the others, of all since the last sample."""

    progress: float
    time_ms: float = Field(description="Since the start of the phase.")
    sinr_db: float
    beam: int = Field(description="-1 on a channel without beams.")
    mcs: int | None = None
    bler: float | None = None
    spectral_efficiency: float | None = None


class Live(BaseModel):
    rows: list[str] = Field(description="The agents that can be watched.")
    row: str | None
    samples: list[Sample]
    table: dict[str, Any] | None = Field(description="The row's table, as the controller gives it.")
