"""How a transport block is cut up and coded: every size that the kernels need, in one record."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linkadapt.phy.crc import CRC16, CRC24A, CRC24B, CRC_BITS

MAX_LIFTING, MAX_ROWS, MAX_COLUMNS, MAX_EDGES = 384, 46, 68, 316
CORE_ROWS = 4  # the rows that every code rate uses; each later row adds one parity column
PUNCTURED_COLUMNS = 2  # never sent

# Lifting size -> its set, TS 38.212 table 5.3.2-1.
LIFTING_SETS = {
    base << power: index
    for index, base in enumerate((2, 3, 5, 7, 9, 11, 13, 15))
    for power in range(8)
    if base << power <= MAX_LIFTING
}
# Where each redundancy version starts in the circular buffer, in columns: table 5.4.2.1-2.
_VERSION_STARTS = {1: (0, 17, 33, 56), 2: (0, 13, 25, 43)}

LAYOUT = np.dtype(
    [
        ("tb_bits", "i8"),  # A
        ("tb_crc", "i8"),
        ("code_blocks", "i8"),  # C
        ("share_bits", "i8"),  # what one code block carries of the transport block and its CRC
        ("block_bits", "i8"),  # K': the share, and the code block's own CRC if it has one
        ("block_crc", "i8"),  # the CRC that the block's bits end in
        ("coded_bits", "i8"),  # G
        ("modulation_order", "i8"),  # Qm
        ("layers", "i8"),
        ("lifting", "i8"),  # Z
        ("info_columns", "i8"),  # K / Z
        ("rows", "i8"),
        ("first_parity_shift", "i8"),
        ("version_start", "i8", 4),  # k0, in bits from the first punctured bit
        ("row_order", "i4", MAX_ROWS),
        ("row_start", "i4", MAX_ROWS + 2),  # each row's first edge
        ("column", "i4", MAX_EDGES),
        ("shift", "i4", MAX_EDGES),
    ],
    align=True,
)


def base_graph(tb_bits: int, code_rate: float) -> int:
    """TS 38.212 7.2.2, by the MCS's target rate and not the one that results."""
    small = tb_bits <= 292 or (tb_bits <= 3824 and code_rate <= 0.67)
    return 2 if small or code_rate <= 0.25 else 1


def block_layout(
    tb_bits: int,
    modulation_order: int,
    code_rate: float,
    coded_bits: int | None = None,
    layers: int = 1,
) -> NDArray[np.void]:
    """One LAYOUT record, by TS 38.212 7.2.1 and 5.2.2.

    Without `coded_bits`, the block gets the fewest symbols that hold it and its CRCs at the rate,
    and from which it can be decoded.
    """
    graph = base_graph(tb_bits, code_rate)
    tb_crc = CRC24A if tb_bits > 3824 else CRC16
    checked_bits, largest = tb_bits + CRC_BITS[tb_crc], 8448 if graph == 1 else 3840
    code_blocks = 1 if checked_bits <= largest else -(-checked_bits // (largest - 24))
    # Sizes by TS 38.214 divide evenly. Any other gets zeros after its CRC.
    share_bits = -(-checked_bits // code_blocks)
    block_bits = share_bits + 24 * (code_blocks > 1)
    if graph == 1:
        columns = 22
    else:
        columns = next(
            n for above, n in ((640, 10), (560, 9), (192, 8), (0, 6)) if checked_bits > above
        )
    lifting = min(size for size in LIFTING_SETS if columns * size >= block_bits)
    layout = code_layout(graph, lifting, block_bits)
    if coded_bits is None:
        symbols = int(np.ceil(code_blocks * block_bits / (code_rate * modulation_order)))
        while not _decodable(layout[0], symbols // code_blocks * modulation_order):
            symbols += 1
        coded_bits = symbols * modulation_order

    layout["tb_bits"], layout["tb_crc"] = tb_bits, tb_crc
    layout["code_blocks"], layout["share_bits"] = code_blocks, share_bits
    layout["block_crc"] = tb_crc if code_blocks == 1 else CRC24B
    layout["coded_bits"], layout["layers"] = coded_bits, layers
    layout["modulation_order"] = modulation_order
    return layout


def code_layout(graph: int, lifting: int, block_bits: int) -> NDArray[np.void]:
    """A LAYOUT record with only the LDPC code filled in, by TS 38.212 5.3.2."""
    info_columns, rows = (22, 46) if graph == 1 else (10, 42)
    edges = _edges()[_edges()[:, 0] == graph]
    # A column of nothing but filler bits adds zero to its checks.
    edges = edges[(edges[:, 2] * lifting < block_bits) | (edges[:, 2] >= info_columns)]
    row, column, shift = edges[:, 1], edges[:, 2], edges[:, 3 + LIFTING_SETS[lifting]] % lifting

    layout = np.zeros(1, LAYOUT)
    layout["lifting"], layout["block_bits"] = lifting, block_bits
    layout["info_columns"], layout["rows"] = info_columns, rows
    layout["version_start"] = (np.array(_VERSION_STARTS[graph]) + PUNCTURED_COLUMNS) * lifting
    layout["row_start"] = np.searchsorted(row, np.arange(MAX_ROWS + 2))
    layout["column"][0, : len(edges)], layout["shift"][0, : len(edges)] = column, shift
    # The first parity column has three edges in the core, and two of their shifts are equal.
    layout["first_parity_shift"] = np.bitwise_xor.reduce(
        shift[(row < CORE_ROWS) & (column == info_columns)]
    )
    # Light rows with one punctured column give the surest messages, so they go first.
    punctured = np.bincount(row, column < PUNCTURED_COLUMNS)
    layout["row_order"][0, :rows] = np.lexsort((np.bincount(row), punctured))
    return layout


def _decodable(layout: np.void, sent_bits: int) -> bool:
    """Can message passing find the punctured bits from a first transmission without noise?

    At the highest rate a few small blocks, such as 45 bits, leave every check two unknowns.
    """
    size, parity_start = layout["lifting"], layout["info_columns"] * layout["lifting"]
    parity_bits = sent_bits + PUNCTURED_COLUMNS * size - layout["block_bits"]
    if parity_bits >= CORE_ROWS * size:
        return True
    edges = slice(layout["row_start"][CORE_ROWS])
    bits = (np.arange(size) + layout["shift"][edges, None]) % size
    bits += layout["column"][edges, None] * size
    unknown = np.arange(parity_start + CORE_ROWS * size) >= parity_start + parity_bits
    unknown[: PUNCTURED_COLUMNS * size] = True
    while unknown[:parity_start].any():
        before = unknown.sum()
        for row in np.split(bits, layout["row_start"][1:CORE_ROWS]):
            unknown[row[:, unknown[row].sum(axis=0) == 1]] = False
        if unknown.sum() == before:
            return False
    return True


@cache
def _edges() -> NDArray[np.int64]:
    return np.loadtxt(Path(__file__).with_name("base_graphs.txt"), np.int64)
