"""One decision and one feedback, and the loops over them."""

import math
from typing import Any

import numpy as np

from linkadapt.policies.base import NO_REPORT
from linkadapt.policies.table import look_up
from linkadapt.policies.tracking import belief, choice, price, qtable, reports
from linkadapt.policies.tracking.maths import clip, entry, fast
from linkadapt.policies.tracking.state import CEILING_DB, FLOOR_DB, OPEN, WARP

PATIENCE_MS = 20.0  # how long a report waits for the outcomes before it
MAX_GAP_MS = 10_000.0
UNREPORTED_DB = 5.0  # the first guess for a UE that sends no report
MAX_SPLIT = 8  # counts are learnt as at most so many outcomes


@fast
def _tick(ue: Any, time_ms: float) -> float:
    """Move the UE's own clock on, whatever the caller's does, and return by how much."""
    gap_ms = time_ms - ue.caller_ms
    if not -PATIENCE_MS < gap_ms < 0:  # else merely out of order
        ue.caller_ms = time_ms
    gap_ms = min(gap_ms, MAX_GAP_MS) if gap_ms > 0 else 0.1
    ue.gap_ms += 0.05 * (min(gap_ms, 4 * ue.gap_ms) - ue.gap_ms)
    ue.now_ms += gap_ms
    ue.probed_ms += gap_ms
    return gap_ms


@fast
def _take_in(model: Any, cqi_db: Any, ue: Any, work: Any, row: Any) -> None:
    """Bring the UE's record up to the row's time and report."""
    first_report = row.report != NO_REPORT and not ue.reported
    if not ue.started or (first_report and ue.belief.outcomes == 0):
        guess_db = clip(row.snr_db + 1, FLOOR_DB, CEILING_DB) if first_report else UNREPORTED_DB
        belief.start(model, ue.belief, math.exp(WARP * guess_db))
    if not ue.started:
        ue.started, ue.caller_ms = True, row.time_ms
    reports.receive(ue, cqi_db, row, _tick(ue, row.time_ms))
    due_ms = max(ue.belief.time_ms, ue.now_ms - PATIENCE_MS)
    reports.apply(model, ue, ue.belief, work.forecast, due_ms, np.bool_(True))


@entry
def decide(
    models: Any,
    cqi_db: Any,
    look_up_grid: Any,
    table: Any,
    ues: Any,
    rows: Any,
    scratch: Any,
    again: bool,
) -> None:
    """With `again`, the rows have been decided before, and only `scratch` is wanted."""
    model, work = models[0], scratch[0]
    for row in rows:
        ue = ues[row.ue]
        if not again:
            _take_in(model, cqi_db, ue, work, row)
        current = ue.belief
        if ue.waiting_count:  # reports newer than the latest outcome go into a copy
            work.belief = ue.belief
            current = work.belief
            reports.apply(model, ue, current, work.forecast, ue.now_ms, np.bool_(False))

        choice.load_curves(model, work, row.tb_bits)
        work.nack_price = price.current(model, ue)
        held_ms = ue.gap_ms * (1 - 1 / ue.blocks)
        ahead_ms = max(ue.now_ms - current.time_ms, 0.0) + held_ms / 2
        choice.choose(model, table, ue, current, work, row, ahead_ms)
        row.memo.time_ms = ue.now_ms
        if ue.belief.outcomes == 0:  # nothing yet says that the report is wrong
            row.mcs = look_up(look_up_grid, row.tb_bits, row.snr_db, row.mcs_min, row.mcs_max)
            row.explored, row.memo.state = False, qtable.STATES
        elif row.mcs == row.mcs_min:
            row.memo.expected = -1


@entry
def learn(models: Any, table: Any, ues: Any, rows: Any, scratch: Any) -> None:
    model, work = models[0], scratch[0]
    for row in rows:
        ue, mcs, memo = ues[row.ue], row.mcs, row.memo
        broken = ue.broken
        blocks = float(row.acks) + float(row.nacks)
        choice.load_curves(model, work, row.tb_bits)
        threshold, blur = np.float64(work.threshold[mcs]), np.float64(work.spread[mcs]) ** 2
        ue.blocks += 0.2 * (blocks - ue.blocks)

        if mcs == row.chosen_mcs and memo.state < qtable.STATES:
            price.settle(model, ue, mcs, row.acks, row.nacks, memo.expected, memo.expected >= 0)
            if broken[mcs] < -3:  # one UE's fault is no lesson for the others
                qtable.record(model, table, memo.state, mcs, row.acks / blocks, memo.modelled)

        split = int(min(blocks, MAX_SPLIT))
        for i in range(split):  # counts are spread evenly over the time the decision was held
            time_ms = memo.time_ms + ue.gap_ms * i / split
            if ue.waiting_count:
                reports.apply(model, ue, ue.belief, work.forecast, time_ms, np.bool_(True))
            owed = ue.carry + row.nacks / blocks
            nack = row.acks == 0 or (row.nacks > 0 and owed >= 0.5)
            ue.carry = owed - nack
            odds = math.exp(broken[mcs]) if nack else 0.0
            low, high, other = (
                (-OPEN, threshold, model.lapse + odds) if nack else (threshold, OPEN, 1e-5)
            )
            likelihood = belief.observe(
                model, ue.belief, work.forecast, time_ms, low, high, np.bool_(False), blur, other
            )
            if nack:
                broken[mcs] = min(broken[mcs] - math.log(clip(likelihood - odds, 0.01, 1.0)), 8.0)
            else:
                broken[mcs] = max(min(broken[mcs], model.broken_log_odds) - 2, -20.0)
        if row.count % 64 == 0:  # an MCS may break, or mend
            for other_mcs in range(model.mcs_count):
                broken[other_mcs] += 0.008 * (model.broken_log_odds - broken[other_mcs])
