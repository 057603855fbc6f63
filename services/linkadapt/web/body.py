"""Request bodies: read within limits, and checked to be plain JSON."""

import math
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from linkadapt.api.problem import Problem, from_errors, invalid

# All the bodies that one process holds at a time, so that many callers cannot exhaust memory.
MAX_HELD_BYTES = 256 << 20
# Bodies up to this size pass all the same, so that stalled uploads cannot stop decisions.
SMALL_BYTES = 64 << 10
MAX_DEPTH = 32
MAX_FIELDS = 1000
# Parsed, a value can take twenty times its bytes. The largest agent's export has about 3 million.
MAX_VALUES = 4_000_000


class Bodies:
    """Reads bodies. Whoever gets one takes its length off `held_bytes` when done with it."""

    held_bytes = 0

    async def read(self, receive: Receive, declared: bytes, limit: int) -> bytes:
        chunks: list[bytes] = []
        size, more, expected = 0, True, int(declared)
        try:
            while more and expected <= limit and size <= limit:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                chunks.append(chunk := message.get("body", b""))
                size += len(chunk)
                self.held_bytes += len(chunk)
                if self.held_bytes > MAX_HELD_BYTES and size > SMALL_BYTES:
                    raise Problem(429, "Too many large requests at once. Try again shortly.")
                more = message.get("more_body", False)
            if expected > limit or size > limit:
                raise too_large(limit)
        except BaseException:
            self.held_bytes -= size
            raise
        return b"".join(chunks)


def too_large(limit: int) -> Problem:
    return Problem(413, f"The body is over the limit of {limit:,} bytes. Send less at once.")


def check_json(body: bytes) -> None:
    """Refuse what FastAPI's parser lets through: NaN, infinities, lone surrogates, deep nesting."""
    if len(body) > MAX_VALUES and sum(map(body.count, b",[{")) > MAX_VALUES:
        raise Problem(413, f"The body holds over {MAX_VALUES:,} values. Send less at once.")
    try:
        _check(from_json(body), ())
    except ValueError as error:
        raise invalid("body", f"Invalid JSON: {error}") from None


def _check(value: Any, place: tuple[str | int, ...]) -> None:
    if len(place) > MAX_DEPTH:
        raise _refusal(place[:1], f"Nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict) and len(value) > MAX_FIELDS:
        raise _refusal(place, f"An object has at most {MAX_FIELDS} fields")
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, float) and not math.isfinite(item):
                raise _refusal((*place, key), "Input should be a finite number")
            if isinstance(item, dict | list):
                _check(item, (*place, key))


def _refusal(place: tuple[str | int, ...], message: str) -> Problem:
    return from_errors([{"type": "json_invalid", "loc": place, "msg": message}])
