import numpy as np
import pytest

from linkadapt.channel.antenna import Setting
from linkadapt.errors import InputError
from linkadapt.report.csv import write_csv
from linkadapt.sim.network_layout import Layout
from linkadapt.sim.network_settings import NetworkPlan

ON_THE_MAP = "site,latitude,longitude\nA,60.0,25.0\nB,60.01,25.01\n"
SETTING = "cell,azimuth_deg,tilt_deg,horizontal_width_deg,vertical_width_deg\n"


@pytest.fixture
def layout(tmp_path):
    def read(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        return Layout(NetworkPlan(**{f"{name}_file": f"{name}.csv" for name in texts}), tmp_path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "x_m,y_m,height_m\n0,0,30\n250.5,-100,20\n",
        "\ufeffSite plan\r\n\r\nY (m);X (m);Height (m)\r\n0;0;30\r\n-100;250,5;20\r\n;;\r\n",
        "Easting [km]\tnorthing_km\tantenna height\n0\t0\t30\n0.2505\t-0.1\t20",
    ],
)
def test_a_site_becomes_three_cells_however_the_file_was_saved(layout, text):
    cells = layout(sites=text).cells
    assert cells.position_m == pytest.approx(np.array([[0, 0]] * 3 + [[250.5, -100]] * 3))
    assert cells.height_m.tolist() == [30] * 3 + [20] * 3
    assert cells.bearing_deg.tolist() == [60, 180, 300] * 2
    assert cells.power_dbm.tolist() == [44] * 6


def test_with_bearings_each_row_is_a_cell(layout):
    read = layout(
        sites="name,x,y,azimuth,tilt,power (dBm),owner\n007,0,0,-90,4,40,a\n007,0,0,90,6,46,b\n"
    )
    assert read.cells.bearing_deg.tolist() == [270, 90]
    assert read.cells.mechanical_tilt_deg.tolist() == [4, 6]
    assert read.cells.power_dbm.tolist() == [40, 46]
    assert read.sites.names == ["007", "007"]
    assert "Its columns owner were not used." in read.notes()


def test_latitude_and_longitude_become_metres_from_the_first_site(layout):
    read = layout(sites=ON_THE_MAP, ues="lon,lat\n25.005,60.005\n")
    assert read.cells.position_m[3] == pytest.approx([556, 1112], abs=0.1)
    assert read.ues_m[0] == pytest.approx([278, 556], abs=0.1)


def test_panels_a_few_metres_apart_count_as_one_site_for_the_service_area(layout):
    read = layout(sites="x,y,bearing\n0,0,0\n3,0,180\n503,0,0\n506,0,180\n")
    assert read.area.spacing_m == pytest.approx(501.5)


def test_saved_settings_read_back_the_same(layout, tmp_path):
    read = layout(sites=ON_THE_MAP)
    antennas = read.with_setting([1, 4], Setting(-20, -3, 22.5, 8))
    write_csv(read.table(antennas), tmp_path / "saved.csv")
    saved = (tmp_path / "saved.csv").read_text()
    assert layout(sites=ON_THE_MAP, antennas=saved).antennas == antennas
    with pytest.raises(InputError, match="line 5: cell 3 has another place or bearing"):
        layout(antennas=saved)


def test_cells_that_the_settings_file_leaves_out_keep_the_default(layout):
    antennas = layout(antennas=SETTING + "1,10,3,30,12\n").antennas
    assert antennas[:2] == [Setting(0, 0, 65, 10), Setting(10, 3, 30, 12)]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"sites": ""}, "no rows"),
        ({"sites": "x_m,y_m\n"}, "no rows"),
        ({"sites": "a,b\n1,2\n"}, "needs the columns x_m and y_m.*'a', 'b'"),
        ({"sites": "0,0\n200,0\n"}, "no header"),
        ({"sites": "x,y\n0,0\n9,9\n200,abc\n"}, "line 4, column 'y': 'abc' is not a number"),
        ({"sites": "x,y\n0,0\n9,9\n200,\n"}, "line 4, column 'y': an empty cell"),
        ({"sites": "x,y\n0,0\n9,9\n0,0\n"}, "line 4: this place is listed twice"),
        ({"sites": "x,y,bearing\n0,0,0\n0,0,360\n"}, "line 3: an earlier cell has the same"),
        ({"sites": "x,y,height\n0,0,-5\n"}, "'-5' is outside 0 to 1000"),
        ({"sites": "x,y,power (W)\n0,0,20\n"}, "give it in dbm"),
        ({"sites": "x,x_m,y\n0,0,0\n"}, "both 'x' and 'x_m'"),
        ({"sites": "x,y\n25.0,60.0\n25.01,60.01\n"}, "If x and y are degrees"),
        ({"sites": "site,x,y\nA,0,0\nB,9,9\nC,5,0\nTotal,14,9\n"}, "line 5 looks like .* totals"),
        ({"sites": "lat,lon\n116.39,39.95\n"}, "is outside -90 to 90"),
        ({"sites": "x,y\n0,0\n9,9\n200"}, "last line is unfinished"),
        ({"sites": "x,y\n" + "".join(f"{i},0\n" for i in range(700))}, "2,100 cells"),
        ({"ues": "lat,lon\n60,25\n"}, "since the sites are placed in metres"),
        ({"ues": "x,y\n5,5\n400000,6000000\n"}, "line 3: this UE is .* far outside the network"),
        ({"sites": ON_THE_MAP, "ues": "x,y\n5,5\n"}, "latitude and longitude, as the sites"),
        ({"antennas": SETTING + "57,0,0,65,10\n"}, "'57' is outside 0 to 56"),
        ({"antennas": SETTING + "0.5,0,0,65,10\n"}, "is no cell"),
        ({"antennas": SETTING + "0,0,0,65,5\n"}, "'5' is outside 7.9 to 30"),
        ({"antennas": SETTING + "0,0,0,65,10\n0,0,3,65,10\n"}, "line 3: this cell is listed twice"),
        ({"antennas": "cell,tilt_deg\n0,3\n"}, "needs the columns cell, azimuth_deg"),
    ],
)
def test_a_bad_file_gets_an_error_that_names_the_cause(layout, texts, message):
    with pytest.raises(InputError, match=message):
        layout(**texts)
