"""Finding a BLER curve's place and width with few blocks, and the curves that we ship."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_ndtr

from linkadapt import nr, phy

_SEARCH_DB = (-30.0, 50.0)
# Each round's share of the blocks, and its SNRs in spreads from the middle found so far. The later
# rounds cover BLERs from 70% down to 3%, where link adaptation works.
_ROUNDS = (
    (0.15, np.linspace(-3, 3, 8)),
    (0.25, np.linspace(-1, 2, 8)),
    (0.6, np.linspace(-0.5, 1.9, 8)),
)

# Every size that TS 38.214 allows up to 384 bits, where rounding to whole symbols makes the curves
# jump. Neighbouring sizes stand on both sides of a change of base graph, CRC or segmentation.
SIZES = (
    *range(24, 193, 8),
    *sorted([*range(208, 385, 16), 292, 293]),
    *(408, 552, 704, 1024, 1480, 2024, 2856, 3824, 3825, 5632, 8424, 8425),
    *(16_824, 33_672, 134_760, 404_328),
)
HARQ_SIZES = (24, 104, 292, 293, 1024, 3824, 3825, 8424, 33_672)


class Fit(NamedTuple):
    """BLER = Q((snr_db - mid_db) / spread_db)."""

    mid_db: float
    spread_db: float
    blocks: int


def count_failures(
    link: phy.Backend, mcs: int, snr_db: NDArray, each: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """How many of `each` blocks at each SNR fail all their transmissions."""
    return (~send(link, mcs, np.repeat(snr_db, each), rng).ack).reshape(-1, each).sum(axis=1)


def send(link: phy.Backend, mcs: int, snr_db: NDArray, rng: np.random.Generator) -> phy.Sent:
    """One block for each SNR, which all its transmissions meet."""
    levels = np.repeat(snr_db[:, None], link.max_transmissions, axis=1)
    return link.send(np.full(len(levels), mcs), levels, rng.bit_generator.random_raw(len(levels)))


def fit_curve(link: phy.Backend, mcs: int, blocks: int, rng: np.random.Generator) -> Fit:
    """Bisect with single blocks, then fit by maximum likelihood in rounds that close in."""
    # The spread falls as the root of a code block's length, and slowly with their number.
    guess_db = 10 / math.sqrt(min(link.tb_bits, 8424)) * min(1, 8424 / link.tb_bits) ** 0.2
    low_db, high_db = _SEARCH_DB
    while high_db - low_db > 2 * guess_db:
        mid_db = (low_db + high_db) / 2
        passed = send(link, mcs, np.array([mid_db]), rng).ack[0]
        low_db, high_db = (low_db, mid_db) if passed else (mid_db, high_db)

    fit, points = Fit((low_db + high_db) / 2, guess_db, 0), np.empty((3, 0))
    for share, offsets in _ROUNDS:
        snr_db = fit.mid_db + offsets * fit.spread_db
        each = math.ceil(share * blocks / len(offsets))
        failures = count_failures(link, mcs, snr_db, each, rng)
        points = np.hstack([points, [snr_db, failures, each - failures]])
        fit = _most_likely(points, fit, guess_db)
    return fit


def _most_likely(points: NDArray, start: Fit, guess_db: float) -> Fit:
    snr_db, failures, passes = points
    scaled = (snr_db - start.mid_db) / guess_db

    def cost(x: NDArray) -> float:
        margin = (scaled - x[0]) * np.exp(-x[1])
        likelihood = failures @ log_ndtr(-margin) + passes @ log_ndtr(margin)
        # Weak priors keep the fit finite when few blocks split cleanly into failed and passed.
        return x[0] ** 2 / 200 + 2 * x[1] ** 2 - likelihood

    shift, log_spread = minimize(cost, [0, 0], method="L-BFGS-B", bounds=[(-30, 30), (-3, 3)]).x
    blocks = int(failures.sum() + passes.sum())
    return Fit(start.mid_db + shift * guess_db, guess_db * math.exp(log_spread), blocks)


def shipped_jobs() -> list[tuple[int, int]]:
    """Each number of transmissions and block size in nr/bler_curves.csv, in the file's order."""
    return [(sent, size) for sent in (1, 2, 3, 4) for size in (HARQ_SIZES if sent > 1 else SIZES)]


def shipped_rows(transmissions: int, tb_bits: int) -> Iterator[dict[str, float]]:
    """The rows of nr/bler_curves.csv for one job: every modulation and rate of the four tables."""
    # The default block size gets the most care, and HARQ curves, which cost far more, the least.
    budget_bits = (4_000_000 if transmissions == 1 else 250_000) * (5 if tb_bits == 1024 else 1)
    blocks = min(
        max(budget_bits // tb_bits, 64 if transmissions == 1 else 32),
        20_000 if tb_bits == 1024 else 4000,
    )
    seen = set()
    for number in (1, 2, 3, 4):
        link = phy.backend(mcs_table=number, tb_bits=tb_bits, max_transmissions=transmissions)
        table = nr.mcs_table(number)
        for mcs, pair in enumerate(zip(table.modulation_order, table.code_rate, strict=True)):
            if pair in seen:
                continue
            seen.add(pair)
            rng = np.random.default_rng([number, mcs, transmissions, tb_bits])
            fit = fit_curve(link, mcs, blocks, rng)
            yield {
                "modulation_order": pair[0],
                "rate_x1024": pair[1] * 1024,
                "transmissions": transmissions,
                "tb_bits": tb_bits,
                "mid_db": round(fit.mid_db, 3),
                "spread_db": round(fit.spread_db, 3),
                "blocks": fit.blocks,
            }
