"""A result folder of each released format still opens whole.

After raising `results.FORMAT`, add its folder with `linkadapt run` on the newest one, and delete
report.html and figures/, which are made from the rest.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from linkadapt.report.csv import read_csv
from linkadapt.report.link import write_report
from linkadapt.sim import catalog
from linkadapt.study.results import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_result_folder_opens_whole(version, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / f"stored/format-{version}", tmp_path / "run")
    record = json.loads((folder / "record.json").read_text())
    scenario = catalog.load(str(folder))
    assert scenario == catalog.from_data(record["settings"] | {"data_dir": str(folder)}, "record")

    summary = read_csv(folder / "summary.csv").set_index("agent")
    blocks = pd.read_parquet(folder / "blocks.parquet").query("phase == 'deployment'")
    bler = 1 - blocks.groupby("agent")["ack"].mean()
    assert summary["bler"].to_dict() == pytest.approx(bler.to_dict(), abs=1e-5)

    write_report(folder)
    report = (folder / "report.html").read_text()
    for row in scenario.agents:
        assert f"{summary.loc[row.name, 'spectral_efficiency']:.3f}" in report
