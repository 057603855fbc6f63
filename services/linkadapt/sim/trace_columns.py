"""Which columns of a log hold the channel, the time and the UE.

A choice is made only where the names, or the format of a known tool, settle it, and then it is
written down in `Columns.assumed`. Anything else is an error that names the option to give.
"""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from linkadapt.errors import InputError
from linkadapt.sim.settings import Settings
from linkadapt.sim.tables import Table, name_and_unit

Unit = Literal["cqi", "db", "linear"]
TimeUnit = Literal["s", "ms", "us", "ns", "day"]
_ColumnNames = Annotated[str, Field(coerce_numbers_to_str=True, max_length=4096)] | None
_UE_NAMES = ("ue", "ueid", "ueindex", "user", "userid", "rnti", "crnti", "imsi", "device")
_TIME = r"(\w*(time|timestamp)|datetime|date|t|ts|epoch|elapsed)(utc|stamp)?(sec|[mun]?s)?"


class LogSettings(Settings):
    """How to read a log. Each field is also an option of `linkadapt replay`."""

    cqi_column: _ColumnNames = None
    """The CQI column, by name or by number from 1. Several, as "a,b", are one UE each."""
    snr_column: _ColumnNames = None
    """The SINR column, given in the same way."""
    snr_unit: Literal["db", "linear"] | None = None
    """The SINR's unit, where it is not dB and the column does not say so."""
    ue_column: _ColumnNames = None
    """The column, or columns, that tell the UEs apart."""
    time_column: _ColumnNames = None
    """The column of times, or the columns of dates and times."""
    time_unit: TimeUnit | None = None
    """The unit of times that are plain numbers."""
    interval_ms: float | None = Field(None, ge=0.001, le=1e9)
    """Time between a UE's rows, in place of a time column."""
    max_gap_ms: float | None = Field(None, gt=0)
    """Longer gaps are skipped. By default five intervals, and at least 100 ms."""
    zeros: Literal["keep", "drop"] | None = None
    """Whether exactly 0 is a measurement, or the logger's mark for an idle UE."""


@dataclass
class Columns:
    values: list[str] = field(default_factory=list)  # several: one UE each
    unit: Unit = "db"
    time: list[str] = field(default_factory=list)  # two: a date and a time of day
    time_unit: TimeUnit | None = None
    interval_ms: float | None = None  # instead of times
    ue: list[str] = field(default_factory=list)
    technology: list[str] = field(default_factory=list)
    zero_is_idle: bool = False
    assumed: list[str] = field(default_factory=list)


def choose_columns(table: Table, settings: LogSettings) -> Columns:
    chosen = Columns(time_unit=settings.time_unit, interval_ms=settings.interval_ms)
    chosen.technology = table.find("NetworkMode", "NetworkTech")[:1]
    chosen.ue = _named(table, settings.ue_column) if settings.ue_column else _ue_columns(table)
    if settings.cqi_column and settings.snr_column:
        raise InputError("Give either --cqi-column or --snr-column, not both.")
    if given := settings.cqi_column or settings.snr_column:
        chosen.values = _named(table, given)
        chosen.unit = "cqi" if settings.cqi_column else "db"
    else:
        _choose_values(table, chosen)
    name, unit = name_and_unit(chosen.values[0])
    if chosen.unit == "db":
        # The LTE module of ns-3 writes a plain ratio in DlRsrpSinrStats.txt and UlSinrStats.txt.
        lte = name == "sinr" and not unit and table.find("ComponentCarrierId")
        linear = lte or unit.startswith("lin") or name.endswith(("lin", "linear"))
        chosen.unit = settings.snr_unit or ("linear" if linear else "db")
    # srsRAN prints 0 for a period without a report or a grant.
    chosen.zero_is_idle = name in ("ulsinr", "dlcqi") and bool(table.find("Timestamp"))
    if settings.time_column and settings.interval_ms:
        raise InputError("Give either --time-column or --interval-ms, not both.")
    if settings.time_column:
        chosen.time = _named(table, settings.time_column)
    elif settings.interval_ms is None:
        _choose_time(table, chosen)
    return chosen


def _named(table: Table, given: str) -> list[str]:
    if given in table.columns:
        return [given]
    found = []
    for name in (part.strip() for part in given.split(",")):
        matches = [column for column in table.columns if column.casefold() == name.casefold()]
        matches = matches or table.find(name)
        matches = matches or [c for c, i in table.layout.positions.items() if name == str(i + 1)]
        if len(matches) != 1:
            raise InputError(
                f"{table.path} has {'more than one' if matches else 'no'} column {name!r}. "
                f"Give its name or its number from 1. The columns are {_list(table.columns)}."
            )
        found += matches
    return list(dict.fromkeys(found))


def _ue_columns(table: Table) -> list[str]:
    for name in _UE_NAMES:
        found = table.find(name)[:1]
        if found and table.layout.positions[found[0]] not in table.layout.empty:
            # ns-3 numbers the UEs of each cell from 1, and logs all their links in one file.
            cell = table.find("cellId") if name.endswith("rnti") else []
            links = ("direction", "DL/UL", "bwpId", "streamId", "ccId", "ComponentCarrierId")
            return found + cell + table.find(*links)
    return []


