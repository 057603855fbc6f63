"""`linkadapt curves`"""

import re
from pathlib import Path
from typing import Annotated

import typer

from linkadapt.cli import options
from linkadapt.errors import InputError


def command(
    again: Annotated[
        Path | None,
        typer.Argument(metavar="[FOLDER]", help="An earlier measurement, to make it again."),
    ] = None,
    mcs: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="Such as 5,12,19-22. By default, the whole table."),
    ] = None,
    mcs_table: Annotated[int, typer.Option("--mcs-table", "--table", help="1 to 4.")] = 1,
    tb_bits: Annotated[int, typer.Option(help="Payload bits in a block.")] = 1024,
    snr_min_db: Annotated[
        float | None, typer.Option(help="By default, where each curve starts to fall.")
    ] = None,
    snr_max_db: Annotated[float | None, typer.Option(help="Goes with --snr-min-db.")] = None,
    points: Annotated[int, typer.Option(help="SNRs for each MCS.")] = 10,
    blocks: Annotated[int, typer.Option(help="Blocks at each SNR.")] = 2000,
    max_transmissions: Annotated[
        int, typer.Option(help="Up to 4, with HARQ. The curves then show the residual BLER.")
    ] = 1,
    phy: Annotated[options.PhyName, typer.Option(help="The back end.")] = options.PhyName.native,
    seed: Annotated[int, typer.Option(help="Fixes the bits and the noise.")] = 1,
    out: options.Out = None,
    shipped: Annotated[
        bool,
        typer.Option("--shipped", help="Instead, measure the package's nr/bler_curves.csv again."),
    ] = False,
) -> None:
    """Measure and plot BLER against SNR."""
    from linkadapt.cli.terminal import progress_bar
    from linkadapt.sim.catalog import RERUN_FILE
    from linkadapt.sim.loading import read_toml, validated
    from linkadapt.study.curves import CurveSettings, run_curves, write_shipped
    from linkadapt.study.results import result_folder

    fields = {
        "phy": phy.value,
        "mcs_table": mcs_table,
        "mcs": _indices(mcs or []),
        "tb_bits": tb_bits,
        "max_transmissions": max_transmissions,
        "snr_min_db": snr_min_db,
        "snr_max_db": snr_max_db,
        "points": points,
        "blocks": blocks,
        "seed": seed,
    }
    settings = validated(CurveSettings, fields, "curves")
    if bool(again) + shipped + (settings != CurveSettings()) > 1:
        raise InputError("A FOLDER and --shipped each bring their own settings: add only --out")
    if again:
        file = again / RERUN_FILE if again.is_dir() else again
        settings = validated(CurveSettings, read_toml(file), str(file))
    with result_folder(out, "curves") as folder, progress_bar() as observer:
        if shipped:
            typer.echo(f"Curves: {write_shipped(folder, observer).resolve()}")
            return
        summary = run_curves(settings, folder, observer)
    typer.echo(summary.to_string(index=False, na_rep="-", float_format="{:.3f}".format))
    typer.echo(f"Points: {(folder.path / 'curves.csv').resolve()}")
    typer.echo(f"Report: {(folder.path / 'report.html').resolve()}")


def _indices(lists: list[str]) -> list[int]:
    indices: list[int] = []
    for part in (part for text in lists for part in text.split(",")):
        match = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", part.strip())
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise InputError(
                f"--mcs takes numbers and rising ranges, as in 5,12,19-22, not {part!r}"
            )
        indices += span
    return indices
