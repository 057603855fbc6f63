"""`linkadapt agents`: look after the agents of a running controller."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linkadapt.errors import InputError

if TYPE_CHECKING:
    from linkadapt.client import Client

app = typer.Typer(
    help="List, export, import, copy and delete a controller's agents.", no_args_is_help=True
)

URL = "http://127.0.0.1:8000"
Name = Annotated[str, typer.Argument(help="The agent's name.")]
Url = Annotated[str, typer.Option(metavar="URL", help="The controller.")]
Out = Annotated[Path | None, typer.Option(help="A new file to write, in place of the screen.")]


@app.command("list")
def list_agents(controller: Url = URL) -> None:
    """List the agents, with what each has seen."""
    from rich.console import Console
    from rich.table import Column, Table

    counts = [Column(title, justify="right") for title in ("UEs", "decisions", "feedback", "BLER")]
    table = Table(Column("agent", overflow="fold"), "policy", "phase", *counts, box=None)
    with _connect(controller) as client:
        for agent in client.agents():
            stats = agent["stats"]
            blocks = stats["acks"] + stats["nacks"]
            table.add_row(
                agent["name"],
                agent["policy"]["kind"],
                agent["phase"],
                *map(str, (agent["ues"], stats["decisions"], stats["feedback"])),
                f"{stats['nacks'] / blocks:.3f}" if blocks else "-",
            )
    Console(markup=False, width=None if sys.stdout.isatty() else 300).print(table)


@app.command()
def show(name: Name, controller: Url = URL) -> None:
    """Print an agent's settings and counts as JSON."""
    with _connect(controller) as client:
        print(json.dumps(client.get_agent(name), indent=2))


@app.command()
def table(name: Name, out: Out = None, controller: Url = URL) -> None:
    """Write the MCS that each CQI gets, as CSV."""
    with _connect(controller) as client:
        _write(client.table_csv(name), out)


@app.command()
def export(name: Name, out: Out = None, controller: Url = URL) -> None:
    """Write all that an agent has learned, as JSON."""
    with _connect(controller) as client:
        _write(json.dumps(client.export_agent(name)) + "\n", out)


@app.command("import")
def import_agent(
    name: Annotated[str, typer.Argument(help="The new agent's name.")],
    file: Annotated[Path, typer.Argument(help="What `export` wrote, or - for standard input.")],
    controller: Url = URL,
) -> None:
    """Make a new agent from an export."""
    document = _read(file)
    with _connect(controller) as client:
        client.import_agent(name, document)
    print(f"Imported {name}.")


@app.command()
def clone(
    name: Name,
    new_name: Annotated[str, typer.Argument(help="The copy's name.")],
    to: Annotated[
        str | None, typer.Option(metavar="URL", help="Another controller, on any store.")
    ] = None,
    controller: Url = URL,
) -> None:
    """Copy an agent with all that it has learned, here or to another controller."""
    with _connect(controller) as client:
        if to is None:
            client.clone_agent(name, new_name)
        else:
            with _connect(to) as other:
                other.import_agent(new_name, client.export_agent(name))
    print(f"Copied {name} to {new_name}.")


@app.command()
def delete(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    controller: Url = URL,
) -> None:
    """Delete an agent and all that it has learned."""
    with _connect(controller) as client:
        if not yes:
            learned = client.get_agent(name)["stats"]["feedback"]
            typer.confirm(f"Delete {name}, which has had {learned:,} feedbacks?", abort=True)
        client.delete_agent(name)
    print(f"Deleted {name}.")


def _connect(url: str) -> "Client":
    from linkadapt.client import Client

    return Client(url, timeout_s=120, retries=1)


def _read(file: Path) -> Any:
    try:
        return json.loads(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not the JSON of an agent's export: {error}.") from error


def _write(text: str, out: Path | None) -> None:
    if out is None:
        sys.stdout.write(text)
        return
    try:
        with out.open("x", encoding="utf-8", newline="") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{out} already exists. Choose another name with --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from error
