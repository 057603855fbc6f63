"""3GPP NR tables, block sizes and the BLER curves measured with our PHY."""

from linkadapt.nr.curves import BlerCurves, CurveGrid, bler_curves, cqi_snr_db, curve_grid
from linkadapt.nr.tables import Table, cqi_table, default_cqi_table, mcs_table, quantise
from linkadapt.nr.tbs import MAX_TB_BITS, MIN_TB_BITS, check_tb_bits, transport_block_size

__all__ = [
    "MAX_TB_BITS",
    "MIN_TB_BITS",
    "BlerCurves",
    "CurveGrid",
    "Table",
    "bler_curves",
    "check_tb_bits",
    "cqi_snr_db",
    "cqi_table",
    "curve_grid",
    "default_cqi_table",
    "mcs_table",
    "quantise",
    "transport_block_size",
]
