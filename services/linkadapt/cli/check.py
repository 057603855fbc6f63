"""`linkadapt check`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[
        str, typer.Argument(help="A Python file with your policies, or an installed policy's kind.")
    ],
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A parameter of the policy. May be repeated."),
    ] = None,
) -> None:
    """Check that a policy keeps the contract that the controller relies on."""
    from linkadapt.policies.check import check_policy
    from linkadapt.policies.registry import Registry, load_file
    from linkadapt.sim.loading import parse_overrides

    registry = Registry()
    if file in registry.kinds and not Path(file).is_file():
        policies = [registry.get(file)]
    else:
        policies = load_file(file)
        Registry(policies)  # refuses a kind that is taken
    for policy in policies:
        rules = check_policy(policy, parse_overrides(param or []))
        typer.echo(f"{policy.kind} keeps the contract. It")
        for rule in rules:
            typer.echo(f"  - {rule}")
