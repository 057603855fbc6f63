"""`linkadapt replay`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from linkadapt.cli import options
from linkadapt.cli.run import run_and_print


def _reading(metavar: str, help_: str) -> Any:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel="Reading the log")


def command(
    file: Annotated[Path, typer.Argument(help="A log of CQI or SINR, as delimited text.")],
    out: options.Out = None,
    cqi_column: Annotated[
        str | None, _reading("C", "The CQI column, by name or number. 'a,b' is one UE each.")
    ] = None,
    snr_column: Annotated[str | None, _reading("C", "The SINR column, in the same way.")] = None,
    snr_unit: Annotated[str | None, _reading("db|linear", "The SINR's unit.")] = None,
    ue_column: Annotated[str | None, _reading("C", "The column that tells UEs apart.")] = None,
    time_column: Annotated[str | None, _reading("C", "The column of times.")] = None,
    time_unit: Annotated[str | None, _reading("s|ms|us|ns|day", "The unit of times.")] = None,
    interval_ms: Annotated[
        float | None, _reading("MS", "Time between a UE's rows, in place of a time column.")
    ] = None,
    max_gap_ms: Annotated[float | None, _reading("MS", "Skip gaps longer than this.")] = None,
    zeros: Annotated[str | None, _reading("keep|drop", "Is 0 a value, or an idle UE?")] = None,
    doppler_hz: Annotated[
        float | None, typer.Option(help="Add the fast fading that a slow log hides.")
    ] = None,
    slot_ms: Annotated[
        float | None, typer.Option(help="Time between blocks. By default 1, or more on a slow log.")
    ] = None,
    seed: options.Seed = None,
    phy: options.Phy = None,
    controller: options.ControllerUrl = None,
    transport: options.Transport = None,
    set_: options.Set = None,
    policy: options.PolicyFiles = None,
) -> None:
    """Compare the policies on a measured log, and write the report."""
    from linkadapt.study.replay import replay_scenario

    channel = options.overrides(
        None,
        cqi_column=cqi_column,
        snr_column=snr_column,
        snr_unit=snr_unit,
        ue_column=ue_column,
        time_column=time_column,
        time_unit=time_unit,
        interval_ms=interval_ms,
        max_gap_ms=max_gap_ms,
        zeros=zeros,
        doppler_hz=doppler_hz,
    )
    overrides = options.overrides(set_, seed=seed, phy=phy, transport=transport, slot_ms=slot_ms)
    scenario, notes = replay_scenario(file, channel, overrides)
    typer.echo("\n".join(notes))
    run_and_print(scenario, out, controller, policy or [], notes)
