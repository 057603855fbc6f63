"""Runs on disk: ID/run.json, ID/live.json, and the result folder ID/results/."""

import json
import logging
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from linkadapt.emulator.models import Run
from linkadapt.errors import InputError
from linkadapt.report.csv import read_csv

log = logging.getLogger(__name__)


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep runs in {folder}: {error.strerror}. Set LINKADAPT_DATA_DIR."
            ) from error

    def load(self) -> list[Run]:
        """Every run, oldest first. One that was under way when the emulator died has failed."""
        runs = []
        for path in self._folder.glob("*/run.json"):
            try:
                run = Run.model_validate_json(path.read_bytes())
            except (OSError, ValidationError):
                log.warning("Left %s alone: it is damaged, or from a newer linkadapt.", path)
                continue
            run.id = path.parent.name  # A copied folder is a run of its own.
            if not run.finished:
                run.state, run.error = "failed", "The emulator stopped before the run ended."
            runs.append(run)
        return sorted(runs, key=lambda run: run.created)

    def save(self, run: Run, samples: Iterable[dict[str, Any]] = ()) -> None:
        folder = self._folder / run.id
        folder.mkdir(exist_ok=True)
        for name, text in (("live", json.dumps(list(samples))), ("run", run.model_dump_json())):
            (draft := folder / f"{name}.new").write_text(text, encoding="utf-8")
            draft.replace(folder / f"{name}.json")

    def remove(self, run: Run) -> None:
        if (folder := self._folder / run.id).exists():
            shutil.rmtree(folder)

    def results(self, run: Run) -> Path:
        return self._folder / run.id / "results"

    def files(self, run: Run) -> list[str]:
        folder = self.results(run)
        paths = folder.rglob("*") if run.state == "done" else ()
        names = [path.relative_to(folder).as_posix() for path in paths if path.is_file()]
        return sorted(names, key=lambda name: ("/" in name, name))

    def summary(self, run: Run) -> list[dict[str, Any]] | None:
        path = self.results(run) / "summary.csv"
        if run.state != "done" or not path.exists():
            return None
        return [
            {str(name): value if value == value else None for name, value in row.items()}
            for row in read_csv(path).to_dict("records")
        ]

    def samples(self, run: Run) -> list[dict[str, Any]]:
        return _read_list(self._folder / run.id / "live.json")

    def tables(self, run: Run) -> list[dict[str, Any]]:
        return _read_list(self.results(run) / "tables.json") if run.state == "done" else []


def _read_list(path: Path) -> list[dict[str, Any]]:
    return json.loads(path.read_bytes()) if path.exists() else []
