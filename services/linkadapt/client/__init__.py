"""The typed client: `api.Controller` over the network."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, Self, get_args
from urllib.parse import quote

from linkadapt.api import Decision, FeedbackReply, Problem, StepReply
from linkadapt.api.problem import invalid
from linkadapt.api.protocol import Json
from linkadapt.api.splitting import Rows, step_in_parts
from linkadapt.api.wire import encode
from linkadapt.client.link import Link
from linkadapt.errors import InputError

Transport = Literal["single", "batch", "stream"]

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A controller at `url`. `transport` is how `step` travels: a call a row, /step or /stream.

    `token` defaults to LINKADAPT_TOKEN. After a broken connection, a 429 or a 503, a call is
    resent up to `retries` times if that is safe. Feedback that was applied by the lost attempt
    then answers "duplicate". A timeout is not retried. Every failure is a `Problem`.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        transport: Transport | str = "batch",
        token: str | None = None,
        *,
        timeout_s: float = 30.0,
        retries: int = 4,
    ) -> None:
        if transport not in get_args(Transport):
            raise InputError(f"The transport is single, batch or stream, not {transport!r}.")
        self.transport = transport
        self._link = Link(url, token, timeout_s, retries)
        self.url = self._link.url

    def decide(self, **fields: Any) -> Decision:
        return self._link.json("POST", "/decide", encode(fields))

    def feedback(self, decision_id: str, **fields: Any) -> FeedbackReply:
        return self._link.json("POST", "/feedback", encode({"decision_id": decision_id, **fields}))

    def step(self, feedback: Rows = (), decide: Rows = ()) -> StepReply:
        """A step over the size limits travels in order as several, each checked on its own."""
        if self.transport == "single":
            statuses = [self._feedback_row(row) for row in feedback]
            return {"feedback": statuses, "decisions": [self.decide(**row) for row in decide]}
        if self.transport == "stream":
            return step_in_parts(self._link.exchange, feedback, decide)
        return step_in_parts(partial(self._link.json, "POST", "/step"), feedback, decide)

    def put_agent(self, name: str, settings: Mapping[str, Any]) -> Json:
        return self._link.json("PUT", _agent(name), encode(settings))

    def patch_agent(self, name: str, **changes: Any) -> Json:
        return self._link.json("PATCH", _agent(name), encode(changes))

    def get_agent(self, name: str) -> Json:
        return self._link.json("GET", _agent(name))

    def agents(self) -> list[Json]:
        return self._link.json("GET", "/agents")["agents"]

    def policies(self) -> Json:
        """GET /policies: the schema of each kind's parameters."""
        return self._link.json("GET", "/policies")

    def delete_agent(self, name: str) -> None:
        self._link.request("DELETE", _agent(name), repeatable=False)

    def table(self, name: str) -> Json:
        return self._link.json("GET", f"{_agent(name)}/table")

    def table_csv(self, name: str) -> str:
        return self._link.request("GET", f"{_agent(name)}/table.csv").decode()

    def ue(self, name: str, ue: str | int) -> Json:
        return self._link.json("GET", f"{_agent(name)}/ues/{_segment('ue', ue)}")

    def forget_ue(self, name: str, ue: str | int) -> None:
        self._link.request("DELETE", f"{_agent(name)}/ues/{_segment('ue', ue)}")

    def export_agent(self, name: str) -> Json:
        return self._link.json("GET", f"{_agent(name)}/export")

    def import_agent(self, name: str, document: Mapping[str, Any]) -> Json:
        return self._link.json("POST", f"{_agent(name)}/import", encode(document), repeatable=False)

    def clone_agent(self, name: str, new_name: str) -> Json:
        body = encode({"name": new_name})
        return self._link.json("POST", f"{_agent(name)}/clone", body, repeatable=False)

    def close(self) -> None:
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _feedback_row(self, row: Mapping[str, Any]) -> FeedbackReply:
        try:
            return self._link.json("POST", "/feedback", encode(row))
        except Problem as problem:
            if problem.status == 404:
                return {"status": "unknown"}
            raise


def _agent(name: str) -> str:
    # The server decodes %2F before routing, so "a/ues/b" would name another route.
    if "/" in name:
        raise invalid("name", "an agent's name has no slash")
    return f"/agents/{_segment('name', name)}"


def _segment(field: str, value: str | int) -> str:
    if value == "":
        raise invalid(field, "it cannot be empty")
    # Dots too, or a UE called ".." would be read as the path of its agent.
    return quote(str(value), safe="").replace(".", "%2E")
