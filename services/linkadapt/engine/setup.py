"""An agent's settings, checked and completed, with the policy and row layouts that follow."""

import hashlib
import math
import struct
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from linkadapt import nr
from linkadapt.api import limits
from linkadapt.api.agents import AgentSettings, PolicyChoice
from linkadapt.api.problem import Problem, from_errors, invalid
from linkadapt.errors import InputError
from linkadapt.policies import base
from linkadapt.policies.registry import Registry, failure

# Any agent accepts these, so that one scheduler can feed every policy alike.
COMMON_CONTEXT = ("beam_age_ms",)
PAGE_BYTES = 512


class PolicyFault(Problem):
    """A policy raised, or chose what it may not. Its agent's state in memory is then spoiled."""

    def __init__(self, kind: str, what: str) -> None:
        super().__init__(500, f"Policy {kind!r} {what}. Nothing was changed.", policy=kind)


class Setup:
    """Everything about an agent that follows from its settings. It never changes."""

    def __init__(self, given: AgentSettings, registry: Registry) -> None:
        self.kind = given.policy.kind
        try:
            self.policy_class = registry.get(self.kind)
        except InputError as error:
            raise invalid("policy.kind", str(error)) from error
        self.params = self._params(given.policy)
        self.settings = _completed(given, self.params.model_dump(mode="json"))
        self.link = base.Link(**{f.name: getattr(self.settings, f.name) for f in fields(base.Link)})
        try:
            self.policy = self.policy_class(self.params, self.link)
            self.table = _clean_copy(self.policy.table)
            self.ue = _clean_copy(self.policy.ue)
            memo = np.dtype(self.policy.memo)
            self.context = tuple(getattr(self.policy, "context", ()))
        except Exception as error:
            raise PolicyFault(self.kind, f"cannot be built: it {failure(error)}") from error
        self._check_sizes(memo)
        self.layout = hashlib.sha256(
            repr(
                [(a.dtype.descr, a.shape) for a in (self.table, self.ue, np.zeros(1, memo))]
            ).encode()
        ).hexdigest()[:16]
        self.page_keys = [b"t%d" % page for page in range(-(-self.table.nbytes // PAGE_BYTES))]
        self.context_names = frozenset((*self.context, *COMMON_CONTEXT))
        self.cqi_snr_db: list[float] = self.link.cqi_snr_db.tolist()
        table = nr.mcs_table(self.link.mcs_table)
        self.mcs_rows = [
            (int(order), _four_places(rate), _four_places(order * rate))
            for order, rate in zip(table.modulation_order, table.code_rate, strict=True)
        ]
        self._lay_out_rows(memo)

    def _params(self, choice: PolicyChoice) -> Any:
        model = self.policy_class.Params
        given = choice.model_extra or {}
        for name in given.keys() - model.model_fields.keys():
            known = ", ".join(model.model_fields) or "no parameters"
            raise invalid(f"policy.{name[:64]}", f"unknown field; {self.kind} takes {known}")
        try:
            return model.model_validate_json(choice.model_dump_json(exclude={"kind"}))
        except ValidationError as error:
            raise from_errors(error.errors(), "policy") from None

    def _check_sizes(self, memo: np.dtype) -> None:
        if self.table.dtype.hasobject or self.ue.dtype.hasobject or memo.hasobject:
            raise PolicyFault(self.kind, "has Python objects in table, ue or memo; use numbers")
        record_bytes = self.ue.nbytes + limits.REMEMBERED_DECISIONS * memo.itemsize
        for what, size, limit in (
            ("table", self.table.nbytes, limits.MAX_TABLE_BYTES),
            ("UE record, with its memos,", record_bytes, limits.MAX_RECORD_BYTES),
        ):
            if size > limit:
                raise invalid("policy", f"its {what} takes {size} bytes; the limit is {limit}")

    def _lay_out_rows(self, memo: np.dtype) -> None:
        """Packers for base.DECIDE_FIELDS and base.LEARN_FIELDS, which share a tail."""
        self.decide_dtype = base.decide_dtype(memo, self.context)
        self.learn_dtype = base.learn_dtype(memo)
        head = f"<{8 * base.UNIFORMS}xQqddiiiBBx?hhidq"
        self.tail_start = offset(self.decide_dtype, "explored")
        self.tail_bytes = struct.calcsize(head) - self.tail_start + memo.itemsize
        self.count_in_tail = offset(self.decide_dtype, "count") - self.tail_start
        rest = self.decide_dtype.itemsize - struct.calcsize(head)
        self.pack_decide = struct.Struct(f"{head}{rest - 8 * len(self.context)}x").pack
        self.pack_context = struct.Struct(f"<{len(self.context)}d").pack
        self.no_context = self.pack_context(*[math.nan] * len(self.context))
        start = offset(self.learn_dtype, "explored")
        self.pack_learn = struct.Struct(f"<ddiiiii2x{self.learn_dtype.itemsize - start}s").pack

    def call(self, method: str, *arguments: Any) -> Any:
        """One of the policy's methods, with any exception turned into a fault that names it."""
        try:
            return getattr(self.policy, method)(*arguments)
        except (Exception, SystemExit) as error:
            raise PolicyFault(self.kind, f"failed in {method}(): it {failure(error)}") from error


def offset(dtype: np.dtype, name: str) -> int:
    assert dtype.fields
    return dtype.fields[name][1]


def over(buffer: bytearray, like: NDArray[Any], *lead: int) -> NDArray[Any]:
    """`buffer` seen as arrays like `like`, with the leading dimensions `lead`."""
    return np.ndarray((*lead, *like.shape), like.dtype, buffer)


def _clean_copy(values: NDArray[Any]) -> NDArray[Any]:
    """NumPy's own copy leaves stray memory in a record's padding, which we would then store."""
    values = np.asarray(values)
    copy = np.zeros(values.shape, values.dtype)
    if values.dtype.names:
        for name in values.dtype.names:
            copy[name] = _clean_copy(values[name])
    else:
        copy[...] = values
    return copy


def _completed(given: AgentSettings, params: dict[str, Any]) -> AgentSettings:
    top = len(nr.mcs_table(given.mcs_table)) - 1
    mcs_max = top if given.mcs_max is None else given.mcs_max
    if mcs_max > top:
        raise invalid("mcs_max", f"MCS table {given.mcs_table} ends at {top}; give at most that")
    if given.mcs_min > mcs_max:
        raise invalid("mcs_min", f"it must not exceed mcs_max, which is {mcs_max}")
    return given.model_copy(
        update={
            "policy": PolicyChoice(kind=given.policy.kind, **params),
            "cqi_table": given.cqi_table or nr.default_cqi_table(given.mcs_table),
            "mcs_max": mcs_max,
        }
    )


def _four_places(value: float) -> float:
    """Halves round up, as in the tables of TS 38.214."""
    return math.floor(value * 1e4 + 0.5) / 1e4
