"""A rival to the filters: the SINR is the latest report, plus an offset and some scatter.

That is all there is to know when reports are fresh and exact, and it holds even where the channel
is too wild for the filters. Whichever has lately predicted the outcomes better makes the choice,
in those decisions that come with a new report.
"""

import math
from typing import Any

from linkadapt.policies.tracking.maths import clip, fast, normal
from linkadapt.policies.tracking.state import WARP

FIRST = (0.0, 4.0, 0.05, -2.0)  # a new UE's state.DIRECT
DRIFT_DB2 = 2e-5  # of the offset, per outcome
SCATTER_RATE = 0.1
LAPSE = 2e-3
MAX_LEAD = 15.0
HANDICAP = 0.015  # per outcome: the filters need a clear reason to be set aside


@fast
def forecast(direct: Any, report_db: float) -> tuple[float, float, float]:
    """The level's mean and variance, and the share of the variance that is knowable."""
    level = math.exp(WARP * (report_db + direct.offset_db))
    doubt_db2 = direct.offset_db2 + direct.scatter_db2
    return level, doubt_db2 * (WARP * level) ** 2, direct.offset_db2 / doubt_db2


@fast
def learn(direct: Any, memo: Any, threshold: float, spread: float, nack: bool) -> None:
    """A scalar Kalman filter on the offset, with the outcome as a probit observation."""
    sign = -1.0 if nack else 1.0
    scale = 1 / math.sqrt(direct.offset_db2 + direct.scatter_db2 + (spread / WARP) ** 2)
    margin_db = memo.report_db + direct.offset_db - math.log(threshold) / WARP
    z = clip(sign * margin_db * scale, -8.0, 8.0)
    chance, density = normal(z)
    hazard = density / (chance + LAPSE)
    step = direct.offset_db2 * scale
    direct.offset_db = clip(direct.offset_db + sign * step * hazard, -30.0, 30.0)
    doubt_db2 = direct.offset_db2 - step * step * hazard * (hazard + z) + DRIFT_DB2
    direct.offset_db2 = clip(doubt_db2, 1e-4, 4.0)
    slope = clip(-z * hazard * direct.scatter_db2 * scale * scale, -1.0, 3.0)
    direct.scatter_db2 = clip(direct.scatter_db2 * (1 + SCATTER_RATE * slope), 0.01, 25.0)

    rival = 1 - memo.filtered if nack else memo.filtered
    lead = direct.lead + math.log((chance + LAPSE) / (rival + LAPSE)) - HANDICAP
    direct.lead = clip(lead, -MAX_LEAD, MAX_LEAD)
