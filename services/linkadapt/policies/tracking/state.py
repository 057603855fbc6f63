"""What `tracking-q` stores.

An SINR is held as a *level*, exp(WARP * dB). That is about the fifth root of the power, in which
fading is close to Gaussian: deep fades are wider, in dB, than peaks.
"""

import math

import numpy as np

WARP = 0.05  # per dB
FLOOR_DB, CEILING_DB = -25.0, 50.0
FLOOR, CEILING = math.exp(WARP * FLOOR_DB), math.exp(WARP * CEILING_DB)
OPEN = 1e4  # the level at the open end of an interval

MCS_SLOTS = 32

# The Kalman filters lie side by side in one flat array, field F of filter k at [F + k]. With
# offsets known to the compiler, a loop over the filters becomes a few vector instructions.
FILTERS = 8
(
    MEAN, FADE, RATE, BIAS,  # the state
    MM, MF, MR, MB, FF, FR, FB, RR, RB, BB,  # its covariance
    WEIGHT,  # the chance that this filter has the right Doppler
    DEPTH,  # the variance of FADE, relative to MEAN squared
    D_FADE, D_RATE,  # how FADE and RATE would change with log DEPTH
    BANK_SIZE,
) = range(0, 19 * FILTERS, FILTERS)  # fmt: skip

# What each filter expects of one observation, laid out likewise.
(
    EXPECTED, VARIANCE,
    KNOWABLE,  # the part of VARIANCE that comes from doubt about the state
    WITH_MEAN, WITH_FADE, WITH_RATE, WITH_BIAS,  # covariances with the state
    D_EXPECTED,  # how EXPECTED would change with log DEPTH
    SCORE,  # once observed: the slope of the log likelihood in EXPECTED
    FORECAST_SIZE,
) = range(0, 10 * FILTERS, FILTERS)  # fmt: skip

# Jumps: the SINR may stand a whole number of steps away from what the filters say.
JUMPS, HOME = 16, 9

BELIEF = np.dtype(
    [
        ("time_ms", "f8"),
        ("bank", "f4", BANK_SIZE),
        ("jump", "f4", JUMPS),  # the chance of each offset now
        ("habit", "f4", JUMPS),  # and its share of recent time
        ("away_ms", "f4"),  # how long the present jump has lasted
        ("block_noise", "f4"),  # relative variances
        ("report_noise", "f4"),
        ("report_age_ms", "f4"),  # for reports that come without a time
        ("report_age_variance", "f4"),
        ("outcomes", "f4"),
        ("reports", "f4"),
        ("out_of_reach", "?"),  # the last report lay beyond every offset
    ],
    align=True,
)

# Fields that end in db2 are variances; `lead` is a log likelihood ratio over the filters.
DIRECT = np.dtype([(name, "f4") for name in ("offset_db", "offset_db2", "scatter_db2", "lead")])

UE = np.dtype(
    [
        ("belief", BELIEF),
        ("direct", DIRECT),
        ("caller_ms", "f8"),  # the caller's clock at the last decision
        ("now_ms", "f8"),  # our own, which never goes back
        # Up to two reports, the oldest and the newest, wait for the outcomes that precede them.
        ("waiting_ms", "f8", 2),
        ("waiting", "f4", 6),  # of each: lowest level, highest level, variance of its time
        ("report_db", "f4"),
        ("changed_ms", "f4"),  # how long ago the report last changed, at most
        ("taken_ms", "f4"),  # how long ago a report was last taken as new
        ("period_ms", "f4"),
        ("gap_ms", "f4"),  # the usual time between decisions
        ("pace", "f4"),  # our milliseconds in one of the caller's
        ("blocks", "f4"),  # the usual number of blocks that a decision is held for
        ("carry", "f4"),  # the fraction of a NACK that counts have left over
        ("probed_ms", "f4"),  # how long ago
        ("price", "f4"),
        ("debt", "f4"),
        ("priced", "f4"),  # outcomes since the price was last started
        ("target", "f4"),
        ("efficiency", "f4"),  # the mean delivered
        ("nack_run", "f4"),
        ("surprise", "f4", 2),  # evidence that outcomes are worse, and better, than modelled
        ("broken", "f4", MCS_SLOTS),  # log odds that each MCS always fails
        ("waiting_count", "u1"),
        ("reported", "?"),
        ("started", "?"),
    ],
    align=True,
)

MEMO = np.dtype(
    [
        ("time_ms", "<f8"),
        ("modelled", "<f4"),  # the chance of an ACK, before the table's correction
        ("expected", "<f4"),  # and after
        ("filtered", "<f4"),  # by the filters, even if they did not choose
        ("report_db", "<f4"),
        ("state", "u1"),  # in the table
        ("fresh", "?"),  # the report came with this decision
        ("rated", "?"),  # the three chances are for the MCS that was chosen
        ("lowest", "?"),  # no lower MCS was allowed
    ]
)

# Working space of one call.
SCRATCH = np.dtype(
    [
        ("belief", BELIEF),
        ("forecast", "f4", FORECAST_SIZE),
        ("jump", "f4", JUMPS),
        ("bold", "f4", JUMPS),
        ("sharpness", "f4", JUMPS),
        ("tb_bits", "i8"),  # the size that the next two are for
        ("threshold", "f4", MCS_SLOTS),
        ("spread", "f4", MCS_SLOTS),
        # The last choice, which `explain` shows.
        ("direct", "?"),
        ("level", "f8"),
        ("variance", "f8"),
        ("nack_price", "f8"),
        ("modelled", "f4", MCS_SLOTS),
        ("success", "f4", MCS_SLOTS),
        ("value", "f4", MCS_SLOTS),
        ("upside", "f4", MCS_SLOTS),
    ],
    align=True,
)
