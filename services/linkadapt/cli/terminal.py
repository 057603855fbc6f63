"""Progress bars and result tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isnan
from typing import TYPE_CHECKING

from linkadapt.study.progress import Observer, Progress

if TYPE_CHECKING:
    import pandas as pd

LOG_STEPS = 10


@contextmanager
def progress_bar() -> Iterator[Observer]:
    """A bar on a terminal; in a log, a line for each tenth."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    ]
    logged = 0
    with progress.Progress(
        *columns, console=console, refresh_per_second=4, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting (a first run compiles)", total=1.0)

        def show(now: Progress) -> None:
            nonlocal logged
            bar.update(task, completed=now.fraction, description=now.stage)
            if not console.is_terminal and int(now.fraction * LOG_STEPS) > logged:
                logged = int(now.fraction * LOG_STEPS)
                console.print(f"{now.fraction:4.0%} {now.stage}", markup=False, highlight=False)

        yield show


def print_summary(summary: "pd.DataFrame") -> None:
    """A link run's table, with only the columns that say something."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    shown = summary[summary["role"] != "candidate"]
    harq = (shown["residual_bler"] != shown["bler"]).any()
    suite = shown["case"].nunique() > 1
    columns = {
        "bler": ("BLER", "{:.4f}", True),
        "spectral_efficiency": ("bit/s/Hz", "{:.3f}", True),
        "spectral_efficiency_ci": ("±95%", "{:.3f}", not suite),
        "p5_spectral_efficiency": ("5th pct", "{:.3f}", suite),
        "ber": ("BER", "{:.4f}", True),
        "residual_bler": ("residual BLER", "{:.4f}", harq),
        "goodput": ("goodput", "{:.3f}", harq),
        "gain": ("gain", "{:+.1%}", True),
    }
    columns = {k: v for k, v in columns.items() if v[2] and shown[k].notna().any()}
    for case, rows in shown.groupby("case", sort=False):
        table = Table("agent", title=str(case) if suite else None, box=box.SIMPLE_HEAD)
        for title, _, _ in columns.values():
            table.add_column(title, justify="right")
        for row in rows.to_dict("records"):
            name = row["agent"] + (" (baseline)" if row["role"] == "baseline" else "")
            cells = ("" if isnan(row[k]) else v[1].format(row[k]) for k, v in columns.items())
            table.add_row(name, *cells)
        Console().print(table)
    if suite and "gain" in columns:
        gains = shown[shown["role"] != "baseline"].groupby("agent", sort=False)["gain"].mean()
        print("Mean gain:", ", ".join(f"{name} {gain:+.1%}" for name, gain in gains.items()))
