"""A request's rows, sorted by agent and checked before anything changes."""

from typing import Any

from linkadapt.api import limits, wire
from linkadapt.api.problem import Problem, invalid
from linkadapt.api.steps import (
    EXAMPLE_ID,
    Decide,
    Decision,
    Feedback,
    FeedbackReply,
    Step,
    StepReply,
)
from linkadapt.engine.agent import Agent

DEFAULT = "default"


class Part:
    """The rows of one request that are for one agent, each with its place in the request."""

    __slots__ = ("decide", "feedback", "has_next_cqi")

    def __init__(self) -> None:
        # place, UE, row, nonce, number, acks, nacks
        self.feedback: list[tuple[int, str, Feedback, str, int, int, int]] = []
        # place, UE, row
        self.decide: list[tuple[int, str, Decide]] = []
        self.has_next_cqi = False

    def ue_names(self) -> list[str]:
        return [row[1] for row in self.feedback] + [row[1] for row in self.decide]


class Batch:
    """One request on its way through the engine. `single` says that it was not a /step."""

    __slots__ = ("decisions", "error", "parts", "rows", "single", "statuses")

    def __init__(self, step: Step, single: bool = False) -> None:
        feedback, decide = step.get("feedback") or (), step.get("decide") or ()
        self.single = single
        self.rows = len(feedback) + len(decide)
        self.statuses: list[Any] = ["unknown"] * len(feedback)
        self.decisions: list[Any] = [None] * len(decide)
        self.error: Exception | None = None
        self.parts: dict[str, Part] = {}  # those not yet committed
        parts = self.parts

        for place, told in enumerate(feedback):
            ack = told.get("ack")
            plain = ack is not None and len(told) == 2
            acks, nacks = ((1, 0) if ack else (0, 1)) if plain else self._blocks(place, told)
            try:
                nonce, digits, agent, ue = told["decision_id"].split(":", 3)
                number = int(digits)
            except ValueError:
                if told["decision_id"] == EXAMPLE_ID:
                    self.statuses[place] = "ignored"
                continue
            if str(number) != digits:
                continue
            part = parts.get(agent) or parts.setdefault(agent, Part())
            part.feedback.append((place, ue, told, nonce, number, acks, nacks))
            if not plain and told.get("next_cqi") is not None:
                part.has_next_cqi = True

        most = limits.MAX_EXPLAINED_ROWS
        if len(decide) > most and sum(1 for asked in decide if asked.get("explain")) > most:
            raise invalid("decide", f"at most {most} rows of a step may ask to explain; split it")
        for place, asked in enumerate(decide):
            agent = asked.get("agent", DEFAULT)
            part = parts.get(agent) or parts.setdefault(agent, Part())
            part.decide.append((place, str(asked.get("ue", DEFAULT)), asked))

    @staticmethod
    def from_decide(body: bytes) -> "Batch":
        return Batch({"decide": [wire.parse_decide(body)]}, single=True)

    @staticmethod
    def from_feedback(body: bytes) -> "Batch":
        return Batch({"feedback": [wire.parse_feedback(body)]}, single=True)

    @staticmethod
    def from_step(body: bytes) -> "Batch":
        return Batch(wire.parse_step(body))

    def decision_reply(self) -> Decision:
        if self.error:
            raise self.error
        return self.decisions[0]

    def reply(self) -> StepReply:
        if self.error:
            raise self.error
        feedback: list[FeedbackReply] = [{"status": status} for status in self.statuses]
        return {"feedback": feedback, "decisions": self.decisions}

    def feedback_reply(self) -> FeedbackReply:
        """The reply of /feedback, to which an unknown decision is an error."""
        (reply,) = self.reply()["feedback"]
        if reply["status"] == "unknown":
            raise Problem(
                404,
                "decision_id: unknown. It was never issued, or has been forgotten: a UE keeps its "
                f"last {limits.REMEMBERED_DECISIONS} decisions, until it has been idle too long.",
                "decision_id",
            )
        return reply

    def check(self, name: str, agent: Agent | None) -> None:
        """Raise unless every row for this agent can be carried out."""
        part = self.parts[name]
        if agent is None:
            if part.decide:
                raise no_agent(name, self._field("decide", part.decide[0][0], "agent"))
            return
        cqi_count = len(agent.setup.cqi_snr_db)
        if part.has_next_cqi:
            for place, _, told, *_ in part.feedback:
                if (told.get("next_cqi") or 0) >= cqi_count:
                    raise invalid(self._field("feedback", place, "next_cqi"), _cqi_range(agent))
        for place, _, asked in part.decide:
            cqi = asked.get("cqi")
            if cqi is not None:
                if cqi >= cqi_count:
                    raise invalid(self._field("decide", place, "cqi"), _cqi_range(agent))
                if asked.get("snr_db") is not None:
                    raise invalid(
                        self._field("decide", place, "cqi"), "give cqi or snr_db, not both"
                    )
            if "mcs_min" in asked or "mcs_max" in asked or "context" in asked:
                self._check_options(place, asked, agent)
        if agent.ue_count + len(part.decide) > limits.MAX_UES:
            new = {ue for _, ue, _ in part.decide}.difference(agent.ues)
            if agent.ue_count + len(new) > limits.MAX_UES:
                raise Problem(
                    429,
                    f"ue: agent {name!r} has room for {limits.MAX_UES} UEs. Forget some, lower "
                    "its ue_idle_s, or use another agent.",
                    "ue",
                )

    def _check_options(self, place: int, asked: Decide, agent: Agent) -> None:
        link, low, high = agent.setup.link, asked.get("mcs_min") or 0, asked.get("mcs_max")
        for field, wrong, cure in (
            ("mcs_min", high is not None and low > high, "it must not exceed mcs_max"),
            ("mcs_min", low > link.mcs_max, None),
            ("mcs_max", high is not None and high < link.mcs_min, None),
        ):
            if wrong:
                cure = cure or f"it excludes all of the agent's MCS {link.mcs_min}-{link.mcs_max}"
                raise invalid(self._field("decide", place, field), cure)
        for name in asked.get("context") or ():
            if name not in agent.setup.context_names:
                known = ", ".join(sorted(agent.setup.context_names))
                field = self._field("decide", place, f"context.{name}")
                raise invalid(field, f"unknown name; policy {agent.setup.kind} accepts {known}")

    def _blocks(self, place: int, told: Feedback) -> tuple[int, int]:
        """The ACKs and NACKs of a feedback row: none of either for DTX."""
        ack, acks, nacks = told.get("ack"), told.get("acks"), told.get("nacks")
        counted = acks is not None or nacks is not None
        if told.get("next_cqi") is not None and told.get("next_snr_db") is not None:
            field, cure = "next_cqi", "give next_cqi or next_snr_db, not both"
        elif (ack is not None) + counted + bool(told.get("dtx")) != 1:
            field, cure = "ack", "give exactly one of: ack; acks and nacks; dtx: true"
        elif ack is not None:
            return (1, 0) if ack else (0, 1)
        elif not counted:
            return 0, 0
        elif acks is None or nacks is None:
            field, cure = "acks" if acks is None else "nacks", "give both acks and nacks"
        elif acks + nacks == 0:
            field, cure = "acks", "acks and nacks are both 0; with no HARQ answer send dtx: true"
        else:
            return acks, nacks
        raise invalid(self._field("feedback", place, field), cure)

    def _field(self, rows: str, place: int, field: str) -> str:
        return field if self.single else f"{rows}[{place}].{field}"


def no_agent(name: str, field: str = "name") -> Problem:
    return Problem(404, f"{field}: there is no agent {name!r}; PUT /agents/{name} makes one", field)


def _cqi_range(agent: Agent) -> str:
    return f"agent {agent.name!r} takes a CQI from 0 to {len(agent.setup.cqi_snr_db) - 1}"
