"""The policy contract as a check that any policy can be put through.

from linkadapt.policies.check import check_policy
check_policy(MyPolicy, {"step_db": 0.2})  # raises ContractError, or returns what it checked
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from linkadapt import nr
from linkadapt.errors import UserError
from linkadapt.policies.base import Link, Policy
from linkadapt.policies.check_drill import Drill, expect
from linkadapt.policies.registry import failure

Build = Callable[[Link], Policy]


class ContractError(UserError):
    """A policy breaks a rule. The message names the policy, the rule and the evidence."""


def _builds(build: Build) -> None:
    """has a table, a UE record and a memo of fixed size"""
    changes: list[dict[str, Any]] = [
        {},
        {"mcs_min": 5, "mcs_max": 20},
        {"bler_target": 0.01},
        {"phase": "deployment"},
    ]
    layouts = []
    for change in changes:
        policy = build(replace(Link(), **change))
        arrays = [np.array(policy.table), np.array(policy.ue), np.zeros(1, policy.memo)]
        expect(not any(a.dtype.hasobject for a in arrays), "they hold Python objects, not numbers")
        layouts.append([(array.dtype, array.shape) for array in arrays])
        expect(layouts[-1] == layouts[0], f"they change with {', '.join(change)}")


def _legal(build: Build) -> None:
    """chooses an MCS within each row's limits, on every table and for any report"""
    links = [
        Link(table, nr.default_cqi_table(table), 0, len(nr.mcs_table(table).code_rate) - 1)
        for table in range(1, 5)
    ]
    links += [Link(mcs_min=3, mcs_max=27, cqi_levels=60, phase="deployment"), Link(phase="frozen")]
    for link in links:
        Drill(build, link).run()


def _repeatable(build: Build) -> None:
    """gives the same results for the same input"""
    _same(build, Drill(build, Link()), 'draw from row["uniform"], and read no clock or global')


def _stateless(build: Build) -> None:
    """keeps all that it learns in the table, the UE records and the memos"""
    cure = "a restart or a second replica loses what is kept on `self`"
    _same(build, Drill(build, Link(), rebuild=True), cure)


def _sequential(build: Build) -> None:
    """gives the same results in one batch as in single calls"""
    cure = 'loop over the rows in order, and use row["ue"] only to index `ues`'
    _same(build, Drill(build, Link(), singly=True), cure)


def _same(build: Build, other: Drill, cure: str) -> None:
    first, second = Drill(build, Link()).run(), other.run()
    for part, content in first.items():
        expect(content == second[part], f"the {part} differ; {cure}")


def _finite(build: Build) -> None:
    """keeps NaN and infinity out of its table, after long runs of ACKs or NACKs"""
    for outcome in (True, False):
        drill = Drill(build, Link(), outcome=outcome)
        before = _is_finite(drill.table)
        drill.run()
        expect(_is_finite(drill.table) or not before, f"not after {'ACKs' if outcome else 'NACKs'}")


def _is_finite(array: np.ndarray) -> bool:
    if array.dtype.names:
        return all(_is_finite(array[name]) for name in array.dtype.names)
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())


def _shows(build: Build) -> None:
    """changes nothing in `explain` or `view`, if it has them"""
    drill = Drill(build, Link(), explain=True)
    _same(build, drill, "`explain` must only read")
    if view := getattr(drill.policy, "view", None):
        before = drill.table.tobytes()
        shown = view(drill.table)
        expect(drill.table.tobytes() == before, "`view` changed the table")
        shape = (len(shown["states"]), Link().mcs_count)
        for name in ("q", "visits"):
            expect(np.shape(shown[name]) == shape, f"`view` must give `{name}` the shape {shape}")


RULES = (_builds, _legal, _repeatable, _stateless, _sequential, _finite, _shows)


def check_policy(policy: type[Policy], params: Mapping[str, Any] | None = None) -> list[str]:
    """The rules that the policy keeps, as sentences. The first that it breaks raises."""
    try:
        checked = policy.Params.model_validate_json(json.dumps(params or {}))
    except ValidationError as error:
        fault = error.errors()[0]
        raise ContractError(
            f"Policy {policy.kind!r}, parameter {'.'.join(map(str, fault['loc']))}: "
            f"{fault['msg']}. Give parameters with --param NAME=VALUE"
        ) from error
    for rule in RULES:
        try:
            rule(lambda link: policy(checked, link))
        except (Exception, SystemExit) as error:
            why = str(error) if isinstance(error, UserError) else f"it {failure(error)}"
            raise ContractError(
                f'Policy {policy.kind!r} breaks the rule "{rule.__doc__}": {why}'
            ) from error
    return [str(rule.__doc__) for rule in RULES]
