"""The constants of `tracking-q`, packed with an agent's curves into one record for the kernels."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkadapt import nr
from linkadapt.policies.base import Link
from linkadapt.policies.tracking.state import FILTERS, HOME, JUMPS, MCS_SLOTS, WARP

MAX_SIZES = 32


@dataclass(frozen=True)
class Constants:
    """One set for every channel, found by a search over randomised ones."""

    # Fading. Filter 0 is for a UE at rest, and the others share the Doppler range.
    slowest_hz: float = 1.2
    fastest_hz: float = 200.0
    damping: float = 0.6
    depth_db: float = 3.0
    rest_depth_db: float = 0.1
    depth_rate: float = 0.015
    depth_share: float = 0.7  # of the variance that scales with the depth
    drift_db: float = 1.5  # of the mean, in a second
    rest_drift_db: float = 0.1
    switch_per_ms: float = 1e-4  # how often a UE changes its speed
    block_noise_db: float = 0.6
    block_noise_rate: float = 0.1
    lapse: float = 1e-3  # the chance of a NACK at any SINR
    # Reports.
    bias_db: float = 2.2
    bias_drift_db: float = 0.15
    report_noise_db: float = 1.0
    report_noise_rate: float = 0.15
    stray_report: float = 1e-3  # the likelihood of a report that says nothing
    stray_per_ms: float = 1e-3  # more, for one from before the latest outcome
    report_age_ms: float = 2.5
    # Jumps.
    jump_step_db: float = 2.0
    jump_blur_db: float = 0.7
    jump_share: float = 0.003  # of the time, at least
    first_jump_share: float = 0.04
    jump_scale_db: float = 12.0
    upward_jumps: float = 0.5  # for each downward one
    jump_ms: float = 25.0
    jump_walk_per_ms: float = 0.01
    habit_ms: float = 1500.0
    settle_ms: float = 60.0  # a jump that lasts so long moves the mean
    way_back: float = 0.1  # the habit of returning from such a jump down
    way_back_down: float = 0.03
    # The value of information.
    curiosity: float = 2.5
    rest_curiosity: float = 1.0
    priced_curiosity: float = 0.1
    probe_gain: float = 5.0
    probe_gap_ms: float = 3.0
    # The price of a NACK.
    first_price: float = 0.5
    price_rate: float = 0.0005
    first_price_rate: float = 0.005
    price_settling: float = 1000.0  # outcomes
    foresight: float = 0.5  # the share of the expected NACK in the price's error
    debt_price: float = 0.005
    debt_rate: float = 0.0005
    # The shared table, and an MCS that always fails.
    prior_visits: float = 100.0
    pool_visits: float = 100.0
    table_memory: float = 5000.0  # visits of a state
    broken_log_odds: float = -6.0
    x1: float = 1.0
    x2: float = 1.0
    x3: float = 1.0


MODEL = np.dtype(
    [
        *((name, "f8") for name in asdict(Constants())),
        ("bler_target", "f8"),
        ("filters", "i8"),  # LLVM will not vectorise a loop that it knows to be so short
        ("rad_per_ms", "f8", FILTERS),
        ("depth", "f8", FILTERS),
        ("drift_per_ms", "f8", FILTERS),
        ("jump_gain", "f8", JUMPS),
        ("jump_prior", "f8", JUMPS),
        ("efficiency", "f8", MCS_SLOTS),
        ("mcs_count", "i8"),
        ("size_count", "i8"),
        ("log_size", "f8", MAX_SIZES),
        ("threshold", "f4", (MAX_SIZES, MCS_SLOTS)),  # the level at which half the blocks fail
        ("spread", "f4", (MAX_SIZES, MCS_SLOTS)),  # relative to it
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
    sizes, count = grid.mid_db.shape
    model["size_count"], model["mcs_count"] = sizes, count
    model["efficiency"][:count] = link.spectral_efficiency
    model["log_size"][:sizes] = np.log(grid.tb_bits)
    model["threshold"][:sizes, :count] = np.exp(WARP * grid.mid_db)
    model["spread"][:sizes, :count] = WARP * grid.spread_db
    return packed
