"""Rate matching by TS 38.212 5.4.2, with no limit on the circular buffer.

The bits of a code block leave in the order selected. The interleaver of 5.4.2.2 then only means
reading them as Qm rows with one symbol a column, which the modem does in place.
"""

from numpy.typing import NDArray

from linkadapt.phy.layout import CORE_ROWS, PUNCTURED_COLUMNS
from linkadapt.phy.simd import LANES, Record, inline, load, maximum, minimum, routine
from linkadapt.phy.workspace import LLR_LIMIT, copy, store_first


@inline
def block_symbols(layout: Record, block: int) -> tuple[int, int]:
    """A code block's first symbol and its number of symbols. The last blocks get any extra."""
    groups = layout.coded_bits // (layout.modulation_order * layout.layers)
    each = groups // layout.code_blocks
    first_longer = layout.code_blocks - groups % layout.code_blocks
    before = block * each + (block - first_longer if block > first_longer else 0)
    return before * layout.layers, (each + (block >= first_longer)) * layout.layers


@routine
def rows_reached(layout: Record, version: int, count: int) -> int:
    """A bit mask of the core's rows, and of those whose parity a transmission touches."""
    rows, at = (1 << CORE_ROWS) - 1, layout.version_start[version]
    while count:
        at, length = _run(layout, at, count)
        first = at // layout.lifting - layout.info_columns
        if first >= 0:
            last = (at + length - 1) // layout.lifting - layout.info_columns
            rows |= (2 << last) - (1 << first)
        at, count = at + length, count - length
    return rows


@routine
def select(layout: Record, work: Record, version: int, stream: NDArray, count: int) -> None:
    """Read `count` bits of `work.codeword` into `stream`."""
    at, done = layout.version_start[version], 0
    while done < count:
        at, length = _run(layout, at, count - done)
        copy(work.codeword, at, stream, done, length)
        at, done = at + length, done + length


@routine
def combine(layout: Record, work: Record, version: int, stream: NDArray, count: int) -> None:
    """Add `count` LLRs of `stream` to `work.soft`, where `select` took their bits."""
    at, done = layout.version_start[version], 0
    while done < count:
        at, length = _run(layout, at, count - done)
        for i in range(0, length, LANES):
            total = load(work.soft, at + i) + load(stream, done + i)
            store_first(
                work.soft, at + i, maximum(minimum(total, LLR_LIMIT), -LLR_LIMIT), length - i
            )
        at, done = at + length, done + length


@inline
def _run(layout: Record, at: int, wanted: int) -> tuple[int, int]:
    """The start and length of the next unbroken run of the buffer, which skips filler bits."""
    parity_start = layout.info_columns * layout.lifting
    end = parity_start + layout.rows * layout.lifting
    if at == end:
        at = PUNCTURED_COLUMNS * layout.lifting
    if layout.block_bits <= at < parity_start:
        at = parity_start
    length = (layout.block_bits if at < parity_start else end) - at
    return at, length if length < wanted else wanted
