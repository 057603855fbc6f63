import csv

import numpy as np
import pytest

from linkadapt import nr
from linkadapt.errors import InputError
from linkadapt.nr import tbs


def rows(shared, name):
    with (shared / "nr" / name).open() as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


@pytest.mark.parametrize(("kind", "first"), [("mcs", 0), ("cqi", 1)])
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_the_tables_are_those_of_the_specification(shared, kind, first, number):
    table = getattr(nr, f"{kind}_table")(number)
    expected = [row for row in rows(shared, f"{kind}_tables.csv") if row["table"] == number]
    assert list(table.modulation_order[first:]) == [row["qm"] for row in expected]
    assert list(table.code_rate[first:] * 1024) == [row["rate_x1024"] for row in expected]


def test_the_small_block_sizes_are_those_of_the_specification(shared):
    assert list(tbs._SMALL_SIZES) == [row["tbs"] for row in rows(shared, "tbs_table.csv")]


def test_block_sizes_match_matlab(shared):
    for row in rows(shared, "tbs_cases.csv"):
        per_prb = 12 * row["n_symbols"] - row["n_dmrs_re_per_prb"] - row["n_overhead_per_prb"]
        size = nr.transport_block_size(
            prbs=int(row["n_prb"]),
            data_re_per_prb=int(per_prb),
            modulation_order=int(row["qm"]),
            code_rate=row["rate_x1024"] / 1024,
            layers=int(row["layers"]),
            tb_scaling=row["tb_scaling"],
        )
        assert size == row["tbs"], row


def test_the_largest_256qam_block_has_its_well_known_size():
    assert nr.transport_block_size(273, 156, 8, 948 / 1024, 4) == 1_277_992


@pytest.mark.parametrize(
    "bad",
    [
        {"prbs": 0},
        {"prbs": 6.5},
        {"data_re_per_prb": 169},
        {"modulation_order": 16},
        {"code_rate": 754},
        {"code_rate": float("nan")},
        {"layers": 5},
        {"tb_scaling": 2},
    ],
)
def test_an_impossible_allocation_names_its_field(bad):
    good = {"prbs": 6, "data_re_per_prb": 138, "modulation_order": 2, "code_rate": 0.1}
    with pytest.raises(InputError, match=next(iter(bad))):
        nr.transport_block_size(**good | bad)


def test_the_quantiser_follows_equation_7():
    snr_db = [-np.inf, -5, -0.01, 0, 17.5, 39.99, 40, np.inf]
    assert list(nr.quantise(snr_db, 10, -5, 40)) == [0, 0, 0, 1, 4, 8, 9, 9]
    with pytest.raises(InputError, match="NaN"):
        nr.quantise([np.nan], 10)
