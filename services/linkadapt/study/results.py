"""The result folder. Any kind of run claims one with `result_folder` and ends with `write_record`.

record.json   format, kind, name, seed, settings, versions, started, elapsed_s, notes, and for a
              link run: agents (their names in the controller), blocks, seconds (where time went)
rerun.toml    the settings in full; the command that made the folder runs them again
report.html

A link run adds the files below. `case` is the scenario's name if it has no cases, and a column
ending in `_ci` is half the width of a 95% interval over UEs.

summary.csv   case, agent, role (agent, genie, candidate, or baseline for the best candidate),
              bler (first transmissions), bler_ci, spectral_efficiency, spectral_efficiency_ci,
              ber, ber_ci (empty without bits), p5_spectral_efficiency, worst_ue_bler,
              residual_bler, goodput, resource_blocks, blocks, gain, gain_ci (fractions of the
              baseline's spectral efficiency; empty without a baseline)
ues.csv       case, agent, ue, blocks, bler, spectral_efficiency, ber, residual_bler, goodput,
              resource_blocks: deployment only
learning.csv  case, phase, agent, time_s, bler, spectral_efficiency: up to 200 windows a phase
timeline.csv  case, agent, time_ms, sinr_db, beam (-1 if none), mcs, ack: the first blocks of the
              deployment's first UE
tables.json   [{case, agent, states, mcs, q, visits}] as each agent's table ended, if it has one
blocks.parquet  with `save_blocks`: case, phase, agent, ue, time_ms, sinr_db, beam, mcs, ack,
              delivered, transmissions, bit_errors

learning.csv and timeline.csv leave out the baseline's losing candidates.
"""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from linkadapt import __version__
from linkadapt.errors import InputError
from linkadapt.sim.catalog import RERUN_FILE
from linkadapt.sim.printing import as_toml
from linkadapt.sim.settings import Settings

FORMAT = 1
RECORD_FILE = "record.json"
DEFAULT_PARENT = Path("results")
RESULT_FILES = (
    *(RECORD_FILE, RERUN_FILE, "report.html", "summary.csv", "ues.csv", "learning.csv"),
    *("timeline.csv", "tables.json", "blocks.parquet"),
)


@dataclass(frozen=True)
class Folder:
    path: Path
    started: datetime = field(default_factory=lambda: datetime.now(UTC))

    def write_record(self, kind: str, settings: Settings, **facts: Any) -> None:
        """Write record.json and rerun.toml."""
        data = settings.model_dump(mode="json")
        record = {
            "format": FORMAT,
            "kind": kind,
            "name": data.get("name", kind),
            "seed": data.get("seed"),
            "started": self.started.isoformat(timespec="seconds"),
            "elapsed_s": round((datetime.now(UTC) - self.started).total_seconds(), 2),
            "versions": {"linkadapt": __version__, "python": platform.python_version()}
            | {package: version(package) for package in ("numpy", "numba", "pandas")},
            "notes": [],
            **facts,
            "settings": data,
        }
        (self.path / RERUN_FILE).write_text(as_toml(settings), encoding="utf-8")
        (self.path / RECORD_FILE).write_text(json.dumps(record, indent=1), encoding="utf-8")


@contextmanager
def result_folder(out: Path | None, name: str) -> Iterator[Folder]:
    """Claim `out`, or a new folder under results/. A run that fails early gives the claim up."""
    try:
        path = out or _new_folder(name)
        path.mkdir(parents=True, exist_ok=True)
        for file in RESULT_FILES:
            if (path / file).exists():
                raise InputError(f"{path} already holds {file}. Choose another --out, or remove it")
        (path / RECORD_FILE).touch(exist_ok=False)  # of two runs started at once, one wins
    except OSError as error:
        raise InputError(f"Cannot write results to {error.filename}: {error.strerror}") from error
    try:
        yield Folder(path)
    except BaseException:
        with suppress(OSError):
            if not (path / RECORD_FILE).stat().st_size:
                for file in RESULT_FILES:
                    (path / file).unlink(missing_ok=True)
                path.rmdir()  # only if nothing else is in it
        raise


def _new_folder(name: str) -> Path:
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        path = DEFAULT_PARENT / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            path.mkdir(parents=True)
            break
    return path
