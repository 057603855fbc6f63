"""From a request to checked settings. A request chooses no path, and no job past the limits."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from linkadapt.api.problem import invalid
from linkadapt.client import Client
from linkadapt.emulator.models import RunRequest
from linkadapt.errors import UserError
from linkadapt.sim import catalog
from linkadapt.sim.loading import overridden, parse_overrides, validated
from linkadapt.sim.scenario import Scenario
from linkadapt.study.runner import total_blocks
from linkadapt.study.tune_problem import Problem as TuneProblem
from linkadapt.study.tune_settings import TuneScenario

TUNE = "tune"
MAX_BLOCKS = 500_000_000
MAX_SAVED_BLOCKS = 20_000_000
MAX_BLOCKS_A_STEP = 200_000
MAX_AGENTS = 2000
MAX_SINR_VALUES = 20_000_000_000

Study = Scenario | TuneScenario


def builtin_names() -> list[str]:
    return [*catalog.builtin_names(), TUNE]


def describe(name: str) -> str:
    return str(TuneScenario.__doc__) if name == TUNE else catalog.load(name).description


def admit(request: RunRequest) -> Study:
    data = {"extends": request.scenario} if isinstance(request.scenario, str) else request.scenario
    parent = data.get("extends")
    if parent is not None and parent not in builtin_names():
        raise invalid("scenario", f"the built-in scenarios are {', '.join(builtin_names())}")
    overrides = parse_overrides(request.set)
    if request.seed is not None:
        overrides["seed"] = request.seed
    study = _build(data, overrides)
    # The files of a built-in scenario are our choice, so those may stay.
    if not _paths(study) <= _paths(_build({"extends": parent}, {})):
        raise invalid(
            "scenario",
            "a request may not name a file or set data_dir. "
            "Run such a scenario from the command line",
        )
    for size, limit, what in _sizes(study):
        if size > limit:
            raise invalid(
                "scenario",
                f"it has about {size:,} {what}, and the emulator takes {limit:,}. "
                "Make it smaller, or run it from the command line",
            )
    if isinstance(study, TuneScenario):
        TuneProblem(study)  # Refuses an empty region, or a cell that does not exist.
    return study


def check_policies(study: Study, controller: Client) -> None:
    """Refuse a policy that the controller lacks now, and not when the run's turn has come."""
    if not isinstance(study, Scenario):
        return
    try:
        kinds = controller.policies()
    except UserError:
        return  # It may be back by then. If not, the run fails and says why.
    for case in catalog.cases(study).values():
        for row in case.rows:
            if row.policy["kind"] not in kinds:
                raise invalid(
                    "scenario",
                    f"agent {row.name}: the controller has no policy {row.policy['kind'][:64]!r}; "
                    f"choose one of {', '.join(kinds)}",
                )


def from_source(source: str) -> Study:
    """A built-in name or a file, chosen by whoever starts the service."""
    return TuneScenario() if source == TUNE else catalog.load(source)


def _build(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> Study:
    if data.get("extends") != TUNE:
        return catalog.from_data(data, "scenario", overrides)
    own = {field: value for field, value in data.items() if field != "extends"}
    return validated(TuneScenario, overridden(own, overrides), "scenario")


def _paths(study: Study) -> set[tuple[str, Path | None]]:
    parts = [study, *catalog.cases(study).values()] if isinstance(study, Scenario) else [study]
    return {(part.data_dir, file) for part in parts for file in (None, *part.files())}


def _sizes(study: Study) -> Iterator[tuple[int, int, str]]:
    """Each size that has a limit, with the limit and what it counts."""
    if isinstance(study, TuneScenario):
        settings = math.prod(map(len, study.search.axes(study.network)))
        steps = study.training.epochs * study.training.max_steps
        values = study.runs * (settings + steps) * study.region.ues
        yield values, MAX_SINR_VALUES, "SINR values to compute"
        return
    cases = catalog.cases(study).values()
    blocks = total_blocks(study)
    yield (blocks, MAX_SAVED_BLOCKS if study.save_blocks else MAX_BLOCKS, "blocks")
    yield sum(len(case.rows) for case in cases), MAX_AGENTS, "agents"
    for case in cases:
        links = len(case.rows) * max(case.learning.ues, case.deployment.ues)
        yield links * case.link.hold_blocks, MAX_BLOCKS_A_STEP, "blocks at each decision point"
