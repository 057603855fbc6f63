"""Finding a scenario by name or path, and expanding its cases."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from linkadapt.errors import InputError
from linkadapt.sim.loading import merged, overridden, read_toml, validated
from linkadapt.sim.scenario import Scenario

BUILTIN_DIR = Path(__file__).with_name("builtin")
RERUN_FILE = "rerun.toml"


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN_DIR.glob("*.toml"))


def load(source: str, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """A built-in name, a TOML file or a result folder, with dotted keys overridden."""
    if source in builtin_names():
        return from_data({"extends": source}, source, overrides)
    path = Path(source)
    if source == "tune" and not path.exists():
        raise InputError("Antenna tuning has a command of its own: linkadapt tune")
    path = path / RERUN_FILE if path.is_dir() else path
    if not path.exists():
        raise InputError(
            f"There is no file {path}, and the built-in scenarios are {', '.join(builtin_names())}"
        )
    data = read_toml(path)
    inherits_dir = "data_dir" not in data and "data_dir" in _extended(data)
    if not inherits_dir and isinstance(data_dir := data.get("data_dir", "."), str):
        data["data_dir"] = str((path.parent / data_dir).resolve())
    return from_data(data, source, overrides)


def from_data(
    data: Mapping[str, Any], source: str, overrides: Mapping[str, Any] | None = None
) -> Scenario:
    """Check a scenario and all its cases. `extends` names a built-in one to start from."""
    scenario = validated(Scenario, _extended(data), source)
    if overrides:
        scenario = with_overrides(scenario, overrides)
    cases(scenario)
    return scenario


def with_overrides(scenario: Scenario, overrides: Mapping[str, Any]) -> Scenario:
    """The scenario with dotted keys set, in every case too."""
    data = overridden(scenario.model_dump(mode="json"), overrides)
    for case in data["cases"] if isinstance(data["cases"], list) else []:
        for key in overrides:
            *tables, field = key.split(".")
            node = case.get("set") if isinstance(case, dict) else None
            for table in tables:
                node = node.get(table) if isinstance(node, dict) else None
            if isinstance(node, dict):
                node.pop(field, None)
    return validated(Scenario, data, "Override")


def only(scenario: Scenario, names: Sequence[str]) -> Scenario:
    """Keep the named cases, or agents, or both."""
    known = [case.name for case in scenario.cases] + [row.name for row in scenario.agents]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"'{unknown[0]}' is no case or agent. Choose from {', '.join(known)}")
    return scenario.model_copy(
        update={
            "cases": [case for case in scenario.cases if case.name in names] or scenario.cases,
            "agents": [row for row in scenario.agents if row.name in names] or scenario.agents,
        }
    )


def cases(scenario: Scenario) -> dict[str, Scenario]:
    """Each case as a scenario of its own. A scenario with none is its own only case."""
    if not scenario.cases:
        return {scenario.name: scenario}
    base = scenario.model_dump(mode="json")
    return {
        case.name: validated(Scenario, merged(base, case.set) | {"cases": []}, f"Case {case.name}")
        for case in scenario.cases
    }


def _extended(data: Mapping[str, Any]) -> dict[str, Any]:
    own = dict(data)
    parent = own.pop("extends", None)
    if parent is None:
        return own
    if parent not in builtin_names():
        raise InputError(f"extends: choose from {', '.join(builtin_names())}")
    return merged(_extended(read_toml(BUILTIN_DIR / f"{parent}.toml")), own)
