"""The /agents routes. They are plain functions, so FastAPI runs them off the event loop."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Response
from starlette.convertors import PathConvertor, register_url_convertor

from linkadapt.api.agents import (
    EXPORT_FORMAT,
    AgentExport,
    AgentInfo,
    AgentList,
    AgentPatch,
    AgentSettings,
    Clone,
    TableView,
    UeView,
)
from linkadapt.api.steps import NAME_PATTERN
from linkadapt.controller.examples import body_like, path_like
from linkadapt.local.agents import Agents

Name = Annotated[str, path_like("default", pattern=NAME_PATTERN)]
MadeName = Annotated[str, path_like("cell-1", pattern=NAME_PATTERN)]
ImportedName = Annotated[str, path_like("imported-1", pattern=NAME_PATTERN)]
UeName = Annotated[str, path_like("ue-17")]

_SETTINGS = {
    "policy": {"kind": "qlearning", "reward": "se"},
    "mcs_table": 1,
    "mcs_min": 3,
    "mcs_max": 27,
    "bler_target": 0.1,
    "seed": 1,
}
_EXPORT = {"format_version": EXPORT_FORMAT, "settings": _SETTINGS}


class _Anything(PathConvertor):
    regex = "(?s:.*)"  # a UE's name may hold slashes, and even line breaks


register_url_convertor("anything", _Anything())


class _Csv(Response):
    media_type = "text/csv"


def _json(value: Any) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")


def router(agents: Agents) -> APIRouter:
    routes = APIRouter(prefix="/agents", tags=["Agents"])

    @routes.get("", response_model=AgentList)
    def list_agents() -> Response:
        """Every agent, with its settings and counts."""
        return _json({"agents": agents.all()})

    @routes.put("/{name}", response_model=AgentInfo)
    def put_agent(
        name: MadeName, settings: Annotated[AgentSettings, body_like(_SETTINGS)]
    ) -> Response:
        """Make an agent. Repeating the request changes nothing; a different one gets 409."""
        return _json(agents.put(name, settings))

    @routes.get("/{name}", response_model=AgentInfo)
    def get_agent(name: Name) -> Response:
        """An agent's settings and counts."""
        return _json(agents.get(name))

    @routes.patch("/{name}", response_model=AgentInfo)
    def patch_agent(
        name: MadeName, changes: Annotated[AgentPatch, body_like({"phase": "deployment"})]
    ) -> Response:
        """Change the phase, the limits or the target, and keep all that has been learned."""
        return _json(agents.patch(name, changes))

    @routes.delete("/{name}", status_code=204)
    def delete_agent(name: MadeName) -> None:
        """Delete an agent and all that it has learned. `default` starts afresh."""
        agents.delete(name)

    @routes.get("/{name}/table", response_model=TableView)
    def get_table(name: Name) -> Response:
        """The values that the agent's UEs share, by state and MCS."""
        return _json(agents.table(name))

    @routes.get("/{name}/table.csv", response_class=_Csv)
    def get_table_csv(name: Name) -> Response:
        """The MCS that each CQI gets when the agent does not explore."""
        return _Csv(agents.table_csv(name))

    @routes.get("/{name}/ues/{ue:anything}", response_model=UeView)
    def get_ue(name: Name, ue: UeName) -> Response:
        """What the agent holds on one UE. The example's UE is the one of /decide's example."""
        return _json(agents.ue(name, ue))

    @routes.delete("/{name}/ues/{ue:anything}", status_code=204)
    def forget_ue(name: Name, ue: UeName) -> None:
        """Forget a UE and its open decisions, as when its RNTI is given to another."""
        agents.forget_ue(name, ue)

    @routes.get("/{name}/export", response_model=AgentExport)
    def export_agent(name: Name) -> Response:
        """The agent's settings, table and UEs, as versioned JSON."""
        return _json(agents.export(name))

    @routes.post("/{name}/import", response_model=AgentInfo)
    def import_agent(
        name: ImportedName, document: Annotated[AgentExport, body_like(_EXPORT)]
    ) -> Response:
        """Make an agent from an export. The name must be free."""
        return _json(agents.import_(name, document))

    @routes.post("/{name}/clone", response_model=AgentInfo)
    def clone_agent(name: Name, clone: Annotated[Clone, body_like({"name": "copy-1"})]) -> Response:
        """Copy the agent to a name that is free."""
        return _json(agents.clone(name, clone.name))

    return routes
