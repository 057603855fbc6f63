"""The constants of `tracking-q`, packed with an agent's curves into one record for the kernels."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkadapt import nr
from linkadapt.policies.base import Link
from linkadapt.policies.tracking.state import FILTERS, HOME, JUMPS, MCS_SLOTS, WARP

SIZES = len(nr.curve_grid(1).tb_bits)  # every MCS table is measured at the same block sizes


@dataclass(frozen=True)
class Constants:
    """One set for every channel, from a random search over simulated links of many kinds."""

    # Fading. Filter 0 is for a UE at rest, and the others share the Doppler range.
    slowest_hz: float = 1.2
    fastest_hz: float = 160.0
    damping: float = 0.64
    depth_db: float = 2.5
    rest_depth_db: float = 0.1
    depth_rate: float = 0.073
    depth_share: float = 0.98  # of the variance that scales with the depth
    drift_db: float = 2.2  # of the mean, in a second
    rest_drift_db: float = 0.1
    switch_per_ms: float = 0.00023  # how often a UE changes its speed
    block_noise_db: float = 0.89
    block_noise_rate: float = 0.054
    lapse: float = 0.002  # the chance of a NACK at any SINR
    # Reports.
    bias_db: float = 2.2
    bias_drift_db: float = 0.15
    report_noise_db: float = 0.92
    report_noise_rate: float = 0.2
    stray_report: float = 0.00029  # the likelihood of a report that says nothing
    stray_per_ms: float = 0.00055  # more, for one from before the latest outcome
    report_age_ms: float = 2.7
    direct_lead: float = 2.0  # in nats, from which the report alone is followed
    # Jumps.
    jump_step_db: float = 2.1
    jump_blur_db: float = 0.82
    jump_share: float = 0.00086  # of the time, at least
    first_jump_share: float = 0.029
    jump_scale_db: float = 14.0
    upward_jumps: float = 0.77  # for each downward one
    jump_ms: float = 17.0
    jump_ageing: float = 0.67
    jump_walk_per_ms: float = 0.044
    habit_ms: float = 700.0
    settle_ms: float = 31.0  # a jump that lasts so long moves the mean
    way_back: float = 0.15  # the habit of returning from such a jump down
    way_back_down: float = 0.012
    # The value of information.
    curiosity: float = 0.39
    rest_curiosity: float = 1.4
    curious_up_to_db: float = 2.1
    probe_gain: float = 1.4
    probe_gap_ms: float = 2.7
    # The price of a NACK, as log(1 + price / the UE's mean efficiency).
    first_price: float = 0.45
    max_price: float = 2.8
    price_rate: float = 0.00059
    first_price_rate: float = 0.011
    price_settling: float = 380.0  # outcomes
    foresight: float = 0.5  # the share of the expected NACK in the price's error
    debt_price: float = 0.34
    debt_guard: float = 0.049
    debt_grace: float = 2100.0  # blocks
    debt_rate: float = 0.02
    # The shared table, and an MCS that always fails.
    table_sigmas: float = 4.0  # of a count, that are put down to chance
    table_tolerance: float = 0.5  # and this share of it
    table_memory: float = 5000.0  # visits of a state
    broken_log_odds: float = -6.0


MODEL = np.dtype(
    [
        *((name, "f8") for name in asdict(Constants())),
        ("bler_target", "f8"),
        ("strictness", "f8"),  # added to the log price for targets other than 10%
        ("nack_weight", "f8"),  # gives every target about the same relative accuracy
        ("filters", "i8"),  # LLVM will not vectorise a loop that it knows to be so short
        ("rad_per_ms", "f8", FILTERS),
        ("depth", "f8", FILTERS),
        ("drift_per_ms", "f8", FILTERS),
        ("jump_gain", "f8", JUMPS),
        ("jump_prior", "f8", JUMPS),
        ("efficiency", "f8", MCS_SLOTS),
        ("mcs_count", "i8"),
        ("log_size", "f8", SIZES),
        ("threshold", "f4", (SIZES, MCS_SLOTS)),  # the level at which half the blocks fail
        ("spread", "f4", (SIZES, MCS_SLOTS)),  # relative to it
    ],
    align=True,
)


def pack(constants: Constants, link: Link) -> NDArray[Any]:
    """An array of one MODEL."""
    packed = np.zeros(1, MODEL)
    model, c = packed[0], constants
    for name, value in asdict(c).items():
        model[name] = value
    model["bler_target"], model["filters"] = link.bler_target, FILTERS
    model["strictness"] = max(1.3 * np.log(0.1 / link.bler_target), -1.0)
    model["nack_weight"] = (0.1 / link.bler_target) ** 0.9

    moving = np.arange(FILTERS) > 0
    doppler_hz = np.append(c.slowest_hz / 4, np.geomspace(c.slowest_hz, c.fastest_hz, FILTERS - 1))
    model["rad_per_ms"] = 2 * np.pi * doppler_hz / 1000
    model["depth"] = (WARP * np.where(moving, c.depth_db, c.rest_depth_db)) ** 2
    model["drift_per_ms"] = (WARP * np.where(moving, c.drift_db, c.rest_drift_db)) ** 2 / 1000

    jump_db = (np.arange(JUMPS) - HOME) * c.jump_step_db
    prior = np.exp(-abs(jump_db) / c.jump_scale_db) * np.where(jump_db > 0, c.upward_jumps, 1)
    prior[HOME] = 0
    model["jump_gain"] = np.exp(WARP * jump_db)
    model["jump_prior"] = prior / prior.sum()

    grid = nr.curve_grid(link.mcs_table)
    model["mcs_count"] = count = link.mcs_count
    model["efficiency"][:count] = link.spectral_efficiency
    model["log_size"] = np.log(grid.tb_bits)
    model["threshold"][:, :count] = np.exp(WARP * grid.mid_db)
    model["spread"][:, :count] = WARP * grid.spread_db
    return packed
