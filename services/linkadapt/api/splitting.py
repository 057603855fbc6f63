"""Carrying a step of any size in /step bodies that are within the limits."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from linkadapt.api.limits import MAX_BODY_BYTES, MAX_ROWS
from linkadapt.api.steps import StepReply
from linkadapt.api.wire import encode

Rows = Sequence[Mapping[str, Any]]


def step_in_parts(send: Callable[[bytes], StepReply], feedback: Rows, decide: Rows) -> StepReply:
    """A step over the limits goes in order as several, each checked on its own."""
    rows = len(feedback) + len(decide)
    if len(feedback) <= MAX_ROWS and len(decide) <= MAX_ROWS:
        body = encode({"feedback": feedback, "decide": decide})
        if len(body) <= MAX_BODY_BYTES or rows == 1:
            return send(body)
    cut = max(0, rows // 2 - len(feedback))
    head = step_in_parts(send, feedback[: rows // 2], decide[:cut])
    tail = step_in_parts(send, feedback[rows // 2 :], decide[cut:])
    head["feedback"] += tail["feedback"]
    head["decisions"] += tail["decisions"]
    return head
