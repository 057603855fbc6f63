"""Finds a table's separator, header and decimal mark from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MISSING = ["", "-", "--", "?", "na", "n/a", "nan", "-nan", "null", "none", "#n/a"]
SAMPLE_ROWS = 300

_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,'\u00a0\u202f]*(e[-+]?\d+)?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|dbm?|[mun]?s|k?m|deg|%", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str  # " " is any run of blanks
    decimal: str | None  # None where the first lines don't show it
    positions: dict[str, int]
    width: int
    filled_width: int  # without trailing separators
    header_line: str  # empty without a header
    first_line: int  # of the data, from 1

    def is_row(self, line: str) -> bool:
        return line != self.header_line and _has_content(line)

    def is_cut_short(self, line: str) -> bool:
        if line.count('"') % 2:
            return True
        return _has_content(line) and len(_split(line, self.separator)) < self.filled_width

    def describe(self) -> str:
        words = [SEPARATORS[self.separator] if self.width > 1 else "one column"]
        words += ["decimal commas"] * (self.decimal == ",") + ["no header"] * (not self.header_line)
        return ", ".join(words)


def find_layout(lines: list[str]) -> Layout | None:
    """The layout of a file that starts with these lines, or None if they hold no numbers."""
    numbered = [(n, line) for n, line in enumerate(lines, 1) if _has_content(line)][:SAMPLE_ROWS]
    texts = [line for _, line in numbered]
    separator = _separator(texts)
    rows = [_split(line, separator) for line in texts]
    counts = [sum(map(_is_number, cells)) for cells in rows]
    if not any(counts):
        return None
    usual = Counter(count for count in counts if count).most_common(1)[0][0]
    start = next(i for i, count in enumerate(counts) if 2 * count > usual)
    data = rows[start:]
    width = Counter(map(len, data)).most_common(1)[0][0]
    used = [any(column) for column in zip_longest(*data, fillvalue="")][:width]

    # Titles, export details and units name fewer columns than the header does.
    named = [len({cell for cell in cells if _is_name(cell)}) for cells in rows[: start + 1]]
    above = max(reversed(range(start)), key=named.__getitem__, default=None)
    if above is not None and 2 * named[above] > sum(used):
        names, header_line, first_line = rows[above], texts[above], numbered[above][0] + 1
        if not counts[above + 1] and any(map(_UNIT.fullmatch, rows[above + 1])):
            first_line = numbered[above + 1][0] + 1
        if separator == " ":  # "SINR (dB)" is one name
            names = _split(re.sub(r"\s+(?=[(\[])", "", header_line), separator)
    else:
        names, header_line, first_line = [], "", numbered[start][0]

    positions: dict[str, int] = {}
    for i, (name, has_values) in enumerate(zip_longest(names, used)):
        if name or has_values:
            name = (name or "").lstrip("#% ") or str(i + 1)
            positions[f"{name} [{i + 1}]" if name in positions else name] = i
    filled = max(i + 1 for i, has_values in enumerate(used) if has_values)
    width = max(width, len(names))
    return Layout(separator, _decimal(data), positions, width, filled, header_line, first_line)


def _separator(lines: list[str]) -> str:
    """The first separator that splits most rows. Commas come late: they can be decimal marks."""
    words = [line for line in lines if not re.search(r"\d", line)]
    body = [line for line in lines if re.search(r"\d", line)] or lines
    for separator in SEPARATORS:
        if 2 * sum(len(_split(line, separator)) > 1 for line in body) <= len(body):
            continue
        if separator == "," and _commas_are_decimal(words, body):
            continue
        return separator
    return "\t"


def _commas_are_decimal(words: list[str], body: list[str]) -> bool:
    if any("," in line for line in words):
        return False
    cells = [line.split() for line in body]
    if not all(re.fullmatch(r"[^,]+(,\d+)?", cell) for row in cells for cell in row):
        return False
    if all(len(row) > 1 and all(map(_is_number, row)) for row in cells[len(cells) // 2 :]):
        return True
    # In one column, "12,5" is a number if a one-word header or a spelling like "12,05" says so.
    one_name = bool(words) and len(re.sub(r"\s*[(\[].*", "", words[-1]).split()) == 1
    return all(len(row) == 1 for row in cells) and (
        one_name or any(re.search(r",0\d", row[0]) for row in cells)
    )


def _decimal(rows: list[list[str]]) -> str | None:
    """The mark that is followed by other than three digits, or is the last of two kinds."""
    marks: Counter[str] = Counter()
    for cell in filter(_is_number, (cell for cells in rows for cell in cells)):
        found = re.findall(r"[.,]", cell)
        maybe_thousands = re.fullmatch(r"\D?[1-9]\d{0,2}([.,]\d{3})+", cell)
        if len(set(found)) == 2 or (len(found) == 1 and not maybe_thousands):
            marks[found[-1]] += 1
        elif maybe_thousands and len(found) > 1:
            marks["," if found[0] == "." else "."] += 1
    return marks.most_common(1)[0][0] if marks else None


def _split(line: str, separator: str) -> list[str]:
    line = line.strip().replace("\t", " ") if separator == " " else line.rstrip("\n")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a field of over 128 kB: this is no table
        return []
    return [cell.strip() for cell in cells]


def _has_content(line: str) -> bool:
    rest = line.lstrip(' \t\n;,|"')
    return bool(rest) and not rest.startswith("```")


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_name(cell: str) -> bool:
    return not (_is_number(cell) or cell.lower() in MISSING or _UNIT.fullmatch(cell))
