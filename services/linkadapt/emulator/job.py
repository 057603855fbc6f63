"""The process that does one run, which can thus be stopped at once and cannot stall the service.

It reads one line of JSON, the job, and ends when its input closes. Each line that it writes is
JSON too: a `Progress`, or {"error": message}.
"""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from threading import Thread
from typing import Any

from linkadapt.errors import UserError
from linkadapt.study.progress import Observer
from linkadapt.study.results import Folder, result_folder


def main() -> None:
    job = json.loads(sys.stdin.readline())
    Thread(target=_end_with_parent, daemon=True).start()
    with open(os.dup(1), "w", buffering=1) as messages:
        os.dup2(2, 1)  # What a library prints is no message.
        try:
            with result_folder(Path(job["folder"]), job["id"]) as folder:
                run = _tune if job["kind"] == "tune" else _link
                run(
                    job, folder, lambda progress: print(json.dumps(asdict(progress)), file=messages)
                )
        except (UserError, OSError) as error:
            print(json.dumps({"error": str(error)}), file=messages)
            sys.exit(1)


def _link(job: dict[str, Any], folder: Folder, observer: Observer) -> None:
    from linkadapt.client import Client
    from linkadapt.sim.scenario import Scenario
    from linkadapt.study.runner import run_scenario

    scenario = Scenario.model_validate_json(job["settings"])
    with Client(job["url"], transport=scenario.transport, token=job["token"]) as controller:
        run_scenario(scenario, folder, controller, f"{job['id']}-", observer)


def _tune(job: dict[str, Any], folder: Folder, observer: Observer) -> None:
    from linkadapt.study.tune import run_tune
    from linkadapt.study.tune_settings import TuneScenario

    run_tune(TuneScenario.model_validate_json(job["settings"]), folder, observer)


def _end_with_parent() -> None:
    while os.read(0, 4096):
        pass
    os._exit(1)


if __name__ == "__main__":
    main()
