"""The one reader of users' delimited files, as loggers, spreadsheets and people save them."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from linkadapt.errors import InputError
from linkadapt.sim.tables_layout import MISSING, Layout, find_layout

SAMPLE_CHARS = 1 << 16
BLOCK_CHARS = 1 << 22


def name_and_unit(column: str) -> tuple[str, str]:
    """'SINR (dB)' gives ('sinr', 'db'), and 'DL_cqi' gives ('dlcqi', '')."""
    column = unicodedata.normalize("NFKC", column)
    unit = re.search(r"[(\[]([^)\]]*)[)\]]", column)
    name = column.replace(unit[0], "") if unit else column
    return re.sub(r"[\W_]", "", name.casefold()), unit[1].strip().casefold() if unit else ""


@dataclass
class Table:
    """An open table. Rows are indexed by their line in the file, for messages."""

    path: Path
    layout: Layout
    dropped: Counter[str] = field(default_factory=Counter)  # rows, by reason, in the last pass
    long_rows: int = 0  # rows with more fields than the header, which are read from the left

    @property
    def columns(self) -> list[str]:
        """The names in the header, or "1", "2"... without one. Empty columns are left out."""
        return list(self.layout.positions)

    def find(self, *names: str) -> list[str]:
        """The columns with any of these names, whatever their case, spacing and unit."""
        wanted = {name_and_unit(name)[0] for name in names}
        return [column for column in self.columns if name_and_unit(column)[0] in wanted]

    def read(self) -> pd.DataFrame:
        """The whole table at once."""
        return pd.concat(self.blocks(self.columns))

    def blocks(self, columns: Sequence[str], as_text: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
        """The chosen columns, a few megabytes of the file at a time."""
        self.dropped, self.long_rows = Counter(), 0
        layout, line = self.layout, self.layout.first_line
        for column in columns:
            if cell := layout.unclear.get(layout.positions[column]):
                raise InputError(
                    f"{self.path}, column {column!r}: {cell!r} has either a decimal point or a "
                    "thousands point. Save the file without thousands separators."
                )
        with _open(self.path) as file:
            for _ in range(line - 1):
                file.readline()
            while lines := file.readlines(BLOCK_CHARS):
                if not lines[-1].endswith("\n") and layout.is_cut_short(lines[-1]):
                    self.dropped["unfinished last line"] += 1
                    lines.pop()
                # A logger that is restarted writes its header again.
                if layout.header_line and (repeats := lines.count(layout.header_line)):
                    self.dropped["repeated header"] += repeats
                kept = [i for i, text in enumerate(lines) if layout.is_row(text)]
                frame = self._parse([lines[i] for i in kept], columns, as_text, line)
                # A quoted cell can hold a line end, after which the numbering is approximate.
                frame.index = pd.Index(np.array(kept[: len(frame)], dtype=np.int64) + line)
                line += len(lines)
                yield frame

    def _parse(
        self, lines: list[str], columns: Sequence[str], as_text: Sequence[str], line: int
    ) -> pd.DataFrame:
        layout = self.layout
        names = {str(layout.positions[column]): column for column in columns}
        overflow = str(layout.width)
        # A header of our own, one field wider than the table, makes pandas pad short rows.
        header = layout.separator.join(map(str, range(layout.width + 1))) + "\n"
        try:
            frame = pd.read_csv(
                io.StringIO(header + "".join(lines)),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal or ".",
                usecols=[*names, overflow],
                dtype={key: str for key, column in names.items() if column in as_text},
                na_values=MISSING,
                index_col=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            raise InputError(
                f"{self.path}: can't read the rows from line {line} on. Is a quote left open? "
                f"({str(error).strip()})"
            ) from error
        self.long_rows += int(frame[overflow].count())
        return frame[list(names)].rename(columns=names)

    def try_numbers(self, cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
        """A column as floats, NaN where there is no number; and the cells that hold other text."""
        if cells.dtype.kind in "iuf":
            values = cells.to_numpy(dtype=float, copy=True)
            unreadable = np.isinf(values)
        else:
            text = cells.fillna("").astype(str).str.normalize("NFKC").str.strip()
            values = self._from_text(text.str.replace("\N{MINUS SIGN}", "-"))
            missing = text.str.lower().isin(MISSING).to_numpy()
            unreadable = ~np.isfinite(values) & ~missing
        values[unreadable] = np.nan
        return values, cells[unreadable]

    def numbers(self, cells: pd.Series) -> np.ndarray:
        """A column as floats. A cell that is empty or not a number is an error."""
        values, _ = self.try_numbers(cells)
        if np.isnan(values).any():
            raise self.error(cells[np.isnan(values)], "is not a number")
        return values

    def error(self, cells: pd.Series, problem: str) -> InputError:
        """An error that names the first of these cells by line, column and value."""
        value = "an empty cell" if pd.isna(cells.iloc[0]) else repr(str(cells.iloc[0]))
        return InputError(
            f"{self.path}, line {cells.index[0]}, column {cells.name!r}: {value} {problem}"
        )

    def _from_text(self, text: pd.Series) -> np.ndarray:
        if self.layout.decimal is None:
            unclear = text[text.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")]
            if len(unclear):
                raise self.error(
                    unclear,
                    "has either a decimal comma or a thousands comma. "
                    "Save the file with decimal points and no thousands separators.",
                )
        group = r"[. ']" if self.layout.decimal == "," else r"[, ']"
        grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([.,]\d+)?")
        text = text.mask(grouped, text.str.replace(group, "", regex=True))
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        return values.to_numpy(dtype=float, na_value=np.nan, copy=True)


def open_table(path: Path | str) -> Table:
    """Look at the start of a file and find its separator, header and decimal mark."""
    path = Path(path)
    with _open(path) as file:
        sample = file.readlines(SAMPLE_CHARS)
    if sample and "\0" in sample[0]:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    layout = find_layout(sample)
    if layout is None:
        raise InputError(f"{path} has no rows of numbers.")
    if not layout.aligned:
        raise InputError(
            f"{path} is separated by spaces, and its header has more names than its rows have "
            "values. Take the spaces out of the names, or separate the fields with commas."
        )
    return Table(path, layout)


def _open(path: Path) -> io.TextIOWrapper:
    try:
        return path.open(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
