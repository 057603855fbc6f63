"""A controller process that lives for one run."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from secrets import token_urlsafe
from threading import Thread

from linkadapt.errors import UserError
from linkadapt.sim import catalog
from linkadapt.sim.scenario import Scenario
from linkadapt.study.cores import usable_cores

READY = "Listening on "
MAX_CONTROLLERS = 4  # with more, the runner is the limit


class PrivateController:
    """Started at once, so that it loads while the caller does. `url` waits until it is ready."""

    def __init__(self, policy_files: Sequence[Path]) -> None:
        self.token = token_urlsafe()  # other users of this machine can reach loopback too
        command = [sys.executable, "-m", "linkadapt", "controller", "--throwaway"]
        command += ["--host", "127.0.0.1", "--port", "0"]
        command += [f"--policy={file}" for file in policy_files]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith(("REDIS_URL", "LINKADAPT_"))
        }
        # It ends when its input closes, so it cannot outlive us even if we are killed.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=inherited | {"LINKADAPT_TOKEN": self.token},
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        self._url = ""

    @property
    def url(self) -> str:
        assert self._process.stdout
        while not self._url:
            line = self._process.stdout.readline()
            if not line:
                raise UserError("The run's own controller could not start, for the reason above")
            if line.startswith(READY):
                self._url = line.removeprefix(READY).strip()
                # A user's policy may print, and a full pipe would block it.
                Thread(
                    target=sys.stderr.writelines, args=[self._process.stdout], daemon=True
                ).start()
            else:
                sys.stderr.write(line)
        return self._url

    def stop(self) -> None:
        self._process.kill()  # its store is thrown away, so there is nothing to drain
        self._process.wait()


def useful_controllers(scenario: Scenario) -> int:
    """How many controllers a run can keep busy."""
    cases = catalog.cases(scenario).values()
    # blocks.parquet is written in order, and TensorFlow has threads of its own.
    if scenario.save_blocks or any("sionna" in (case.phy, case.channel.kind) for case in cases):
        return 1
    return min(len(cases), usable_cores(), MAX_CONTROLLERS)


@contextmanager
def private_controller(policy_files: Sequence[Path] = ()) -> Iterator[PrivateController]:
    controller = PrivateController(policy_files)
    try:
        yield controller
    finally:
        controller.stop()
