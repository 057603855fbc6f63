"""`linkadapt sweep`"""

from pathlib import Path
from typing import Annotated

import typer

from linkadapt.cli import options
from linkadapt.cli.terminal import progress_bar
from linkadapt.errors import InputError

DEFAULT_SEEDS = 5
MOST_PRINTED_ROWS = 200


def command(
    scenario: Annotated[
        str, typer.Argument(help="A built-in name, a TOML file, or a sweep's folder to resume.")
    ],
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="A field and its values. May be repeated."),
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help=f"How many seeds; {DEFAULT_SEEDS} by default."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The first seed.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Folder for the results. Runs already in it are kept.")
    ] = None,
    phy: options.Phy = None,
    set_: options.Set = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Keep just this case or agent. May be repeated."),
    ] = None,
    policy: options.PolicyFiles = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes. By default, one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
) -> None:
    """Run a scenario over a grid of settings and seeds, and plot the results."""
    from linkadapt.report.sweep import means
    from linkadapt.sim import catalog
    from linkadapt.study.own_policies import with_policies
    from linkadapt.study.sweep import run_sweep
    from linkadapt.study.sweep_plan import Sweep, parse_grid, recorded_sweep

    earlier = recorded_sweep(Path(scenario))
    if earlier and Path(scenario).is_dir():
        out = out or Path(scenario)
    sweep = earlier or Sweep(scenario=catalog.load(scenario), seeds=[0])
    files = list(dict.fromkeys([*sweep.policy_files, *(path.resolve() for path in policy or [])]))
    base = with_policies(catalog.only(sweep.scenario, only or []), files)
    base = catalog.with_overrides(base, options.overrides(set_, seed=seed, phy=phy))
    count = seeds or (len(earlier.seeds) if earlier else DEFAULT_SEEDS)
    if base.seed + count > 2**32:
        raise InputError("The last seed would be over 2**32 - 1. Give a smaller --seed")
    keep_seeds = earlier and seeds is None and seed is None
    sweep = Sweep(
        scenario=base.model_copy(update={"data_dir": str(Path(base.data_dir).resolve())}),
        seeds=sweep.seeds if keep_seeds else list(range(base.seed, base.seed + count)),
        vary=sweep.vary | parse_grid(vary or []),
        policy_files=files,
    )
    try:
        with progress_bar() as observer:
            result = run_sweep(sweep, out, jobs, scheduler, observer)
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished runs are kept: give the same command to go on.", err=True)
        raise typer.Exit(130) from None

    table = means(result.summary, list(sweep.vary))
    table = table.drop(columns="case") if table["case"].nunique() == 1 else table
    typer.echo(table.round(4).to_string(index=False, max_rows=MOST_PRINTED_ROWS))
    for note in result.notes:
        typer.echo(note)
    typer.echo(f"{result.ran} runs done, {result.reused} reused.")
    typer.echo(f"Report: {(result.folder / 'report.html').resolve()}")
