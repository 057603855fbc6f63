"""Errors as RFC 9457 problem documents, the same over the network and in-process."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from linkadapt.errors import UserError

MEDIA_TYPE = "application/problem+json"
_MOST_ERRORS = 10
_LONGEST_FIELD = 200


class Problem(UserError):
    """A refused request. `detail` names the cause and the cure, and `field` where it lies."""

    def __init__(self, status: int, detail: str, field: str | None = None, **members: Any) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.field = field
        self.members = members

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem.from_document, (self.document(),)

    def document(self) -> dict[str, Any]:
        return {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": self.detail,
            **({"field": self.field} if self.field else {}),
            **self.members,
        }

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> "Problem":
        return cls(**{k: v for k, v in document.items() if k not in ("type", "title")})


def invalid(field: str, cure: str) -> Problem:
    """The 422 for one bad field."""
    return Problem(422, f"{field}: {cure}", field)


def from_errors(errors: Iterable[Mapping[str, Any]], within: str = "") -> Problem:
    """The 422 for pydantic's `errors()`, whose locations lie under the field `within`."""
    found = []
    for error, _ in zip(errors, range(_MOST_ERRORS), strict=False):
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in error["loc"])
        field = (within + path).lstrip(".")[:_LONGEST_FIELD] or "body"
        unknown = error["type"] == "extra_forbidden"
        cure = "unknown field; remove it or correct its spelling" if unknown else error["msg"]
        found.append({"field": field, "detail": cure.removeprefix("Value error, ")})
    detail = "; ".join(f"{each['field']}: {each['detail']}" for each in found)
    return Problem(422, detail, found[0]["field"], errors=found)
