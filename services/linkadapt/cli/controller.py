"""`linkadapt controller`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback, set LINKADAPT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 picks a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes on one store.")] = 1,
    policy: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A Python file with your own policy. May be repeated."),
    ] = None,
    throwaway: Annotated[
        bool,
        typer.Option("--throwaway", help="Keep everything in memory, and stop when stdin closes."),
    ] = False,
) -> None:
    """Serve the controller. It stores in REDIS_URL, or else in a file in LINKADAPT_DATA_DIR."""
    from linkadapt.controller.launch import launch

    launch(host, port, workers, policy or [], throwaway)
