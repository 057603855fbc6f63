import csv

import numpy as np
import pandas as pd
import pytest

from linkadapt import nr
from linkadapt.errors import InputError
from linkadapt.sim import tables
from linkadapt.sim.channel import Setup
from linkadapt.sim.trace import TraceSettings
from linkadapt.sim.trace_columns import LogSettings
from linkadapt.sim.trace_log import read_log


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "log.csv").write_text(text)
        return read_log(tmp_path / "log.csv", LogSettings(**settings))

    return read


@pytest.fixture
def play(tmp_path):
    def play(text, slots, ues=1, slot_ms=1.0, seed=0, **settings):
        (tmp_path / "log.csv").write_text(text)
        rng = np.random.default_rng(seed)
        setup = Setup("deployment", ues, slots, slot_ms, 1, seed, rng, tmp_path)
        return TraceSettings(path="log.csv", **settings).build(setup).advance(slots)

    return play


def samples(log):
    return {s.name: (s.time_ms.tolist(), s.values.tolist()) for s in log.series}


@pytest.mark.parametrize(
    ("name", "is_cqi", "interval_ms", "ues", "count", "first", "assumption"),
    [
        ("car_cqi.txt", True, 1, 1, 60_000, 5, "--interval-ms"),
        ("robot_cqi.txt", True, 1, 1, 60_000, 10, "--snr-column 1"),
        ("two_ue_cqi.csv", True, 1, 2, 40_000, 9, "--snr-column 1,2"),
        ("srsran_metrics.csv", True, 250, 2, 999, 9, "--snr-column 'ul_sinr'"),
        ("drive_test.csv", True, 1000, 1, 285, 14, "--snr-column 'SNR'"),
        ("vehicle_sinr.txt", False, 55, 1, 1999, 17, "--time-column"),
        ("ns3_RxPacketTrace.txt", False, 1, 30, 1848, 44.0931, "--time-unit"),
    ],
)
def test_public_logs_are_read_as_they_are_and_each_assumption_names_its_option(
    shared, name, is_cqi, interval_ms, ues, count, first, assumption
):
    log = read_log(shared / "traces" / name)
    assert (log.is_cqi, log.interval_ms, len(log.series)) == (is_cqi, interval_ms, ues)
    assert sum(len(series.values) for series in log.series) == count
    assert log.series[0].values[0] == pytest.approx(first)
    assert any(note.startswith("Assumed") and assumption in note for note in log.notes)


def test_srsran_idle_periods_are_not_zero_db(shared):
    path = shared / "traces" / "srsran_metrics.csv"
    with path.open() as file:
        logged = [float(row["ul_sinr"]) for row in csv.DictReader(file)]
    log = read_log(path, LogSettings(snr_column="UL_SINR"))
    values = np.concatenate([series.values for series in log.series])
    np.testing.assert_allclose(values, [value for value in logged if value], rtol=1e-6)
    assert log.dropped == {"idle (exactly 0)": logged.count(0)}


def test_a_drive_test_keeps_its_measured_zeros(shared):
    log = read_log(shared / "traces" / "drive_test.csv", LogSettings(snr_column="snr"))
    assert (log.series[0].values == 0).any()
    assert log.dropped["no value"] == 531


def test_zeros_far_from_all_other_values_are_idle_unless_the_user_keeps_them(read):
    text = "time_ms,sinr\n" + "".join(f"{i},{(20 + i / 7) * (i % 3 > 0)}\n" for i in range(60))
    assert read(text).dropped == {"idle (exactly 0)": 20}
    assert read(text, zeros="keep").dropped == {}


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y.%m.%d_%H.%M.%S",
        "%Y-%m-%dT%H:%M:%S+01:00",
        "%Y/%m/%d %H:%M:%S.%f",
        "%d.%m.%Y %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d %b %Y %H:%M:%S",
        "%H:%M:%S",
    ],
)
@pytest.mark.parametrize("start", ["2024-02-01 23:59:58", "2024-02-12 23:59:58"])
def test_dates_in_any_spelling_run_on_past_midnight(read, spelling, start):
    times = pd.date_range(start, periods=4, freq="s").strftime(spelling)
    log = read("Timestamp;CQI\n" + "".join(f"{time};{i}\n" for i, time in enumerate(times)))
    assert samples(log) == {"CQI": ([0, 1000, 2000, 3000], [0, 1, 2, 3])}
    assert not log.series[0].cuts.size


@pytest.mark.parametrize(
    ("column", "first", "step"),
    [("time (s)", 5, 0.25), ("t_us", 0, 250_000), ("time", 1.7e9, 0.25), ("ts", 1.7e12, 250)],
)
def test_numeric_times_take_their_unit_from_the_name_or_the_epoch(read, column, first, step):
    log = read(f"{column},snr\n" + "".join(f"{first + i * step:f},{i}\n" for i in range(3)))
    assert log.series[0].time_ms.tolist() == [0, 250, 500]


@pytest.mark.parametrize(
    ("text", "option", "cure"),
    [
        ("time_ms,cqi,snr\n0,1,2\n1,3,4\n", "--cqi-column 'cqi'", {"cqi_column": "CQI"}),
        ("cqi\n1\n3\n", "--interval-ms", {"interval_ms": 5}),
        ("1\n3\n", "--cqi-column 1 or --snr-column 1", {"snr_column": 1, "interval_ms": 5}),
        ("time_ms,level\n0,1\n1,3\n", "--snr-column", {"snr_column": "level"}),
        ("time,cqi\n0,1\n1,3\n", "--time-unit", {"time_unit": "s"}),
        ("tx_time_s,rx_time_s,cqi\n0,1,1\n1,2,3\n", "--time-column", {"time_column": "rx_time_s"}),
    ],
)
def test_an_ambiguous_log_is_refused_with_the_option_that_settles_it(read, text, option, cure):
    with pytest.raises(InputError, match=option):
        read(text)
    assert read(text, **cure).series[0].values.tolist() == [1, 3]


