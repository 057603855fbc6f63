"""Rows for the policies in a user's own files."""

from collections.abc import Sequence
from pathlib import Path

from linkadapt.sim.loading import validated
from linkadapt.sim.scenario import Scenario


def with_policies(scenario: Scenario, files: Sequence[Path]) -> Scenario:
    """Add a row, on default parameters, for each policy in the files that has none yet."""
    if not files:
        return scenario
    from linkadapt.policies.registry import Registry

    present = {*Registry().kinds, *(row.policy["kind"] for row in scenario.agents)}
    data = scenario.model_dump(mode="json")
    data["agents"] += [
        {"name": kind, "policy": {"kind": kind}}
        for kind in Registry(files).kinds
        if kind not in present
    ]
    return validated(Scenario, data, "--policy")
