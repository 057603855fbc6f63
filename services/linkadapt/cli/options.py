"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class PhyName(StrEnum):
    native = "native"
    sionna = "sionna"
    curves = "curves"


class TransportName(StrEnum):
    single = "single"
    batch = "batch"
    stream = "stream"


Out = Annotated[
    Path | None, typer.Option(help="Folder for the results. By default, a new one in results/.")
]
Seed = Annotated[int | None, typer.Option(help="Fixes the results, in place of the scenario's.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a field. May be repeated."),
]
Phy = Annotated[PhyName | None, typer.Option(help="The PHY, in place of the scenario's.")]
Transport = Annotated[TransportName | None, typer.Option(help="How the controller is called.")]
ControllerUrl = Annotated[
    str | None,
    typer.Option(
        "--controller", metavar="URL", help="A running controller. By default, a private one."
    ),
]
PolicyFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--policy",
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="A Python file with your own policy, which gets a row. May be repeated.",
    ),
]


def overrides(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """`--set` arguments, then the options that stand for a field and were given."""
    from linkadapt.sim.loading import parse_overrides

    given = {name: value for name, value in options.items() if value is not None}
    return parse_overrides(assignments or []) | given
