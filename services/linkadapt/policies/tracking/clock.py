"""A UE's own clock: it never goes back, and runs at a pace that the filters cover."""

from typing import Any

from linkadapt.policies.tracking.maths import clip, fast

# Decisions further apart than this see only the slower part of a channel, such as shadowing.
# Time is then scaled, so that the same filters follow that.
SHORTEST_GAP_MS, LONGEST_GAP_MS = 0.1, 3.0
MAX_GAP_MS = 10_000.0
OUT_OF_ORDER_MS = 20.0  # a longer step back is a clock that was reset
STANDSTILL_MS = 0.25


@fast
def tick(ue: Any, caller_ms: float) -> float:
    """Move the clock on for a decision at the caller's time, and return by how much."""
    gap_ms = (caller_ms - ue.caller_ms) * ue.pace
    if not -OUT_OF_ORDER_MS < gap_ms < 0:
        ue.caller_ms = caller_ms
    gap_ms = min(gap_ms, MAX_GAP_MS) if gap_ms > 0 else STANDSTILL_MS

    # Near the median, so that pauses in the traffic do not count. It is in the caller's time.
    usual_ms = ue.gap_ms / ue.pace * (0.85 + 0.15 * clip(gap_ms / ue.gap_ms, 0.25, 2.0))
    usual_ms = clip(usual_ms, 1e-6, 1e7)
    ue.gap_ms = clip(usual_ms, SHORTEST_GAP_MS, LONGEST_GAP_MS)
    ue.pace = ue.gap_ms / usual_ms
    ue.now_ms += gap_ms
    ue.probed_ms += gap_ms
    return gap_ms
