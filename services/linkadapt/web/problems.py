"""Every failure as an RFC 9457 problem document."""

from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from linkadapt.api.problem import MEDIA_TYPE, Problem, from_errors
from linkadapt.errors import UserError
from linkadapt.store.base import StoreUnavailable

SCHEMA = {
    "type": "object",
    "description": "An RFC 9457 problem document.",
    "required": ["type", "title", "status", "detail"],
    "properties": {
        "type": {"type": "string"},
        "title": {"type": "string"},
        "status": {"type": "integer"},
        "detail": {"type": "string", "description": "The cause, and the cure."},
        "field": {"type": "string", "description": "Where in the request the cause lies."},
    },
}


def document(error: Exception) -> dict[str, Any]:
    """The problem document for an error. An unforeseen error gives nothing away."""
    match error:
        case Problem():
            problem = error
        case RequestValidationError():
            # FastAPI starts each location with "body", "path" or "query".
            problem = from_errors({**each, "loc": each["loc"][1:]} for each in error.errors())
        case HTTPException():
            problem = Problem(error.status_code, error.detail)
        case StoreUnavailable():
            problem = Problem(503, str(error))
        case UserError():
            problem = Problem(422, str(error))
        case _:
            problem = Problem(500, "The service met a fault of its own; its log has the details.")
    return problem.document()


def problem_response(error: Exception) -> Response:
    problem = document(error)
    headers = dict(getattr(error, "headers", None) or {})
    if problem["status"] in (429, 503):
        headers.setdefault("Retry-After", "1")
    return JSONResponse(problem, problem["status"], headers, MEDIA_TYPE)


def describe_problems(spec: dict[str, Any]) -> None:
    """Put problem documents in an OpenAPI spec, in place of FastAPI's own error shape."""
    schemas = spec.setdefault("components", {}).setdefault("schemas", {})
    schemas.pop("HTTPValidationError", None)
    schemas.pop("ValidationError", None)
    schemas["Problem"] = SCHEMA
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operations in spec["paths"].values():
        for operation in operations.values():
            responses = operation["responses"]
            responses.setdefault("default", {"description": "The request was refused."})
            for status, response in responses.items():
                if status[0] in "45" or status == "default":
                    response["content"] = content
