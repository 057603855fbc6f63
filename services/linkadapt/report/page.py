"""One self-contained HTML page of sections, text, tables and figures.

    page = Page(folder, "BLER curves", "MCS table 1, 1,032-bit blocks")
    page.section("Results", "One row for each MCS.")
    page.table(frame, {"mcs": "MCS", "bler": Column("BLER", ".4f", interval="bler_ci")})
    page.figure("bler", figures.lines(frame, "snr_db", "bler", by="mcs"), frame, "BLER by SNR.")
    page.write()

Every string given here is shown as text, never as markup. Inside a hand-made plotly figure, pass
users' names through `figures.label`.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from linkadapt.report.csv import write_csv

ASSETS = Path(__file__).with_name("assets")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


@dataclass(frozen=True)
class Column:
    """How a table shows one column. `interval` names the column that holds its half-width."""

    heading: str
    format: str = ".4g"
    interval: str | None = None


class Page:
    def __init__(self, folder: Path, title: str, subtitle: str = "") -> None:
        self._folder = Path(folder)
        self._title = title
        self._subtitle = subtitle
        self._blocks: list[dict[str, Any]] = []

    def section(self, heading: str, *paragraphs: str) -> None:
        self._add("section", heading=heading)
        self.text(*paragraphs)

    def text(self, *paragraphs: str) -> None:
        for paragraph in paragraphs:
            self._add("text", text=paragraph)

    def notes(self, notes: Iterable[str]) -> None:
        self._add("notes", notes=list(notes))

    def facts(self, facts: Mapping[str, object]) -> None:
        """A row of cards, each a label and a short value."""
        self._add("facts", facts=dict(facts))

    def code(self, summary: str, text: str) -> None:
        """Preformatted text, folded away under `summary`."""
        self._add("code", summary=summary, text=text)

    @contextmanager
    def fold(self, summary: str, *, opened: bool = False) -> Iterator[None]:
        """Fold away what is added inside. Its figures are drawn when it is opened."""
        self._add("fold", summary=summary, opened=opened)
        yield
        self._add("end-fold")

    def table(
        self,
        frame: pd.DataFrame,
        columns: Mapping[str, str | Column] | None = None,
        caption: str = "",
        *,
        folded: bool = False,
    ) -> None:
        """Show `columns` of `frame` (by default all), each under a heading or as a `Column`."""
        shown = {
            name: column if isinstance(column, Column) else Column(column)
            for name, column in (columns or {name: name for name in frame.columns}).items()
        }
        self._add(
            "table",
            caption=caption,
            folded=folded,
            headings=[column.heading for column in shown.values()],
            numeric=[frame[name].dtype.kind in "iuf" for name in shown],
            rows=[
                [_cell(row, name, column) for name, column in shown.items()]
                for row in frame.to_dict("records")
            ],
        )

    def figure(
        self, name: str, figure: go.Figure, data: pd.DataFrame, caption: str, *, half: bool = False
    ) -> None:
        """Show `figure` and write `data` to figures/NAME.csv. `half` figures sit side by side.

        `name` becomes a file name, so it must not come from a user.
        """
        (self._folder / "figures").mkdir(parents=True, exist_ok=True)
        write_csv(data, self._folder / "figures" / f"{name}.csv")
        spec = json.loads(figure.to_json())
        spec["layout"].pop("template", None)  # The page's own theme applies.
        self._add("figure", name=name, spec=spec, caption=caption, half=half)

    def write(self, name: str = "report.html") -> Path:
        path = self._folder / name
        html = _TEMPLATES.get_template("page.html").render(
            title=self._title, subtitle=self._subtitle, blocks=self._blocks, plotly=get_plotlyjs()
        )
        self._folder.mkdir(parents=True, exist_ok=True)
        path.write_text(html, encoding="utf-8")
        return path

    def _add(self, kind: str, **fields: Any) -> None:
        self._blocks.append({"kind": kind, **fields})


def _cell(row: Mapping[Any, Any], name: str, column: Column) -> tuple[str, str]:
    """A cell's text and its interval's."""
    value = row[name]
    if pd.isna(value):
        return "\N{EN DASH}", ""
    if not isinstance(value, float):
        return str(value), ""
    spread = row[column.interval] if column.interval else None
    interval = "" if pd.isna(spread) else format(spread, column.format.lstrip("+"))
    return format(value, column.format), interval
