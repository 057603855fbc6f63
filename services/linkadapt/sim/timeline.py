"""All that happens on a link whatever the agents choose, computed a stretch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from linkadapt.channel.spells import Spells, hold_last
from linkadapt.sim.channel import PhaseName, Setup
from linkadapt.sim.impairments import Dips, Reports
from linkadapt.sim.scenario import Scenario

STRETCH_SAMPLES = 8192  # slots x UEs: enough to hide NumPy's overhead, few enough for the cache


@dataclass(frozen=True)
class Stretch:
    """A run of decision points. Arrays are [steps, ues] unless marked."""

    sinr_db: NDArray[np.float64]  # [steps, ues, blocks held, transmissions]
    keys: NDArray[np.uint64]  # [steps, ues, blocks held]: each fixes a block's bits and noise
    report_db: NDArray[np.float64]  # the latest report to have arrived; NaN before the first
    report_time_ms: NDArray[np.float64]
    due: NDArray[np.bool_]  # the UE has data and a channel
    dtx: NDArray[np.bool_]
    answer_steps: NDArray[np.int64]  # steps until the HARQ answer arrives; 0 if it is lost
    beam: NDArray[np.integer]  # -1 on a channel without beams
    beam_age_ms: NDArray[np.float64]
    cell: NDArray[np.integer]  # -1 on a channel without cells


class _Dipper:
    def __init__(self, dips: Dips, rng: np.random.Generator, ues: int, slot_ms: float) -> None:
        self._dips, self._rng = dips, rng
        self._spells = Spells(rng, ues, slot_ms, dips.share, dips.mean_ms)
        self._keep = np.exp(-slot_ms / dips.ramp_ms) if dips.ramp_ms else 0.0
        self._depth_db = rng.uniform(*dips.depth_db, ues)
        self._loss_db = np.zeros(ues)

    def advance_db(self, slots: int) -> NDArray[np.float64]:
        on = self._spells.advance(slots)
        depth_db = hold_last(~on, self._rng.uniform(*self._dips.depth_db, on.shape), self._depth_db)
        loss_db = on * depth_db
        if self._keep:
            for slot in range(slots):
                loss_db[slot] += self._keep * (self._loss_db - loss_db[slot])
                self._loss_db = loss_db[slot]
        self._depth_db = depth_db[-1]
        return loss_db


class _Reporter:
    def __init__(
        self, reports: Reports, rng: np.random.Generator, ues: int, slot_ms: float
    ) -> None:
        self._noise_db, self._rng, self._slot_ms = reports.noise_db, rng, slot_ms
        self._period = np.maximum(1, np.rint(np.resize(reports.period_ms, ues) / slot_ms))
        self._offset = rng.integers(self._period)
        self._bias_db = rng.uniform(-reports.bias_db, reports.bias_db, ues)
        # The last row is the latest measurement; the others are still on their way.
        self._history = np.full((2, round(reports.delay_ms / slot_ms) + 1, ues), np.nan)
        self._was_present = np.zeros(ues, bool)
        self._slot = 0

    def advance(
        self, sinr_db: NDArray[np.float64], present: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        """The latest report's value and time, [2, slots, ues]."""
        count = len(sinr_db)
        slots = self._slot + np.arange(count)[:, None]
        attached = ~np.vstack([self._was_present, present[:-1]])  # a UE reports as it attaches
        fresh = present & (attached | (slots % self._period == self._offset))
        measured_db = sinr_db + self._bias_db + self._rng.normal(0, self._noise_db, sinr_db.shape)
        time_ms = np.broadcast_to(slots * self._slot_ms, sinr_db.shape)
        latest = [
            hold_last(fresh, values, history[-1])
            for values, history in zip((measured_db, time_ms), self._history, strict=True)
        ]
        history = np.concatenate([self._history, latest], axis=1)
        self._history, self._was_present = history[:, count:], present[-1]
        self._slot += count
        return history[:, 1 : count + 1]