def _choose_values(table: Table, chosen: Columns) -> None:
    names = {column: name_and_unit(column)[0] for column in table.columns}
    likely = [column for column, name in names.items() if re.search("cqi|si?nr", name)]
    if not likely or _is_bare(table):
        return _choose_unnamed(table, chosen)
    stems = {re.sub(r"(ue|user)?\d+", "", names[column]) for column in likely}
    numbered = all(re.search(r"\d", names[column]) and "[" not in column[-4:] for column in likely)
    if len(likely) > 1 and (len(stems) > 1 or not numbered or chosen.ue):
        pick, why = _known_choice(table, chosen)
        if not pick:
            options = " or ".join(_option(column) for column in likely)
            raise InputError(f"{table.path} has several likely columns. Choose one: {options}.")
        others = " or ".join(_option(column) for column in likely if column not in pick)
        chosen.assumed.append(f"{why} For another column, give {others}.")
        likely = pick
    chosen.values, chosen.unit = likely, "cqi" if "cqi" in names[likely[0]] else "db"


def _known_choice(table: Table, chosen: Columns) -> tuple[list[str], str]:
    if table.find("ul_sinr"):
        why = "This is an srsRAN metrics log: dl_cqi is the downlink, and ul_sinr the uplink."
        return table.find("dl_cqi"), why
    if table.find("TBler", "tbSize", "corrupt"):
        return table.find("SINR"), "This is an ns-3 packet trace, whose SINR is the true channel."
    if chosen.technology or len(table.find("RSRP", "RSRQ", "Operatorname")) > 1:
        why = "This is a G-NetTrack drive test, whose CQI is what the scheduler was told."
        return table.find("CQI"), why
    return [], ""


def _is_bare(table: Table) -> bool:
    """Nothing but values: no header, or one column under a title."""
    name = name_and_unit(table.columns[0])[0]
    is_name = re.fullmatch(r"\w{0,9}(cqi|si?nr)(db|index|value|ue)?\d*", name)
    return not table.layout.header_line or (len(table.columns) == 1 and not is_name)


def _sample(table: Table) -> np.ndarray:
    block: pd.DataFrame = next(table.blocks(table.columns))
    return np.column_stack([table.try_numbers(block[column])[0] for column in table.columns])


def _is_edgeric(table: Table) -> bool:
    """EdgeRIC's format: bare whole CQIs, one line a subframe, so that most lines repeat."""
    if not _is_bare(table):
        return False
    values = _sample(table)
    is_cqi = np.isin(values[~np.isnan(values)], np.arange(16)).mean() > 0.99
    repeats = len(values) > 1 and (np.diff(values, axis=0) == 0).mean(axis=0).min() > 0.5
    name = table.path.name.casefold()
    return bool(is_cqi and ("cqi" in name or (repeats and not re.search("si?nr", name))))


def _choose_unnamed(table: Table, chosen: Columns) -> None:
    if _is_edgeric(table):
        chosen.values, chosen.unit = table.columns, "cqi"
        chosen.assumed.append(
            "Bare whole numbers from 0 to 15 are taken as CQI, one column a UE, as EdgeRIC writes "
            f"them. If they are dB, give --snr-column {_numbers(table, table.columns)}."
        )
        return
    per_ue = [c for c in table.columns if re.fullmatch(r"(ue|user)\d+", name_and_unit(c)[0])]
    if not (per_ue or _is_bare(table)):
        raise InputError(
            f"{table.path} has no column named like CQI, SNR or SINR. Choose one with --cqi-column "
            f"or --snr-column. The columns are {_list(table.columns)}."
        )
    numbers = _numbers(table, per_ue or table.columns)
    raise InputError(
        f"{table.path} does not say whether its values are CQI or dB. Give --cqi-column {numbers} "
        f"or --snr-column {numbers} (column numbers, one for each UE). Without a header, also give "
        "--interval-ms or --time-column."
    )


def _choose_time(table: Table, chosen: Columns) -> None:
    free = [column for column in table.columns if column not in chosen.values]
    likely = [column for column in free if re.fullmatch(_TIME, name_and_unit(column)[0])]
    plain, date = table.find("time", "timestamp"), table.find("date")
    if date and table.find("time"):
        chosen.time = date[:1] + table.find("time")[:1]
    elif len(likely) == 1:
        chosen.time = likely
    elif table.find("pub_time") or len(plain) == 1:
        # In a CICV5G log, sub_time is pub_time plus the network's delay.
        chosen.time = table.find("pub_time")[:1] or plain
        others = _list([column for column in likely if column not in chosen.time])
        chosen.assumed.append(
            f"{chosen.time[0]!r} is taken as the time of measurement. "
            f"For {others}, give --time-column."
        )
    elif likely:
        raise InputError(
            f"{table.path} has several time columns, {_list(likely)}. "
            "Choose one with --time-column, or give --interval-ms."
        )
    elif chosen.unit == "cqi" and _is_edgeric(table):
        chosen.interval_ms = 1.0
        chosen.assumed.append(
            "The file has no times. Its rows are taken to be 1 ms apart, one LTE subframe, as "
            "EdgeRIC writes them. For another spacing, give --interval-ms."
        )
    else:
        raise InputError(
            f"{table.path} has no column of times. Give the time between rows with --interval-ms, "
            "or name the column with --time-column."
        )


def _option(column: str) -> str:
    return f"--{'cqi' if 'cqi' in column.casefold() else 'snr'}-column {column!r}"


def _numbers(table: Table, columns: list[str]) -> str:
    return ",".join(str(table.layout.positions[column] + 1) for column in columns)


def _list(columns: list[str]) -> str:
    return ", ".join(map(repr, columns[:50]))
