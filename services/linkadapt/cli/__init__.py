"""The `linkadapt` command. Its modules only wire, and import nothing heavy until they run."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from linkadapt import __version__
from linkadapt.errors import UserError

COMMANDS = (
    *("run", "scenarios", "replay", "sweep", "tune", "curves", "check"),
    *("controller", "emulator", "agents"),
)

# Plain help: loading rich for it would double the time that --help takes.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"linkadapt {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn 5G link adaptation in a controller service, and prove it on an emulated radio."""


for _name in COMMANDS:
    _module = import_module(f"{__name__}.{_name}")
    if hasattr(_module, "app"):
        app.add_typer(_module.app, name=_name)
    else:
        app.command(_name)(_module.command)


def main() -> None:
    # Our matrices are tiny, and idle BLAS threads spin on the core that the controller needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # XLA warns at length for each MCS
    try:
        app(prog_name="linkadapt")
    except UserError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
