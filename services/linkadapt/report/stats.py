"""Confidence intervals for means over independent runs."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


def half_width(values: ArrayLike) -> float:
    """Half the width of the mean's Student-t 95% interval. NaN for fewer than two values.

    Missing values (NaN) are left out, as they are from a pandas mean.
    """
    sample = np.asarray(values, dtype=float).ravel()
    sample = sample[~np.isnan(sample)]
    if sample.size < 2:
        return math.nan
    return float(stdtrit(sample.size - 1, 0.975) * sample.std(ddof=1) / math.sqrt(sample.size))
