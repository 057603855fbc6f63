"""One interface to the controller, over the network (`client`) or in-process (`local`)."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

from linkadapt.api.steps import Decision, FeedbackReply, StepReply

Json = dict[str, Any]


class Controller(Protocol):
    """Plain dicts in and out, as on the wire. A refusal raises `Problem`."""

    def decide(self, **fields: Any) -> Decision:
        """POST /decide"""

    def feedback(self, decision_id: str, **fields: Any) -> FeedbackReply:
        """POST /feedback; an unknown decision raises a Problem with status 404."""

    def step(
        self, feedback: Sequence[Mapping[str, Any]] = (), decide: Sequence[Mapping[str, Any]] = ()
    ) -> StepReply:
        """POST /step"""

    def put_agent(self, name: str, settings: Mapping[str, Any]) -> Json:
        """PUT /agents/{name}"""

    def patch_agent(self, name: str, **changes: Any) -> Json:
        """PATCH /agents/{name}"""

    def get_agent(self, name: str) -> Json:
        """GET /agents/{name}: the settings, `name`, `ues` and `stats`."""

    def agents(self) -> list[Json]:
        """The list `agents` of GET /agents; each entry is as from `get_agent`."""

    def delete_agent(self, name: str) -> None:
        """DELETE /agents/{name}"""

    def table(self, name: str) -> Json:
        """GET /agents/{name}/table"""

    def table_csv(self, name: str) -> str:
        """GET /agents/{name}/table.csv: the MCS that each CQI gets."""

    def ue(self, name: str, ue: str | int) -> Json:
        """GET /agents/{name}/ues/{ue}"""

    def forget_ue(self, name: str, ue: str | int) -> None:
        """DELETE /agents/{name}/ues/{ue}; a UE that is not known is no error."""

    def export_agent(self, name: str) -> Json:
        """GET /agents/{name}/export"""

    def import_agent(self, name: str, document: Mapping[str, Any]) -> Json:
        """POST /agents/{name}/import; the name must be free."""

    def clone_agent(self, name: str, new_name: str) -> Json:
        """POST /agents/{name}/clone with {"name": new_name}"""

    def close(self) -> None: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *exception: object) -> None: ...
