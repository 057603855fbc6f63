"""Arithmetic without library calls or branches, so that loops around it vectorise."""

from typing import cast

import numpy as np

from linkadapt.jit import kernel

# Reordering is allowed, but not the assumption that nothing is NaN: `fading.advance` looks.
_OPTIONS = {
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # these kernels allocate nothing, so they need no reference counts
}
entry = kernel(**_OPTIONS)
# Only for other kernels to call, which saves compiling a way in from Python.
fast = kernel(no_cpython_wrapper=True, **_OPTIONS)
inlined = kernel(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


# For flags passed to kernels, where a literal would compile the callee once more.
YES, NO = cast(bool, np.True_), cast(bool, np.False_)


@inlined
def clip(value: float, lowest: float, highest: float) -> float:
    """NaN gives `lowest`, so nothing that is clipped can hand one on."""
    return min(value, highest) if value > lowest else lowest


@inlined
def normal(z: float) -> tuple[float, float]:
    """The standard normal distribution and density (Abramowitz and Stegun 26.2.19)."""
    x = min(abs(z), 8.0)
    a, b, c, d, e, f = 0.049867347, 0.0211410061, 0.0032776263, 3.80036e-5, 4.88906e-5, 5.383e-6
    root = 1 / (1 + x * (a + x * (b + x * (c + x * (d + x * (e + x * f))))))
    slope = a + x * (2 * b + x * (3 * c + x * (4 * d + x * (5 * e + x * 6 * f))))
    tails = root * root
    tails *= tails
    tails *= tails
    tails *= tails
    return (1 - tails / 2 if z > 0 else tails / 2), 8 * tails * root * slope


@inlined
def rough_normal(z: float) -> float:
    """The standard normal distribution to within 0.02, without tails."""
    x = clip(z / 2.1, -1.0, 1.0)
    return 0.5 + x * (0.75 - 0.25 * x * x)


@inlined
def swing(angle: float, damping: float) -> tuple[float, float]:
    """(c, s) with exp(angle * A) = c I + s A, for the oscillator A = [[0, 1], [-1, -2 damping]]."""
    x = min(angle, 14.0) / 16  # by then nothing is left of the start
    c = 1 - x * x * (0.5 - x * damping / 3)
    s = x * (1 - x * (damping - x * (4 * damping * damping - 1) / 6))
    c, s = c * c - s * s, 2 * s * (c - damping * s)  # four squarings undo the division by 16
    c, s = c * c - s * s, 2 * s * (c - damping * s)
    c, s = c * c - s * s, 2 * s * (c - damping * s)
    c, s = c * c - s * s, 2 * s * (c - damping * s)
    return c, s
