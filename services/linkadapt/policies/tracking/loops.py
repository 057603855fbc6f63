"""One decision and one feedback, and the loops over them."""

import math
from typing import Any

import numpy as np

from linkadapt.policies.base import NO_REPORT
from linkadapt.policies.table import look_up
from linkadapt.policies.tracking import (
    belief,
    choice,
    clock,
    direct,
    price,
    qtable,
    reports,
    surprise,
)
from linkadapt.policies.tracking.maths import NO, YES, clip, entry, fast
from linkadapt.policies.tracking.state import CEILING_DB, FLOOR_DB, MCS_SLOTS, OPEN, WARP

PATIENCE_MS, PATIENCE_GAPS = 20.0, 16  # how long a report waits for the outcomes before it
UNREPORTED_DB = 5.0  # the first guess for a UE that sends no report
FALSE_ACK = 1e-5  # the chance of an ACK at any SINR
BROKEN_MEMORY = 8000  # outcomes
MAX_SPLIT = 8  # counts are learnt as at most so many outcomes


@fast
def _take_in(model: Any, cqi_db: Any, ue: Any, work: Any, row: Any) -> None:
    """Bring the UE's record up to the row's time and report."""
    first_report = row.report != NO_REPORT and not ue.reported
    if not ue.started or (first_report and ue.belief.outcomes == 0):
        guess_db = clip(row.snr_db + 1, FLOOR_DB, CEILING_DB) if first_report else UNREPORTED_DB
        belief.start(model, ue.belief, math.exp(WARP * guess_db))
    if not ue.started:
        ue.started, ue.caller_ms = True, row.time_ms - ue.gap_ms
    reports.receive(ue, cqi_db, row, clock.tick(ue, row.time_ms))
    due_ms = max(ue.belief.time_ms, ue.now_ms - max(PATIENCE_MS, PATIENCE_GAPS * ue.gap_ms))
    reports.apply(model, ue, ue.belief, work.forecast, due_ms, YES)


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
            reports.apply(model, ue, current, work.forecast, ue.now_ms, NO)

        choice.load_curves(model, work, row.tb_bits)
        work.nack_price = price.current(model, ue)
        row.memo.fresh, row.memo.rated = ue.reported and ue.taken_ms == 0, ue.belief.outcomes > 0
        choice.choose(model, table, ue, current, work, row)
        row.memo.time_ms, row.memo.report_db = ue.now_ms, ue.report_db
        if not row.memo.rated:  # no outcome yet says that the report is wrong
            row.mcs = look_up(look_up_grid, row.tb_bits, row.snr_db, row.mcs_min, row.mcs_max)
            row.explored = False
        row.memo.lowest = row.mcs == row.mcs_min


@fast
def _outcome(
    model: Any, table: Any, ue: Any, work: Any, mcs: int, time_ms: float, nack: bool
) -> None:
    """Learn from one block, about the SINR and about whether its MCS works at all."""
    f, broken = work.forecast, ue.broken
    reports.apply(model, ue, ue.belief, f, time_ms, YES)
    threshold: float = np.float64(work.threshold[mcs])
    blur = np.float64(work.spread[mcs]) ** 2
    low, high, odds, other = threshold, OPEN, 0.0, FALSE_ACK
    if nack:
        odds = math.exp(broken[mcs])
        floor = qtable.error_floor(model, table, mcs)
        low, high, other = -OPEN, threshold, model.lapse + floor / (1 - floor) + odds
    likelihood = belief.observe(model, ue.belief, f, time_ms, low, high, NO, blur, other)
    if nack:
        broken[mcs] = min(broken[mcs] - math.log(clip(likelihood - odds, 0.01, 1.0)), 8.0)
    else:
        broken[mcs] = max(min(broken[mcs], model.broken_log_odds) - 2, -20.0)
    usual = model.broken_log_odds
    for each in range(MCS_SLOTS):  # an MCS may break, or mend
        broken[each] += (usual - broken[each]) * (1 / BROKEN_MEMORY)


@entry
def learn(models: Any, table: Any, ues: Any, rows: Any, scratch: Any) -> None:
    model, work = models[0], scratch[0]
    for row in rows:
        ue, mcs, memo = ues[row.ue], row.mcs, row.memo
        blocks = float(row.acks) + float(row.nacks)
        choice.load_curves(model, work, row.tb_bits)
        ue.blocks += 0.2 * (blocks - ue.blocks)

        if row.acks and ue.nack_run > price.OUTAGE_BLOCKS:  # what an outage taught is no guide
            level = math.exp(WARP * ue.report_db) if ue.reported else work.threshold[mcs]
            belief.start(model, ue.belief, level)
            for each in range(MCS_SLOTS):
                ue.broken[each] = model.broken_log_odds
        ue.nack_run = 0 if row.acks else ue.nack_run + min(blocks, 20.0)

        if mcs == row.chosen_mcs:
            price.settle(model, ue, row)
        rated, acked = memo.rated and mcs == row.chosen_mcs, row.acks / blocks
        works = ue.broken[mcs] < -3  # one UE's broken MCS is no lesson for the others
        # A block with nothing to be compared with is counted, but corrects nothing.
        qtable.record(
            model, table, memo.state, mcs, acked, memo.modelled if rated and works else acked
        )
        if rated and works and memo.modelled > qtable.SAFE_FROM:
            qtable.record(model, table, qtable.SAFE, mcs, acked, memo.modelled)

        split = int(min(blocks, MAX_SPLIT))
        for i in range(split):  # counts are spread evenly over the time the decision was held
            owed = ue.carry + row.nacks / blocks
            nack = row.acks == 0 or (row.nacks > 0 and owed >= 0.5)
            ue.carry = owed - nack
            _outcome(model, table, ue, work, mcs, memo.time_ms + ue.gap_ms * i / split, nack)
            if rated and works and ue.reported:
                surprise.watch(model, ue, memo.expected, nack)
            if rated and works and memo.fresh:
                direct.learn(ue.direct, memo, work.threshold[mcs], work.spread[mcs], nack)
