"""A short, seeded exchange of decisions and feedback, with every kind of row in it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkadapt.errors import UserError
from linkadapt.policies import base
from linkadapt.policies.base import Link, Policy

UES, ROUNDS, ROWS = 4, 40, 10  # more rows than UEs, so that rows share records and table cells
OUTPUTS = ("mcs", "explored", "memo")


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise UserError(problem)


class Drill:
    def __init__(
        self,
        build: Callable[[Link], Policy],
        link: Link,
        *,
        singly: bool = False,  # one row a call, with only that row's UE
        rebuild: bool = False,  # a new policy object for each round
        explain: bool = False,
        outcome: bool | None = None,  # every block's, in place of a draw
    ) -> None:
        self._build, self._link, self._outcome = build, link, outcome
        self._singly, self._rebuild, self._explain = singly, rebuild, explain
        self._rng = np.random.default_rng(1)
        self.policy = build(link)
        self.table = np.array(self.policy.table, order="C")
        self._ues = np.stack([np.array(self.policy.ue)] * UES)
        self._counts = np.zeros(UES, np.int64)
        self._latest_ms = np.zeros(UES)

    def run(self) -> dict[str, bytes]:
        """What was decided and learned, by name."""
        decided, waiting = [], []
        for round_ in range(ROUNDS):
            if self._rebuild:
                self.policy = self._build(self._link)
            rows = self._requests(round_)
            self._decide(rows)
            decided.append(rows["mcs"].tobytes() + rows["explored"].tobytes())
            waiting.append(rows)
            if len(waiting) > 1 and self._link.phase != "frozen":  # feedback comes a round late
                self._call("learn", self._answers(waiting.pop(0)))
        return {
            "decisions": b"".join(decided),
            "tables": _content(self.table),
            "UE records": _content(self._ues),
        }

    def _decide(self, rows: NDArray[Any]) -> None:
        given = rows.copy()
        self._call("decide", rows)
        for name in rows.dtype.names or ():
            unchanged = name in OUTPUTS or _content(rows[name]) == _content(given[name])
            expect(unchanged, f'it wrote to row["{name}"], which is an input')
        for row in rows[(rows["mcs"] < rows["mcs_min"]) | (rows["mcs"] > rows["mcs_max"])]:
            raise UserError(
                f"it {'set no MCS' if row['mcs'] == -1 else 'chose MCS ' + str(row['mcs'])} for a "
                f"row with mcs_min {row['mcs_min']}, mcs_max {row['mcs_max']} and snr_db "
                f"{row['snr_db']:.1f}"
            )
        if self._explain and (explain := getattr(self.policy, "explain", None)):
            reasons = explain(self.table, self._ues, rows[-1])
            expect(isinstance(reasons, dict), "`explain` must return a dict")

    def _call(self, method: str, rows: NDArray[Any]) -> None:
        call = getattr(self.policy, method)
        if not self._singly:
            call(self.table, self._ues, rows)
            return
        for i, ue in enumerate(rows["ue"].tolist()):
            rows["ue"][i] = 0
            call(self.table, self._ues[ue : ue + 1], rows[i : i + 1])
            rows["ue"][i] = ue

    def _requests(self, round_: int) -> NDArray[Any]:
        link, rng, context = self._link, self._rng, getattr(self.policy, "context", ())
        rows = np.zeros(ROWS, base.decide_dtype(self.policy.memo, context))
        rows["uniform"] = rng.random((ROWS, base.UNIFORMS))
        rows["key"] = rng.integers(2**64, size=ROWS, dtype=np.uint64)
        rows["step"] = round_ * ROWS + np.arange(ROWS)
        rows["ue"], rows["mcs"] = rng.integers(UES, size=ROWS), -1
        rows["time_ms"] = rows["step"] * 0.5 + 60_000 * (round_ > ROUNDS // 2)  # with an idle gap
        rows["clock"] = rows["ue"] > 0
        rows["tb_bits"] = rng.choice([link.tb_bits] * 6 + [24, 100_000], ROWS)
        limits = np.sort(rng.integers(link.mcs_min, link.mcs_max + 1, (2, ROWS)), axis=0)
        narrow = rng.random(ROWS) < 0.3
        rows["mcs_min"] = np.where(narrow, limits[0], link.mcs_min)
        rows["mcs_max"] = np.where(narrow, limits[1], link.mcs_max)

        middle = link.cqi_count // 2
        cqi = rng.choice([0, link.cqi_count - 1, *[middle] * 4, *[middle + 1] * 2], ROWS)
        rows["report"] = np.where(rows["ue"] % 2, base.CQI_REPORT, base.SNR_REPORT) * (round_ > 0)
        rows["cqi"] = cqi * (round_ > 0)
        beyond_db = 30 * np.sign(cqi - middle) * (np.abs(cqi - middle) > 1)
        rows["snr_db"] = link.cqi_snr_db[rows["cqi"]]
        rows["snr_db"] += beyond_db * (rows["report"] == base.SNR_REPORT)
        fresh = rng.choice([base.REPEAT, base.NEW, base.UNKNOWN], ROWS)
        rows["freshness"] = fresh if round_ else base.REPEAT
        rows["report_time_ms"] = np.where(
            rows["freshness"] == base.NEW, rows["time_ms"] - 2, np.nan
        )
        if context:
            values = rng.uniform(0, 200, (ROWS, len(context)))
            rows["context"] = np.where(values < 40, np.nan, values)
        for row in rows:
            row["count"] = self._counts[row["ue"]]
            self._counts[row["ue"]] += 1
            self._latest_ms[row["ue"]] = row["time_ms"]
        return rows

    def _answers(self, decided: NDArray[Any]) -> NDArray[Any]:
        rng = self._rng
        decided = decided[rng.permutation(ROWS)[1:]]  # out of order, and one is lost
        rows = np.zeros(len(decided), base.learn_dtype(self.policy.memo))
        for name in set(rows.dtype.names or ()) & set(decided.dtype.names or ()):
            rows[name] = decided[name]
        rows["chosen_mcs"], rows["now_ms"] = decided["mcs"], self._latest_ms[decided["ue"]]
        rows["next_cqi"], rows["next_snr_db"] = decided["cqi"], decided["snr_db"]
        rows["mcs"][0] = rng.integers(self._link.mcs_min, self._link.mcs_max + 1)  # overridden
        blocks = rng.choice([1, 1, 1, 20], len(rows))
        rows["acks"] = rng.binomial(blocks, 0.8 if self._outcome is None else self._outcome)
        rows["nacks"] = blocks - rows["acks"]
        return rows


def _content(array: NDArray[Any]) -> bytes:
    """The values' bytes, without the padding between fields."""
    if array.dtype.names:
        return b"".join(_content(array[name]) for name in array.dtype.names)
    return array.tobytes()
