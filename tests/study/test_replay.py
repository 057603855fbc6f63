import pytest

from linkadapt.local import LocalController
from linkadapt.report.csv import read_csv
from linkadapt.study.replay import POLICIES, replay_scenario
from linkadapt.study.runner import measure
from tests.support import linkadapt


@pytest.mark.parametrize(
    ("name", "ues", "slot_ms", "slots"),
    [
        ("car_cqi.txt", 1, 1, 60_000),
        ("two_ue_cqi.csv", 2, 1, 20_000),
        ("srsran_metrics.csv", 2, 5, 37_800),
        ("drive_test.csv", 1, 10, 32_600),
        ("vehicle_sinr.txt", 1, 5, 22_295),
        ("ns3_RxPacketTrace.txt", 30, 1, 6_553),
    ],
)
def test_a_replay_covers_the_whole_log(shared, name, ues, slot_ms, slots):
    scenario, _ = replay_scenario(shared / "traces" / name, {}, {})
    assert (scenario.deployment.ues, scenario.slot_ms) == (ues, slot_ms)
    assert scenario.deployment.frames == slots


def test_added_fading_is_not_sampled_at_a_slow_logs_pace(shared):
    scenario, _ = replay_scenario(shared / "traces" / "drive_test.csv", {"doppler_hz": 50}, {})
    assert scenario.slot_ms == 1


def test_each_ue_is_sent_blocks_only_while_it_is_in_the_log(tmp_path):
    rows = [f"{t},a,10" for t in (0, 10, 20, 86_400_000, 86_400_010)] + ["5,b,3", "15,b,3"]
    (tmp_path / "log.csv").write_text("time_ms,ue,sinr\n" + "\n".join(rows))
    scenario, _ = replay_scenario(tmp_path / "log.csv", {}, {"phy": "curves"})
    with LocalController() as controller:
        ues = measure(scenario, controller).frame("ues")
    assert ues[ues["agent"] == "olla"]["blocks"].tolist() == [50, 20]


def test_replay_says_what_it_read_and_writes_the_report(tmp_path):
    log = tmp_path / "<b>log.csv"
    log.write_text("Bench test\n\nCQI;SNR\n" + "9;12,5\n" * 100 + "9;-\n" + "9;13,5\n" * 100)
    refused = linkadapt("replay", log, "--out", tmp_path / "out")
    assert (refused.returncode, "--snr-column 'SNR'" in refused.stderr) == (1, True)

    options = ["--snr-column", "snr", "--interval-ms", 2, "--out", tmp_path / "out"]
    run = linkadapt("replay", log, *options)
    assert run.returncode == 0, run.stderr
    report = (tmp_path / "out" / "report.html").read_text()
    for said in ("SINR in dB", "interval 2 ms", "1 no value", "straight line", "--doppler-hz"):
        assert run.stdout.count(said) == 1
        assert said in report
    assert "<b>log" not in report
    summary = read_csv(tmp_path / "out" / "summary.csv")
    assert summary["agent"].tolist() == [*POLICIES, "genie"]
    assert set(summary["blocks"]) == {402}
    assert read_csv(tmp_path / "out" / "timeline.csv")["sinr_db"].between(12.5, 13.5).all()
