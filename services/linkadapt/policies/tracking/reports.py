"""Which reports are new, when they were measured, and their place among the outcomes."""

import math
from typing import Any

import numpy as np

from linkadapt.policies.base import CQI_REPORT, NEW, REPEAT
from linkadapt.policies.tracking.belief import observe
from linkadapt.policies.tracking.clock import MAX_GAP_MS
from linkadapt.policies.tracking.maths import YES, clip, fast
from linkadapt.policies.tracking.state import CEILING_DB, FLOOR_DB, OPEN, WARP

LONGEST_PERIOD_MS = 160.0


@fast
def interval(cqi_db: Any, row: Any) -> tuple[float, float]:
    """The levels between which the row's report lies."""
    low_db = clip(row.snr_db, FLOOR_DB, CEILING_DB)
    if row.report != CQI_REPORT:
        return math.exp(WARP * (low_db - 0.05)), math.exp(WARP * (low_db + 0.05))
    low = math.exp(WARP * low_db) if row.cqi > 0 else -OPEN
    if row.cqi == len(cqi_db) - 1:
        return low, OPEN
    return low, math.exp(WARP * clip(cqi_db[row.cqi + 1], FLOOR_DB + 0.1, CEILING_DB + 0.1))


@fast
def receive(ue: Any, cqi_db: Any, row: Any, gap_ms: float) -> None:
    """Queue the row's report if it is new. `gap_ms` has passed since the UE's last decision."""
    ue.changed_ms += gap_ms
    ue.taken_ms += gap_ms
    if row.freshness == REPEAT:
        return
    report_db = np.float32(clip(row.snr_db, FLOOR_DB, CEILING_DB))
    if row.freshness == NEW:
        ue.taken_ms = 0
    elif report_db != ue.report_db or not ue.reported:
        # Reports come at least as often as they change.
        ue.period_ms = min(ue.period_ms * 1.05, ue.changed_ms, LONGEST_PERIOD_MS)
        ue.changed_ms, ue.taken_ms = max(gap_ms - ue.gap_ms, 0.0), 0
    elif ue.taken_ms >= ue.period_ms * 0.999:
        ue.taken_ms = 0
    else:
        return
    ue.report_db, ue.reported = report_db, True

    if row.freshness == NEW and row.clock:
        age_ms = clip((row.time_ms - row.report_time_ms) * ue.pace, 0.0, MAX_GAP_MS)
        time_variance = 0.0
    else:
        unseen_ms = clip(gap_ms - ue.gap_ms, 0.0, ue.period_ms)  # it came at some time in the gap
        age_ms = ue.belief.report_age_ms + unseen_ms / 2
        time_variance = ue.belief.report_age_variance + unseen_ms**2 / 12
    slot = min(ue.waiting_count, 1)
    ue.waiting_count = slot + 1
    ue.waiting_ms[slot] = ue.now_ms - age_ms
    ue.waiting[3 * slot], ue.waiting[3 * slot + 1] = interval(cqi_db, row)
    ue.waiting[3 * slot + 2] = time_variance


@fast
def apply(model: Any, ue: Any, belief: Any, f: Any, until_ms: float, consume: bool) -> None:
    """Teach `belief` the waiting reports up to a time; with `consume`, they stop waiting."""
    waiting, waiting_ms = ue.waiting, ue.waiting_ms
    used = 0
    while used < min(ue.waiting_count, 2) and waiting_ms[used] <= until_ms:
        time_ms, at = waiting_ms[used], 3 * used
        low, high = np.float64(waiting[at]), np.float64(waiting[at + 1])
        # The jump that a late report shows may be over.
        stray = model.stray_report + model.stray_per_ms * clip(belief.time_ms - time_ms, 0.0, 20.0)
        stray *= clip((high - low) / (2 * WARP * high), 0.05, 1.0)  # it is given for 2 dB
        blur = np.float64(waiting[at + 2])
        observe(model, belief, f, time_ms, low, high, YES, blur, stray)
        used += 1
    if consume and used:
        ue.waiting_count -= used
        waiting_ms[0] = waiting_ms[1]
        for i in range(3):
            waiting[i] = waiting[3 + i]
