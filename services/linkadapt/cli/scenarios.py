"""`linkadapt scenarios`"""

from typing import Annotated

import typer

from linkadapt.cli import options


def command(
    name: Annotated[str | None, typer.Argument(help="A built-in name or a TOML file.")] = None,
    set_: options.Set = None,
) -> None:
    """List the built-in scenarios, or print one in full as commented TOML."""
    from linkadapt.sim import catalog
    from linkadapt.sim.printing import as_toml

    if name:
        typer.echo(as_toml(catalog.load(name, options.overrides(set_))), nl=False)
        return
    for builtin in catalog.builtin_names():
        typer.echo(f"{builtin:10}{catalog.load(builtin).description}")
