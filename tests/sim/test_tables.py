import numpy as np
import pytest

from linkadapt.errors import InputError
from linkadapt.sim import tables
from linkadapt.sim.tables import name_and_unit, open_table

CLEAN = "name,x,y\na,1.5,-2\nb,2.25,1200\nc,-3,4\n"


def opened(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode())
    return open_table(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n") + ",,,\n",
        CLEAN.replace("\n", "\n \n"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"'),
        CLEAN.replace("1200", '"1,200"').replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("name,x,y", "Name , X (m),Y_"),
        CLEAN.replace("name,x,y", "name,x,y\n,m,m"),
        "Sites, as of 2024\n\n" + CLEAN,
        "sep=,\nExported,2024-01-02,\n" + CLEAN,
        CLEAN.replace("b,", "name,x,y\nb,"),
        CLEAN + "d,7",
    ],
)
def test_a_file_gives_the_same_numbers_however_it_was_saved(tmp_path, text):
    table = opened(tmp_path, text)
    frame = table.read()
    assert table.numbers(frame[table.find("x")[0]]).tolist() == [1.5, 2.25, -3]
    assert table.numbers(frame[table.find("y")[0]]).tolist() == [-2, 1200, 4]


def test_one_column_of_decimal_commas_is_not_two_columns(tmp_path):
    table = opened(tmp_path, "sinr\n12,5\n-3,25\n7\n")
    assert table.numbers(table.read()["sinr"]).tolist() == [12.5, -3.25, 7]


def test_ragged_rows_keep_their_columns_and_line_numbers_in_every_block(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_CHARS", 1)
    table = opened(tmp_path, "a,b,c\n1,2,3\n\n4,5\n6,7,8,9,10\n11,12,13\n")
    frame = table.read()
    assert frame.index.tolist() == [2, 4, 5, 6]
    np.testing.assert_array_equal(table.try_numbers(frame["c"])[0], [3, np.nan, 8, 13])
    assert table.long_rows == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,oops\n", "line 3, column 'y': 'oops' is not a number"),
        ("x,y\n1,2\n3,\n", "line 3, column 'y': an empty cell"),
        ("x,y\n1,2\n3,inf\n", "line 3, column 'y'"),
        ('x,y\n1,750\n3,"1,000"\n', "decimal comma or a thousands comma"),
        ("x;y\n1;750\n3;1.000\n", "decimal point or a thousands point"),
        ("the x y\n1 2\n3 4\n", "more names than its rows"),
        ("x,y\n", "no rows of numbers"),
        ("", "no rows of numbers"),
        ("x\0,\0y\0\n", "not UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    def read():
        table = opened(tmp_path, text)
        table.numbers(table.read()["y"])

    with pytest.raises(InputError, match=message):
        read()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.csv"):
        open_table(tmp_path / "nothing.csv")


def test_a_unit_is_split_from_its_name():
    assert name_and_unit(" DL_SINR [dB]") == ("dlsinr", "db")
