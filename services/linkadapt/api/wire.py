"""Request bodies to bytes, and bytes to checked requests."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from linkadapt.api.problem import Problem, from_errors
from linkadapt.api.steps import Decide, Feedback, Step

T = TypeVar("T")


def encode(body: Any) -> bytes:
    """JSON for a request, NumPy values included.

    NaN stays NaN and is refused. orjson would send null, which means "no report".
    """
    try:
        return to_json(body, inf_nan_mode="constants", fallback=lambda value: value.tolist())
    except (PydanticSerializationError, AttributeError) as error:
        raise Problem(422, f"body: it cannot be sent as JSON ({error})", "body") from error


def parser(model: type[T]) -> Callable[[bytes | str], T]:
    """A function that reads JSON as `model`, or raises the Problem that names the field."""
    validate = TypeAdapter(model).validator.validate_json

    def parse(body: bytes | str) -> T:
        try:
            return validate(body)
        except ValidationError as error:
            raise from_errors(error.errors(include_url=False, include_input=False)) from None

    return parse


parse_decide = parser(Decide)
parse_feedback = parser(Feedback)
parse_step = parser(Step)
