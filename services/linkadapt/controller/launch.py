"""Starting the controller: which store, which policies, how many workers."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Field, SecretStr

from linkadapt.controller.app import create_app
from linkadapt.controller.metrics import SHARED_FOLDER
from linkadapt.errors import InputError
from linkadapt.policies.registry import Registry
from linkadapt.store import open_store
from linkadapt.store.base import Store
from linkadapt.web.app import Service
from linkadapt.web.data_dir import DataDir
from linkadapt.web.serve import serve

STORE_FILE = "controller.sqlite3"


class StoreSettings(DataDir):
    """Read from REDIS_URL and LINKADAPT_DATA_DIR."""

    redis_url: SecretStr | None = Field(None, validation_alias="REDIS_URL")

    def open(self) -> Store:
        url = self.redis_url.get_secret_value() if self.redis_url else None
        return open_store(url, self.data_dir.expanduser() / STORE_FILE)


def _app(policy_files: list[Path], throwaway: bool) -> Service:
    registry = Registry(policy_files)
    return create_app(open_store() if throwaway else StoreSettings().open(), registry)


def launch(host: str, port: int, workers: int, policy_files: list[Path], throwaway: bool) -> None:
    factory = partial(_app, policy_files, throwaway)
    if workers == 1:
        serve(factory, host, port, exit_with_stdin=throwaway)
        return
    if throwaway:
        raise InputError("Workers cannot share a throwaway store; drop --workers or --throwaway.")
    # A bad file or store is then reported once, and not by every worker.
    Registry(policy_files)
    StoreSettings().open().close()
    with TemporaryDirectory(prefix="linkadapt-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        serve(factory, host, port, workers=workers)
