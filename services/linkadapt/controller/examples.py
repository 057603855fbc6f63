"""Parameters with the example that "Try it out" fills in."""

from typing import Any

from fastapi import Body, Path

from linkadapt.api.limits import MAX_NAME_LENGTH


def body_like(example: dict[str, Any]) -> Any:
    return Body(openapi_examples={"example": {"value": example}})


def path_like(example: str, **schema: str) -> Any:
    return Path(
        openapi_examples={example: {"value": example}},
        json_schema_extra={"maxLength": MAX_NAME_LENGTH, **schema},
    )
