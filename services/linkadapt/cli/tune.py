"""`linkadapt tune`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linkadapt.cli import options
from linkadapt.cli.terminal import progress_bar

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "mean_sinr_db": ("mean\nSINR, dB", "{:.2f}"),
    "mean_sinr_db_ci": ("±95%", "{:.2f}"),
    "gap_db": ("below\noptimum", "{:.2f}"),
    "share_above_0_db": ("UEs over\n0 dB", "{:.0%}"),
    "evaluations_to_near": ("trials\nto 0.5 dB", "{:,.0f}"),
    "evaluations": ("trials\nin all", "{:,.0f}"),
}


def command(
    scenario: Annotated[
        Path | None, typer.Argument(help="A TOML file, or a result folder to run again.")
    ] = None,
    out: options.Out = None,
    seed: options.Seed = None,
    set_: options.Set = None,
    show: Annotated[
        bool, typer.Option("--show", help="Print the scenario as commented TOML, and run nothing.")
    ] = False,
) -> None:
    """Tune antennas to lift a region's SINR, by dynamic Q-learning and its rivals."""
    from linkadapt.sim.printing import as_toml
    from linkadapt.study.results import result_folder
    from linkadapt.study.tune import run_tune
    from linkadapt.study.tune_settings import load_tune

    loaded = load_tune(scenario, options.overrides(set_, seed=seed))
    if show:
        typer.echo(as_toml(loaded), nl=False)
        return
    with result_folder(out, loaded.name) as folder, progress_bar() as observer:
        summary, notes = run_tune(loaded, folder, observer)
    _print(summary)
    typer.echo("\n".join(notes))
    typer.echo(f"Settings: {(folder.path / 'antennas.csv').resolve()}")
    typer.echo(f"Report: {(folder.path / 'report.html').resolve()}")


def _print(summary: "pd.DataFrame") -> None:
    from math import isnan

    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    headings = (Column(heading, justify="right") for heading, _ in COLUMNS.values())
    table = Table(Column("method", no_wrap=True), *headings, box=box.SIMPLE_HEAD)
    for row in summary.to_dict("records"):
        cells = ("" if isnan(row[k]) else form.format(row[k]) for k, (_, form) in COLUMNS.items())
        table.add_row(row["method"], *cells)
    Console().print(table)