def test_a_column_of_db_is_not_cut_down_to_the_values_that_could_be_cqi(read):
    with pytest.raises(InputError, match=r"line 18, column 'x': '16' is outside.*--snr-column"):
        read("x\n" + "".join(f"{i}\n" for i in range(30)), cqi_column="x", interval_ms=1)


def test_dropped_rows_are_counted_by_reason(read):
    rows = ["0,5G,7,x", "1,5G,-,x", "2,HSPA+,12,x", "2,5G,9,x", "2,5G,9,x", "?,5G,1,x", "3,5G,8,x"]
    log = read("time_s,NetworkMode,CQI,note\n" + "\n".join(rows) + "\n4,5G,1")
    assert samples(log) == {"CQI": ([0, 2000, 3000], [7, 9, 8])}
    reasons = ["no value", "not LTE or 5G", "repeated time", "no readable time"]
    assert log.dropped == dict.fromkeys([*reasons, "unfinished last line"], 1)


def test_ns3_links_are_told_apart_by_cell_and_direction_in_every_block(read, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_CHARS", 40)
    links = [("DL", 1, 10), ("UL", 1, 20), ("DL", 2, 30)]
    rows = [f"{t}\t{way}\t{cell}\t1\t{db}\t3\t0\n" for t in (1, 2) for way, cell, db in links]
    log = read("Time\tdirection\tcellId\trnti\tSINR(dB)\tCQI\tTBler\n" + "".join(rows))
    assert samples(log) == {
        f"rnti 1, cellId {cell}, direction {way}": ([0, 1000], [db, db]) for way, cell, db in links
    }


def test_a_last_line_cut_inside_its_last_value_is_dropped(read):
    log = read(" 9,12,\n" * 5 + " 9,1")
    assert log.series[1].values.tolist() == [12] * 5
    assert log.dropped == {"unfinished last line": 1}


def test_numbered_columns_are_one_ue_each(read):
    log = read("time_ms,CQI_UE1,cqi_ue2\n0,1,2\n5,3,\n10,5,6\n")
    assert samples(log) == {"CQI_UE1": ([0, 5, 10], [1, 3, 5]), "cqi_ue2": ([0, 10], [2, 6])}


def test_a_linear_sinr_becomes_db(read):
    log = read("time_ms,SINR (linear)\n0,10\n1,0\n2,1000\n")
    assert log.series[0].values == pytest.approx([10, 30])


def test_a_restarted_clock_does_not_interleave_two_runs(read):
    log = read("time_ms,snr\n" + "".join(f"{i % 30},{i}\n" for i in range(60)))
    assert samples(log) == {"snr": (list(range(60)), list(range(60)))}


def test_a_log_written_newest_first_is_sorted(read):
    assert samples(read("time_ms,snr\n2,7\n1,6\n0,5\n")) == {"snr": ([0, 1, 2], [5, 6, 7])}


def test_rows_under_a_coarse_clock_are_spread_over_its_tick(read):
    log = read("time_s,snr\n" + "".join(f"{i // 4},{i}\n" for i in range(8)))
    assert samples(log) == {"snr": (list(range(0, 2000, 250)), list(range(8)))}


def test_the_channel_is_linear_between_samples_skips_a_gap_and_ends_with_the_log(play):
    chunk = play("time_ms,snr\n0,10\n2,14\n9000,1\n9002,3\n", slots=9)
    assert chunk.sinr_db[:8, 0] == pytest.approx([10, 12, 14, 14, 1, 2, 3, 3])
    assert chunk.present[:, 0].tolist() == [True] * 8 + [False]


def test_a_replayed_cqi_is_reported_as_the_same_cqi(play):
    chunk = play("cqi\n" + "".join(f"{cqi}\n" for cqi in range(16)), slots=16, interval_ms=1)
    assert np.searchsorted(nr.cqi_snr_db(1)[1:], chunk.sinr_db[:, 0]).tolist() == list(range(16))


def test_further_ues_take_seeded_stretches_inside_the_log(play):
    ramp = "time_ms,snr\n" + "".join(f"{i},{i / 20}\n" for i in range(1000))
    chunk = play(ramp, slots=100, ues=16)
    assert chunk.present.all()
    assert chunk.sinr_db[0, 0] == 0
    assert len(set(chunk.sinr_db[0])) == 16
    assert (np.diff(chunk.sinr_db, axis=0) >= 0).all()
    assert (play(ramp, slots=100, ues=16).sinr_db == chunk.sinr_db).all()
    assert (play(ramp, slots=100, ues=16, seed=1, start="random").sinr_db != chunk.sinr_db).all()


def test_added_fading_keeps_the_mean_power(play):
    chunk = play("time_s,snr\n0,10\n10,10\n", slots=10_000, ues=8, doppler_hz=100)
    assert np.mean(10 ** (chunk.sinr_db / 10)) == pytest.approx(10, rel=0.05)
    assert chunk.sinr_db.std() > 2
