"""`linkadapt run`"""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from secrets import token_hex
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

import typer

from linkadapt.cli import options
from linkadapt.cli.terminal import print_summary, progress_bar

if TYPE_CHECKING:
    from linkadapt.sim.scenario import Scenario


def command(
    scenario: Annotated[
        str, typer.Argument(help="A built-in name, a TOML file, or a result folder to run again.")
    ],
    out: options.Out = None,
    seed: options.Seed = None,
    controller: options.ControllerUrl = None,
    phy: options.Phy = None,
    transport: options.Transport = None,
    set_: options.Set = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run just this case or agent. May be repeated."),
    ] = None,
    policy: options.PolicyFiles = None,
) -> None:
    """Run a scenario, and write its report."""
    from linkadapt.sim import catalog

    loaded = catalog.load(
        scenario, options.overrides(set_, seed=seed, phy=phy, transport=transport)
    )
    run_and_print(catalog.only(loaded, only or []), out, controller, policy or [])


def run_and_print(
    scenario: "Scenario",
    out: Path | None,
    controller_url: str | None = None,
    policy_files: Sequence[Path] = (),
    notes: Sequence[str] = (),
) -> None:
    from linkadapt.study.own_policies import with_policies
    from linkadapt.study.private import private_controller, useful_controllers
    from linkadapt.study.results import result_folder

    scenario = with_policies(scenario, policy_files)
    with ExitStack() as stack:
        folder = stack.enter_context(result_folder(out, scenario.name))
        count = 0 if controller_url else useful_controllers(scenario)
        private = [stack.enter_context(private_controller(policy_files)) for _ in range(count)]
        observer = stack.enter_context(progress_bar())

        from linkadapt.client import Client
        from linkadapt.study.runner import run_scenario

        clients = [Client(own.url, scenario.transport, own.token) for own in private]
        if controller_url:
            clients = [Client(controller_url, scenario.transport)]
        client, *spares = map(stack.enter_context, clients)
        prefix, started_s = f"{token_hex(4)}-", perf_counter()
        results = run_scenario(scenario, folder, client, prefix, observer, notes, spares)
        seconds = perf_counter() - started_s

    # A suite's many notes are in its report, and only what it left out is urgent.
    for note in results.left_out if scenario.cases else results.notes[len(notes) :]:
        typer.echo(note)
    print_summary(results.summary)
    if not private:
        typer.echo(f"The agents stay in the controller, named {prefix}*")
    typer.echo(
        f"{results.blocks:,} blocks in {seconds:.1f} s, {results.blocks / seconds:,.0f} a second"
    )
    typer.echo(f"Report: {(folder.path / 'report.html').resolve()}")
