"""The LDPC encoder of TS 38.212 5.3.2."""

import numpy as np

from linkadapt.phy.layout import CORE_ROWS
from linkadapt.phy.simd import LANES, Record, full, routine, store
from linkadapt.phy.workspace import fill, rotated


@routine
def add_parity(layout: Record, work: Record, rows: int) -> None:
    """Complete `work.codeword`, which holds a code block, for the rows in the bit mask `rows`.

    Each row's last edge is an unshifted parity column that the row alone then fixes. Columns are
    written in rising order, as a store runs over into the next.
    """
    size, info_columns, codeword = layout.lifting, layout.info_columns, work.codeword
    fill(codeword, layout.block_bits, info_columns * size, 0)  # filler bits

    # In the sum of the core's rows, all parity cancels but one shift of the first column.
    for at in range(0, size, LANES):
        parity = full(0, np.int16)
        for edge in range(layout.row_start[CORE_ROWS]):
            if layout.column[edge] < info_columns:
                shift = layout.shift[edge] - layout.first_parity_shift
                if shift < 0:
                    shift += size
                parity ^= rotated(codeword, layout.column[edge] * size, size, shift + at)
        store(codeword, info_columns * size + at, parity)

    for row in range(layout.rows):
        if row == CORE_ROWS - 1 or not rows >> row & 1:  # the sum stood in for the core's last row
            continue
        last = layout.row_start[row + 1] - 1
        for at in range(0, size, LANES):
            parity = full(0, np.int16)
            for edge in range(layout.row_start[row], last):
                parity ^= rotated(
                    codeword, layout.column[edge] * size, size, layout.shift[edge] + at
                )
            store(codeword, layout.column[last] * size + at, parity)
