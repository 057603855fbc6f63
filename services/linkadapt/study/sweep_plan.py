"""A sweep's settings, and the points of its grid."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from linkadapt.errors import InputError
from linkadapt.sim import catalog
from linkadapt.sim.loading import parse_value, read_toml, validated
from linkadapt.sim.scenario import Scenario
from linkadapt.sim.settings import Settings

MAX_POINTS = 20_000
RESULT_CODE = ("nr", "phy", "channel", "sim", "policies", "engine", "study")


class Sweep(Settings):
    """A scenario, run for every combination of some fields' values and for every seed."""

    name: str = "sweep"
    """Names the sweep in its record."""
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(min_length=1)
    """Each point of the grid is run with all of these."""
    policy_files: list[Path] = Field([])
    """Python files with policies of your own."""
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({})
    """The values of each field, by its dotted key."""
    scenario: Scenario


@dataclass(frozen=True)
class Point:
    """One run, with all that a worker needs."""

    labels: dict[str, Any]  # the varied fields and the seed
    scenario: Scenario
    policy_files: list[Path]
    digests: dict[Path, str]  # of each file that the result depends on
    code: str  # the digest of linkadapt itself

    @property
    def key(self) -> str:
        """Changes with anything that can change the result, so work is never mixed up."""
        scenario = self.scenario.model_dump(mode="json", exclude={"data_dir", "transport"})
        content = json.dumps([self.code, scenario, list(self.digests.values())], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:24]

    def __str__(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.labels.items())


def recorded_sweep(source: Path) -> Sweep | None:
    """The sweep in a result folder or its rerun.toml. None for anything else."""
    path = source / catalog.RERUN_FILE if source.is_dir() else source
    if str(source) in catalog.builtin_names() or not path.is_file():
        return None
    data = read_toml(path)
    return validated(Sweep, data, str(path)) if "scenario" in data else None


def parse_grid(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """`--vary` arguments as {dotted key: values}."""
    grid: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise InputError(f"Write '{assignment}' as key=a,b,c, such as reports.period_ms=5,20")
        if key in grid:
            raise InputError(f"{key} is varied twice. Give all its values at once, with commas")
        values = parse_value(f"[{text}]")
        grid[key] = values if isinstance(values, list) else list(map(parse_value, text.split(",")))
    return grid


def digest(path: Path) -> str:
    """Empty for a missing file, which the run itself reports."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest() -> str:
    """Of the code that results come from. A checkout changes while its version stays the same."""
    package = Path(__file__).parents[1]
    files = [package / "tabular.py"]
    for folder in RESULT_CODE:
        files += sorted(f for f in (package / folder).iterdir() if f.suffix in (".py", ".csv"))
    return hashlib.sha256("".join(map(digest, files)).encode()).hexdigest()


def points(sweep: Sweep) -> list[Point]:
    """Every run, checked. The seed changes fastest."""
    for key, values in {**sweep.vary, "seeds": sweep.seeds}.items():
        if key == "seed":
            raise InputError("To vary the seed, give --seeds N")
        if len(set(map(_label, values))) < len(values):
            raise InputError(f"{key} has the same value twice, which would count as two runs")
    if (count := prod(map(len, sweep.vary.values())) * len(sweep.seeds)) > MAX_POINTS:
        raise InputError(f"The sweep has {count:,} runs, and the limit is {MAX_POINTS:,}")
    known: dict[Path, str] = {}
    result = []
    for combination in product(*sweep.vary.values()):
        overrides: Mapping[str, Any] = dict(zip(sweep.vary, combination, strict=True))
        scenario = catalog.with_overrides(sweep.scenario, overrides)
        cases = catalog.cases(scenario).values()
        if any(case.seed != scenario.seed for case in cases):
            raise InputError("A case sets its own seed, so a sweep's seeds would repeat one run")
        data = [Path(case.data_dir) / file for case in cases for file in case.files()]
        files = [*sweep.policy_files, *data]
        known |= {path: digest(path) for path in files if path not in known}
        labels = {key: _label(value) for key, value in overrides.items()}
        result += [
            Point(
                labels | {"seed": seed},
                scenario.model_copy(update={"seed": seed}),
                sweep.policy_files,
                {path: known[path] for path in files},
                code_digest(),
            )
            for seed in sweep.seeds
        ]
    return result


def _label(value: Any) -> Any:
    """A value as one cell of a table."""
    return json.dumps(value, default=str) if isinstance(value, list | dict | bool) else value
