"""Beam sweeping over a channel of discrete paths: equations 1-6 of Mota et al."""

import numpy as np
from numpy.typing import NDArray

from linkadapt.channel.arrays import Complex, dft_codebook, response

Angles = tuple[NDArray[np.float64], NDArray[np.float64]]  # azimuth, zenith: [slots, ues, paths]


class BeamSweep:
    """Picks the best pair of DFT beams at each sweep, and holds it until the next."""

    def __init__(
        self, ues: int, bs_array: tuple[int, int], ue_array: tuple[int, int], oversampling: int
    ) -> None:
        self._bs_array, self._ue_array = bs_array, ue_array
        # A beam pair is four one-dimensional beams: rows and columns, at each end.
        self._codebooks = [dft_codebook(n, oversampling) for n in (*bs_array, *ue_array)]
        self._held = np.zeros(ues, np.int64)

    def advance(
        self, gains: Complex, departure: Angles, arrival: Angles, sweeps: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """|w^H H f|^2 (equation 3) and the pair's index, each [slots, ues].

        `gains` is the diagonal of equation 6, and `sweeps` marks the slots that have a sweep.
        """
        factors = [*response(self._bs_array, *departure), *response(self._ue_array, *arrival)]
        best = self._best_pairs(gains[sweeps], [factor[sweeps] for factor in factors])
        pair = np.vstack([self._held, best])[np.cumsum(sweeps)]
        self._held = pair[-1]

        beams = np.unravel_index(pair, [len(codebook) for codebook in self._codebooks])
        for factor, codebook, beam in zip(factors, self._codebooks, beams, strict=True):
            gains = gains * np.einsum("supn,sun->sup", factor, codebook.conj()[beam])
        return np.abs(gains.sum(axis=-1)) ** 2, pair

    def _best_pairs(self, gains: Complex, factors: list[Complex]) -> NDArray[np.int64]:
        """Equation 1, [sweeps, ues]."""
        bs_rows, bs_columns, ue_rows, ue_columns = (
            factor @ codebook.conj().T
            for factor, codebook in zip(factors, self._codebooks, strict=True)
        )
        transmit = _kronecker(bs_rows, bs_columns) * gains[..., None]
        field = transmit.swapaxes(-1, -2) @ _kronecker(ue_rows, ue_columns)
        pairs = field.shape[-2] * field.shape[-1]
        return np.abs(field).reshape(*field.shape[:2], pairs).argmax(axis=-1)


def _kronecker(rows: Complex, columns: Complex) -> Complex:
    beams = rows.shape[-1] * columns.shape[-1]
    return (rows[..., :, None] * columns[..., None, :]).reshape(*rows.shape[:-1], beams)
