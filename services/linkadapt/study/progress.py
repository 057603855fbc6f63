"""How a study tells its caller where it is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Progress:
    fraction: float  # of the whole study
    stage: str  # for people, such as "walking: deployment"
    # A link run's latest moment, ready for JSON: time_ms, and for the first UE sinr_db and beam;
    # `rows` maps each name to its mcs, and its bler and spectral_efficiency since the last call.
    live: dict[str, Any] | None = None
    # The controller's agent behind each row that is running now.
    agents: dict[str, str] = field(default_factory=dict)


# Called a few times a second. To stop the study, it raises an exception of its own.
Observer = Callable[[Progress], None]


def ignore(progress: Progress) -> None:
    """The observer of a study that nobody watches."""
