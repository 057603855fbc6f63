"""Uniform rectangular arrays with half-wavelength spacing, and their DFT codebooks."""

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complex128]


def _line(elements: int, direction: NDArray[np.float64]) -> Complex:
    """Unit-norm response of one line of elements: exp(j pi n direction), [..., elements]."""
    response = np.empty((*direction.shape, elements), np.complex128)
    response[..., 0] = 1 / np.sqrt(elements)
    if elements > 1:
        step = np.exp(1j * np.pi * direction)
        for n in range(1, elements):
            response[..., n] = response[..., n - 1] * step
    return response


def response(
    shape: tuple[int, int], azimuth_rad: NDArray[np.float64], zenith_rad: NDArray[np.float64]
) -> tuple[Complex, Complex]:
    """The vertical [..., rows] and horizontal [..., columns] factors of the steering vector.

    The vector itself is their Kronecker product, which is never needed whole.
    """
    rows, columns = shape
    return (
        _line(rows, np.cos(zenith_rad)),
        _line(columns, np.sin(azimuth_rad) * np.sin(zenith_rad)),
    )


def dft_codebook(elements: int, oversampling: int = 1) -> Complex:
    """Unit-norm beams of one line of elements, [beams, elements]."""
    beams = elements * oversampling if elements > 1 else 1
    return _line(elements, 2 * np.arange(beams) / beams)
