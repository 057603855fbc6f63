import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkadapt.report.csv import read_csv, write_csv

MISREAD = ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", " =1", "007", "1e5", "1-2", "1/2", "TRUE", "'a"]


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", MISREAD)
def test_a_name_that_a_spreadsheet_would_misread_is_marked_as_text(name, tmp_path):
    frame = pd.DataFrame({"agent": [name], name: [-1.5]})
    write_csv(frame, tmp_path / "a.csv")
    assert cells(tmp_path / "a.csv") == [["agent", "'" + name], ["'" + name, "-1.5"]]
    pd.testing.assert_frame_equal(read_csv(tmp_path / "a.csv"), frame)


def test_ordinary_names_numbers_and_gaps_are_written_plainly(tmp_path):
    frame = pd.DataFrame({"agent": ["olla-0.1", "NA", "3gpp"], "ber": [0.1 + 0.2, np.nan, -2.0]})
    write_csv(frame, tmp_path / "a.csv")
    assert cells(tmp_path / "a.csv")[1:] == [
        ["olla-0.1", "0.30000000000000004"],
        ["NA", ""],
        ["3gpp", "-2.0"],
    ]
    pd.testing.assert_frame_equal(read_csv(tmp_path / "a.csv"), frame, check_exact=True)


def test_categories_are_guarded_and_the_frame_is_left_alone(tmp_path):
    frame = pd.DataFrame({"agent": pd.Categorical(["=a", "b"])})
    write_csv(frame, tmp_path / "a.csv")
    assert cells(tmp_path / "a.csv")[1:] == [["'=a"], ["b"]]
    assert list(frame["agent"]) == ["=a", "b"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@'\",;\t\r\n .01eEinfaé<", min_size=1), min_size=1, max_size=3))
def test_any_names_come_back_unchanged(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_csv(pd.DataFrame({"agent": names, "bler": 0.5}), path)
    assert list(read_csv(path)["agent"]) == names
