"""Starting the emulator: its controller, its shelf of runs, and the server."""

from contextlib import ExitStack

from fastapi import FastAPI

from linkadapt.client import Client
from linkadapt.emulator import admission
from linkadapt.emulator.app import create_app
from linkadapt.emulator.runs import Runs
from linkadapt.emulator.shelf import Shelf
from linkadapt.study.private import private_controller
from linkadapt.web.access import Access
from linkadapt.web.data_dir import DataDir
from linkadapt.web.serve import serve


def run_service(host: str, port: int, controller_url: str | None, start: str | None) -> None:
    """Serve until SIGTERM or Ctrl-C. Without `controller_url`, use a private controller."""
    first = admission.from_source(start) if start else None
    with ExitStack() as stack:

        def make_app() -> FastAPI:
            shelf = Shelf(DataDir().data_dir / "runs")
            if controller_url:
                url, token = controller_url, Access.from_environment().secret
            else:
                private = stack.enter_context(private_controller())
                url, token = private.url, private.token
            with Client(url, token=token) as controller:
                controller.get_agent("default")  # Fail now on a wrong address or token.
            return create_app(Runs(shelf, url, token), first)

        def announce(url: str) -> None:
            doing = f"Running {first.name}. Watch it" if first else "Start and watch runs"
            print(f"{doing} at {url}/", flush=True)

        serve(make_app, host, port, on_ready=announce)
