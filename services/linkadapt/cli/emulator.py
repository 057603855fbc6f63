"""`linkadapt emulator`"""

from typing import Annotated

import typer

from linkadapt.cli import options


def command(
    host: Annotated[
        str, typer.Option(help="Address to listen on. Beyond loopback, set LINKADAPT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="Port to listen on, or 0 for any.")] = 8001,
    controller: options.ControllerUrl = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="SCENARIO", help="Run this built-in name or TOML file at once."),
    ] = None,
) -> None:
    """Serve the radio emulator and its live page. Runs are kept under LINKADAPT_DATA_DIR."""
    from linkadapt.emulator.service import run_service

    run_service(host, port, controller, start)