def phase_steps(scenario: Scenario, phase: PhaseName) -> int:
    """Decision points in a phase."""
    slots = getattr(scenario, phase).frames * scenario.slots_per_frame
    return -(-slots // scenario.link.hold_blocks)


def stretches(scenario: Scenario, phase: PhaseName, case: str = "") -> Iterator[Stretch]:
    """Endless stretches, fixed by the scenario's seed, the phase and the case's name."""
    ues, slot_ms, link = getattr(scenario, phase).ues, scenario.slot_ms, scenario.link
    hold = link.hold_blocks
    # Each part has a stream of its own, so that turning one on leaves the others as they were.
    entropy = [scenario.seed, crc32(f"{phase}/{case}".encode())]
    channel_rng, report_rng, traffic_rng, answer_rng, key_rng, *dip_rngs = np.random.default_rng(
        entropy
    ).spawn(7)
    total_steps = phase_steps(scenario, phase)
    setup = Setup(
        phase, ues, total_steps * hold, slot_ms, link.cqi_table, scenario.seed, channel_rng,
        Path(scenario.data_dir),
    )  # fmt: skip
    channel = scenario.channel.build(setup)
    dippers = [
        _Dipper(dips, rng, ues, slot_ms)
        for dips, rng in zip((scenario.blockage, scenario.interference), dip_rngs, strict=True)
        if dips.share
    ]
    reporter = _Reporter(scenario.reports, report_rng, ues, slot_ms)
    traffic = Spells(
        traffic_rng, ues, slot_ms * hold, scenario.traffic.share, scenario.traffic.mean_ms
    )

    steps = max(1, STRETCH_SAMPLES // (ues * hold))
    slots = steps * hold
    round_trip = max(1, round(link.harq_round_trip_ms / slot_ms))
    sent_at = np.arange(slots).reshape(steps, hold, 1) + round_trip * np.arange(
        link.max_transmissions
    )
    ahead: dict[str, NDArray] = {}  # channel read so far, which retransmissions look into
    while True:
        while len(ahead.get("sinr_db", ())) <= sent_at.max():
            chunk = channel.advance(slots)
            defaults = {"beam": -1, "beam_age_ms": 0.0, "cell": -1, "present": True}
            parts = {
                name: np.full((slots, ues), defaults[name]) if values is None else values
                for name, values in vars(chunk).items()
            }
            parts["sinr_db"] = chunk.sinr_db - sum(dipper.advance_db(slots) for dipper in dippers)
            ahead = {k: np.vstack([ahead.get(k, v[:0]), v]) for k, v in parts.items()}

        report_db, report_time_ms = reporter.advance(
            ahead["sinr_db"][:slots], ahead["present"][:slots]
        )
        lost, dtx, delay = answer_rng.random((3, steps, ues))
        first_ms, last_ms = scenario.feedback.delay_ms
        delay_slots = np.rint((first_ms + delay * (last_ms - first_ms)) / slot_ms).astype(np.int64)
        yield Stretch(
            sinr_db=np.ascontiguousarray(ahead["sinr_db"][sent_at].transpose(0, 3, 1, 2)),
            keys=key_rng.integers(2**64, size=(steps, ues, hold), dtype=np.uint64),
            report_db=report_db[::hold],
            report_time_ms=report_time_ms[::hold],
            due=traffic.advance(steps) & ahead["present"][:slots:hold],
            dtx=dtx < scenario.feedback.dtx,
            # The delay runs from the last block held, and the answer waits for a decision point.
            answer_steps=(lost >= scenario.feedback.lost)
            * (1 + -(-(np.maximum(delay_slots, 1) - 1) // hold)),
            beam=ahead["beam"][:slots:hold],
            beam_age_ms=ahead["beam_age_ms"][:slots:hold],
            cell=ahead["cell"][:slots:hold],
        )
        ahead = {name: values[slots:] for name, values in ahead.items()}
