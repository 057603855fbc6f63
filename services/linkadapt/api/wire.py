"""Request bodies to bytes, and bytes to checked requests."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, from_json, to_json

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


def whole(value: Any) -> Any:
    """9.0 as 9, as JSON Schema reads it. Past 2**53 a float may be another integer, rounded."""
    exact = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if exact else value


def _all_whole(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _all_whole(each) for key, each in value.items()}
    return [_all_whole(each) for each in value] if isinstance(value, list) else whole(value)


def parser(model: type[T]) -> Callable[[bytes | str], T]:
    """A function that reads JSON as `model`, or raises the Problem that names the field."""
    validate = TypeAdapter(model).validator.validate_json

    def parse(body: bytes | str, again: bool = True) -> T:
        try:
            return validate(body)
        except ValidationError as error:
            errors = error.errors(include_url=False, include_input=False)
        # Only a body that was refused pays for this; in the schema it would slow every row.
        if again and errors[0]["type"] in ("int_type", "ue"):
            return parse(encode(_all_whole(from_json(body))), again=False)
        raise from_errors(errors)

    return parse


parse_decide = parser(Decide)
parse_feedback = parser(Feedback)
parse_step = parser(Step)
