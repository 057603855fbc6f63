"""CSV files whose names stay text in a spreadsheet, and come back unchanged."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

# What a spreadsheet or pandas would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\s*[=+\-@'].*|[\t\r].*|\s*\.?\d[\d\s.,:/%e+\-]*|\s*(true|false|nan|inf|infinity)\s*",
    re.IGNORECASE | re.DOTALL,
)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` without its index. Text that could be misread gets a leading apostrophe."""
    # With CRLF (RFC 4180) the writer quotes a cell holding either line-break character.
    _map_text(frame, _guard).to_csv(path, index=False, lineterminator="\r\n")


def read_csv(path: Path) -> pd.DataFrame:
    """The inverse of `write_csv`. Only an empty cell is missing, so "NA" is a name."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
    return _map_text(frame, _unguard)


def _guard(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and _NOT_TEXT.fullmatch(cell) else cell


def _unguard(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) else cell


def _map_text(frame: pd.DataFrame, change: Any) -> pd.DataFrame:
    frame = frame.rename(columns=change)
    for name in frame.columns:
        column = frame[name]
        if column.dtype.kind == "O" and any(change(cell) != cell for cell in _distinct(column)):
            frame[name] = column.map(change)
    return frame


def _distinct(column: pd.Series) -> set[str]:
    return {cell for cell in column.to_numpy() if isinstance(cell, str)}
