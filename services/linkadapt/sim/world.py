"""The world that agents act in. Each row of agents meets the same channel, bits and noise."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkadapt import nr, phy
from linkadapt.errors import InputError
from linkadapt.sim.channel import PhaseName
from linkadapt.sim.genie import TrueReceiver
from linkadapt.sim.rows import Row
from linkadapt.sim.scenario import Scenario
from linkadapt.sim.timeline import Stretch, phase_steps, stretches

MAX_OPEN_DECISIONS = 50_000_000


class Answers(NamedTuple):
    """The HARQ answers that arrive at one decision point, oldest decision first."""

    step: NDArray[np.int64]  # [answers]: when the decision was made
    ue: NDArray[np.int64]  # [answers]
    dtx: NDArray[np.bool_]  # [answers]
    acks: NDArray[np.int64]  # [rows, answers], out of `link.hold_blocks` first transmissions


class Observation(NamedTuple):
    """What a base station knows at a decision point."""

    step: int
    time_ms: float
    due: NDArray[np.bool_]  # [ues]: needs a decision
    reports: NDArray[np.float64]  # [rows, ues]: CQI or dB, as each row asks; NaN before the first
    report_time_ms: NDArray[np.float64]  # [ues]
    beam_age_ms: NDArray[np.float64]  # [ues]
    cell: NDArray[np.integer]  # [ues]; -1 on a channel without cells
    answers: Answers


class Outcome(NamedTuple):
    """What really happened under one decision point. Agents never see this."""

    step: int
    ue: NDArray[np.int64]  # [sent]: the UEs that were due and heard their grant
    mcs: NDArray[np.int64]  # [rows, sent]
    sinr_db: NDArray[np.float64]  # [sent, blocks held]
    beam: NDArray[np.integer]  # [sent]
    delivered: NDArray[np.bool_]  # [rows, sent, blocks held], after any retransmissions
    transmissions: NDArray[np.integer]  # the same shape
    bit_errors: NDArray[np.integer] | None  # the same shape; None if no bits were sent

    @property
    def ack(self) -> NDArray[np.bool_]:
        """Whether the first transmission succeeded."""
        return self.delivered & (self.transmissions == 1)


class World:
    """One phase of a scenario. Call `observe`, then `transmit`, `steps` times."""

    def __init__(
        self, scenario: Scenario, phase: PhaseName, rows: Sequence[Row], case: str = ""
    ) -> None:
        link = self._link = scenario.link
        self.ues: int = getattr(scenario, phase).ues
        self.steps = phase_steps(scenario, phase)
        self.step_ms = scenario.slot_ms * link.hold_blocks
        self.step = 0
        # No answer takes this many steps, so rings of this length hold all open decisions.
        self.horizon = ceil(scenario.feedback.delay_ms[1] / self.step_ms) + 2
        if self.horizon * self.ues * len(rows) > MAX_OPEN_DECISIONS:
            raise InputError("feedback.delay_ms is too long for this many UEs and agents")
        self._rows = rows
        self._receiver = TrueReceiver(scenario)
        self._phy = phy.backend(
            scenario.phy,
            mcs_table=link.mcs_table,
            tb_bits=link.tb_bits,
            max_transmissions=link.max_transmissions,
        )
        self._arrival = np.full((self.horizon, self.ues), -1)
        self._decided = np.zeros(self.horizon, np.int64)
        self._dtx = np.zeros((self.horizon, self.ues), bool)
        self._acks = np.zeros((len(rows), self.horizon, self.ues), np.int64)
        self._genie_mcs: NDArray[np.integer] | None = None  # worked out when first asked for
        self._stretches = stretches(scenario, phase, case)
        self._load(next(self._stretches))

    def observe(self) -> Observation:
        now, at = self._now, self._at
        place, ue = (self._arrival == self.step).nonzero()
        if self.horizon > 2:
            order = self._decided[place].argsort(kind="stable")
            place, ue = place[order], ue[order]
        answers = Answers(self._decided[place], ue, self._dtx[place, ue], self._acks[:, place, ue])
        return Observation(
            self.step,
            self.step * self.step_ms,
            now.due[at],
            self._reports[at],
            now.report_time_ms[at],
            now.beam_age_ms[at],
            now.cell[at],
            answers,
        )

    def genie_mcs(self) -> NDArray[np.integer]:
        """What the genie would choose now, [ues]."""
        if self._genie_mcs is None:
            self._genie_mcs = self._receiver.genie_mcs(self._now.sinr_db[..., 0])
        return self._genie_mcs[self._at]

    def transmit(self, mcs: NDArray[np.integer]) -> Outcome:
        """Send with `mcs[rows, ues]`, read only for UEs that are due, and move on one step."""
        now, at = self._now, self._at
        (ue,) = self._heard[at].nonzero()
        mcs = mcs.take(ue, axis=1)
        sinr_db = now.sinr_db[at].take(ue, axis=0)
        shape = (*mcs.shape, self._link.hold_blocks)
        keys = np.empty(shape, np.uint64)
        keys[:] = now.keys[at].take(ue, axis=0)
        effective_db = self._receiver.effective_db(sinr_db, mcs[..., None, None])
        sent = self._phy.send(
            mcs.repeat(shape[2]), effective_db.reshape(-1, sinr_db.shape[2]), keys.ravel()
        )
        outcome = Outcome(
            self.step,
            ue,
            mcs,
            sinr_db[..., 0],
            now.beam[at].take(ue),
            sent.ack.reshape(shape),
            sent.transmissions.reshape(shape),
            None if sent.bit_errors is None else sent.bit_errors.reshape(shape),
        )

        place = self.step % self.horizon
        self._decided[place] = self.step
        self._arrival[place] = self._arrivals[at]
        self._dtx[place] = now.dtx[at]
        self._acks[:, place, ue] = outcome.ack.sum(axis=-1)
        self.step += 1
        self._at += 1
        if self._at == len(now.due):
            self._load(next(self._stretches))
        return outcome

    def _load(self, stretch: Stretch) -> None:
        self._now, self._at = stretch, 0
        self._genie_mcs = None
        self._heard = stretch.due & ~stretch.dtx
        steps = self.step + np.arange(len(stretch.due))[:, None]
        answered = stretch.due & (stretch.answer_steps > 0)
        self._arrivals = np.where(answered, steps + stretch.answer_steps, -1)
        self._reports = np.stack([self._reported(row, stretch.report_db) for row in self._rows], 1)

    def _reported(self, row: Row, report_db: NDArray[np.float64]) -> NDArray[np.float64]:
        if row.report == "snr":
            return report_db
        known_db = np.nan_to_num(report_db)
        if row.cqi_levels:
            cqi = nr.quantise(known_db, row.cqi_levels, row.snr_min_db, row.snr_max_db)
        else:
            cqi = np.searchsorted(nr.cqi_snr_db(self._link.cqi_table)[1:], known_db, side="right")
        return np.where(np.isnan(report_db), np.nan, cqi)
