"""Every failure as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from linkadapt.errors import InputError
from linkadapt.store.base import StoreUnavailable

MEDIA_TYPE = "application/problem+json"


def document(error: Exception) -> dict[str, Any]:
    """The problem document for an error. An unforeseen error gives nothing away."""
    if hasattr(error, "document"):
        return dict(error.document())
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"][1:])) or "body"
        return _plain(422, f"{field}: {first['msg']}.") | {"field": field}
    if isinstance(error, HTTPException):
        return _plain(error.status_code, error.detail)
    if isinstance(error, StoreUnavailable):
        return _plain(503, str(error))
    if isinstance(error, InputError):
        return _plain(422, str(error))
    return _plain(500, "The service met a fault of its own; its log has the details.")


def problem_response(error: Exception, headers: Mapping[str, str] | None = None) -> Response:
    problem = document(error)
    headers = {**(getattr(error, "headers", None) or {}), **(headers or {})}
    if problem["status"] in (429, 503):
        headers.setdefault("Retry-After", "1")
    return Response(orjson.dumps(problem), problem["status"], headers, MEDIA_TYPE)


def _plain(status: int, detail: str) -> dict[str, Any]:
    title = HTTPStatus(status).phrase
    return {"type": "about:blank", "title": title, "status": status, "detail": detail}
