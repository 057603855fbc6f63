"""The base station's side of the loop: an observation goes out as a /step, and MCSs come back."""

from collections.abc import Sequence
from http import HTTPStatus

import numpy as np
from numpy.typing import NDArray

from linkadapt.api.problem import Problem
from linkadapt.api.protocol import Controller, Json
from linkadapt.errors import InputError
from linkadapt.sim.rows import Row
from linkadapt.sim.scenario import Scenario
from linkadapt.sim.world import Observation, World

NO_CELL = -1


class Agents:
    """A case's agents in the controller: one for each row, or for each row and cell."""

    def __init__(self, controller: Controller, scenario: Scenario, prefix: str) -> None:
        self.controller, self._scenario, self._prefix = controller, scenario, prefix
        self.names: dict[tuple[str, int], str] = {}
        self._deployed = False

    def name(self, row: Row, cell: int) -> str:
        """The agent's name. It is created when first asked for."""
        if (row.name, cell) not in self.names:
            name = self._prefix + row.name + ("" if cell == NO_CELL else f"-cell{cell}")
            self._put(name, row, cell)
            if self._deployed:
                self.controller.patch_agent(name, phase="deployment")
            self.names[row.name, cell] = name
        return self.names[row.name, cell]

    def check(self, row: Row) -> None:
        """Have the controller judge a row's settings now, though its agents are made later."""
        name = f"{self._prefix}{row.name}~trial"
        self._put(name, row, NO_CELL)
        self.controller.delete_agent(name)

    def deploy(self) -> None:
        self._deployed = True
        for name in self.names.values():
            self.controller.patch_agent(name, phase="deployment")

    def first_of_each_row(self) -> dict[str, str]:
        return {row: name for (row, _), name in reversed(self.names.items())}

    def _put(self, name: str, row: Row, cell: int) -> None:
        try:
            self.controller.put_agent(name, self._settings(row, cell))
        except Problem as problem:
            if problem.status == HTTPStatus.UNPROCESSABLE_ENTITY:
                raise InputError(f"Agent {row.name}: {problem}") from problem
            raise

    def _settings(self, row: Row, cell: int) -> Json:
        link = self._scenario.link
        quantiser = row.model_dump(include={"cqi_levels", "snr_min_db", "snr_max_db"})
        return {
            "policy": row.policy,
            "mcs_table": link.mcs_table,
            "mcs_min": link.mcs_range[0],
            "mcs_max": link.mcs_range[-1],
            "bler_target": row.bler_target or link.bler_target,
            "tb_bits": link.tb_bits,
            "seed": self._scenario.seed + cell - NO_CELL,
            **(quantiser if row.cqi_levels else {}),
        }


class Scheduler:
    """Asks every row's agent about every UE of one world, in one call a step."""

    def __init__(
        self, agents: Agents, rows: Sequence[Row], world: World, hold_blocks: int, ue_prefix: str
    ) -> None:
        self._agents, self._rows, self._hold_blocks = agents, rows, hold_blocks
        self._horizon, self._ue_prefix = world.horizon, ue_prefix
        self._cells: list[int | None] = [None] * world.ues
        self._attachments = [0] * world.ues
        self._reported_ms: list[float | None] = [None] * world.ues
        # For each UE, the fields that name it and its agent, in row order.
        self._addresses: list[list[Json]] = [[] for _ in range(world.ues)]
        # Decision ids, by step modulo the horizon, then by UE, in row order.
        self._ids: list[dict[int, list[str]]] = [{} for _ in range(world.horizon)]
        self._fields = [("snr_db", float) if row.report == "snr" else ("cqi", int) for row in rows]
        self._next_fields = [
            None if row.report == "first-cqi" else f"next_{field}"
            for row, (field, _) in zip(rows, self._fields, strict=True)
        ]

    def step(self, seen: Observation, mcs: NDArray[np.int64]) -> None:
        """Pass on the answers that arrived, and fill `mcs[rows, ues]` for the UEs that are due."""
        count = len(self._rows)
        reports = seen.reports[:count].T.tolist()
        due = seen.due.nonzero()[0].tolist()
        feedback = self._feedback(seen, reports)
        if not due and not feedback:
            return
        reply = self._agents.controller.step(feedback, self._decide(seen, reports, due))
        decisions, ids = reply["decisions"], self._ids[seen.step % self._horizon]
        for index, ue in enumerate(due):
            own = decisions[index * count : (index + 1) * count]
            ids[ue] = [decision["decision_id"] for decision in own]
            mcs[:count, ue] = [decision["mcs"] for decision in own]

    def _decide(self, seen: Observation, reports: list[list[float]], due: list[int]) -> list[Json]:
        cells, measured_ms = seen.cell.tolist(), seen.report_time_ms.tolist()
        requests = []
        for ue in due:
            if cells[ue] != self._cells[ue]:
                self._attach(ue, cells[ue])
            report_ms, first = measured_ms[ue], self._reported_ms[ue] is None
            fresh = report_ms == report_ms and report_ms != self._reported_ms[ue]  # NaN: none yet
            if fresh:
                self._reported_ms[ue] = report_ms
            for row, address, (field, cast), report in zip(
                self._rows, self._addresses[ue], self._fields, reports[ue], strict=True
            ):
                request = {**address, "time_ms": seen.time_ms}
                if fresh and (first or row.report != "first-cqi"):
                    request[field], request["report_time_ms"] = cast(report), report_ms
                if row.send_beam_age:
                    request["context"] = {"beam_age_ms": float(seen.beam_age_ms[ue])}
                requests.append(request)
        return requests

    def _feedback(self, seen: Observation, reports: list[list[float]]) -> list[Json]:
        answers, blocks = seen.answers, self._hold_blocks
        measured_ms = seen.report_time_ms.tolist()
        feedback: list[Json] = []
        for step, ue, dtx, acks_by_row in zip(
            answers.step.tolist(),
            answers.ue.tolist(),
            answers.dtx.tolist(),
            answers.acks[: len(self._rows)].T.tolist(),
            strict=True,
        ):
            ids = self._ids[step % self._horizon][ue]
            if dtx:
                feedback += [{"decision_id": id_, "dtx": True} for id_ in ids]
                continue
            # /step applies feedback first, so a report that arrives now is sent as the next state.
            fresh = measured_ms[ue] == measured_ms[ue] and measured_ms[ue] != self._reported_ms[ue]
            for id_, acks, next_field, (_, cast), report in zip(
                ids, acks_by_row, self._next_fields, self._fields, reports[ue], strict=True
            ):
                answer: Json = (
                    {"decision_id": id_, "ack": acks == 1}
                    if blocks == 1
                    else {"decision_id": id_, "acks": acks, "nacks": blocks - acks}
                )
                if fresh and next_field:
                    answer[next_field] = cast(report)
                feedback.append(answer)
        return feedback

    def _attach(self, ue: int, cell: int) -> None:
        """A UE is new to each cell that it enters, as its new RNTI would make it."""
        name = f"{self._ue_prefix}-{ue}" + (f".{n}" if (n := self._attachments[ue]) else "")
        self._addresses[ue] = [
            {"agent": self._agents.name(row, cell), "ue": name} for row in self._rows
        ]
        self._cells[ue], self._reported_ms[ue] = cell, None
        self._attachments[ue] += 1
