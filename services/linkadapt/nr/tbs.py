"""Transport block sizes, by TS 38.214 5.1.3.2."""

import math
from bisect import bisect_left
from numbers import Integral, Real

from linkadapt.errors import InputError

MODULATION_ORDERS = (2, 4, 6, 8, 10)

# Table 5.1.3.2-1, as runs of equal steps.
_SMALL_SIZES = (
    *range(24, 193, 8),
    *range(208, 385, 16),
    *range(408, 577, 24),
    *range(608, 769, 32),
    *range(808, 929, 40),
    984,
    1032,
    1064,
    *range(1128, 1353, 32),
    *range(1416, 1929, 64),
    *range(2024, 2281, 64),
    *range(2408, 2857, 64),
    2976,
    3104,
    *range(3240, 3753, 128),
    3824,
)


def check_whole(name: str, value: object, lowest: int, highest: int) -> int:
    """`value` as an int, or an error that names the argument and its range."""
    if not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{name} must be an integer from {lowest:,} to {highest:,}, not {value!r}")
    return int(value)


def check_format(modulation_order: int, code_rate: float, layers: int) -> None:
    """Refuse a modulation order, code rate or number of layers that NR does not have."""
    if not isinstance(modulation_order, Integral) or modulation_order not in MODULATION_ORDERS:
        raise InputError(
            f"modulation_order is bits per symbol: 2, 4, 6, 8 or 10, not {modulation_order!r}"
        )
    if not isinstance(code_rate, Real) or not 0 < float(code_rate) < 1:
        raise InputError(f"code_rate must lie between 0 and 1, as 754 / 1024 does, not {code_rate}")
    check_whole("layers", layers, 1, 4)


def transport_block_size(
    prbs: int,
    data_re_per_prb: int,
    modulation_order: int,
    code_rate: float,
    layers: int = 1,
    tb_scaling: float = 1.0,
) -> int:
    """Payload bits of an allocation. `data_re_per_prb` leaves out DM-RS and overhead."""
    check_format(modulation_order, code_rate, layers)
    if tb_scaling not in (1.0, 0.5, 0.25):
        raise InputError(f"tb_scaling must be 1, 0.5 or 0.25, not {tb_scaling}")
    per_prb = min(156, check_whole("data_re_per_prb", data_re_per_prb, 1, 168))
    elements = per_prb * check_whole("prbs", prbs, 1, 275)
    info = tb_scaling * elements * code_rate * int(modulation_order) * int(layers)
    if info <= 3824:
        step = 2 ** max(3, int(info).bit_length() - 7)
        return _SMALL_SIZES[bisect_left(_SMALL_SIZES, step * (info // step))]
    step = 2 ** (int(info - 24).bit_length() - 6)
    rounded = max(3840, step * math.floor((info - 24) / step + 0.5))  # ties go up
    if code_rate <= 1 / 4:
        blocks = math.ceil((rounded + 24) / 3816)
    else:
        blocks = math.ceil((rounded + 24) / 8424) if rounded > 8424 else 1
    return 8 * blocks * math.ceil((rounded + 24) / (8 * blocks)) - 24


MIN_TB_BITS = _SMALL_SIZES[0]
MAX_TB_BITS = transport_block_size(275, 156, 10, 948 / 1024, layers=4)


def check_tb_bits(tb_bits: int) -> int:
    """Refuse a block size outside NR's range."""
    return check_whole("tb_bits", tb_bits, MIN_TB_BITS, MAX_TB_BITS)
