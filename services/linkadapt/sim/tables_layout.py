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
# Units, dates and the marks of failed arithmetic.
_NO_NAME = re.compile(_UNIT.pattern + r"|\d+[-/.:_]\d+[-/.:_].*|-?inf(inity)?|#.*[!?]", re.I)


@dataclass(frozen=True)
class Layout:
    separator: str  # " " is any run of blanks
    decimal: str | None  # None where the first lines don't show it
    positions: dict[str, int]
    width: int
    row_width: int  # the usual number of fields in a row
    header_line: str  # empty without a header
    first_line: int  # of the data, from 1
    empty: frozenset[int]  # positions with no value in the first lines
    unclear: dict[int, str]  # by position, a cell whose point may separate thousands
    aligned: bool  # false where blanks both separate the fields and occur in their names

    def is_row(self, line: str) -> bool:
        return line != self.header_line and _has_content(line)

    def is_cut_short(self, line: str) -> bool:
        if line.count('"') % 2:
            return True
        return _has_content(line) and len(_split(line, self.separator)) < self.row_width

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
    named = [len(set(filter(_is_name, cells))) for cells in rows[:start]]
    above = max(reversed(range(start)), key=named.__getitem__, default=None)
    if above is not None and 2 * named[above] > sum(used):
        names, header_line, first_line = rows[above], texts[above], numbered[above][0] + 1
        if not counts[above + 1] and any(map(_UNIT.fullmatch, rows[above + 1])):
            first_line = numbered[above + 1][0] + 1
        if separator == " ":  # "SINR (dB)" is one name
            names = _split(re.sub(r"\s+(?=[(\[])|^[#%]", "", header_line), separator)
    else:
        while start and len(rows[start - 1]) == width and not named[start - 1]:
            start -= 1  # rows of missing values
        names, header_line, first_line = [], "", numbered[start][0]

    positions: dict[str, int] = {}
    for i, (name, has_values) in enumerate(zip_longest(names, used)):
        if name or has_values:
            name = (name or "").lstrip("#% ") or str(i + 1)
            positions[f"{name} [{i + 1}]" if name in positions else name] = i
    decimal = _decimal(data)
    return Layout(
        separator=separator,
        decimal=decimal,
        positions=positions,
        width=max(width, len(names)),
        row_width=width,
        header_line=header_line,
        first_line=first_line,
        empty=frozenset(i for i in positions.values() if not any(used[i : i + 1])),
        unclear={} if decimal or separator == "," else _unclear_points(data),
        aligned=separator != " " or len(names) <= max(map(len, data)) or _whole(names[:width]),
    )


def _separator(lines: list[str]) -> str:
    """The first separator that splits most rows. Commas come late: they can be decimal marks."""
    words = [line for line in lines if not re.search(r"\d", line)]
    body = [line for line in lines if re.search(r"\d", line)] or lines
    for separator in SEPARATORS:
        rows = [_split(line, separator) for line in body]
        if 2 * sum(len(cells) > 1 and any(map(_is_number, cells)) for cells in rows) <= len(body):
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


def _whole(names: list[str]) -> bool:
    """Whether these are names such as utmX(m) or pub_time, and not the words of longer names."""
    return 4 * len({name for name in names if re.search(r"[_(\[]", name)}) > 3 * len(names)


def _unclear_points(rows: list[list[str]]) -> dict[int, str]:
    """Columns such as 500, 750, 1.000, in a file with no other sign of its decimal mark."""
    unclear = {}
    for i, column in enumerate(zip_longest(*rows, fillvalue="")):
        dotted = [cell for cell in column if re.fullmatch(r"-?\d{1,3}\.\d{3}", cell)]
        if dotted and any(re.fullmatch(r"-?\d{3}", cell) for cell in column):
            unclear[i] = dotted[0]
    return unclear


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
    return not (_is_number(cell) or cell.lower() in MISSING or _NO_NAME.fullmatch(cell))
