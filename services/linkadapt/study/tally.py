"""Counting the blocks of one phase, in memory that does not grow with its length."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkadapt import nr
from linkadapt.sim.scenario import Scenario
from linkadapt.sim.world import Outcome, World

WINDOWS = 200
TIMELINE_BLOCKS = 1250
PENDING_STEPS, PENDING_BLOCKS = 500, 100_000
SUMS = ("nacks", "carried", "bit_errors", "lost", "delivered", "transmissions", "resource_blocks")


class Tally:
    """Sums by UE and by window of time, for each row. Outcomes are summed a batch at a time."""

    def __init__(
        self,
        scenario: Scenario,
        world: World,
        names: Sequence[str],
        on_blocks: Callable[[pd.DataFrame], None] | None = None,
    ) -> None:
        link = self._link = scenario.link
        self.names, self._world, self._on_blocks = list(names), world, on_blocks
        self._slot_ms = scenario.slot_ms
        self._efficiency = nr.mcs_table(link.mcs_table).spectral_efficiency
        elements = link.tb_bits / self._efficiency
        self._resource_blocks = np.ceil(elements / (link.subcarriers * link.symbols))
        self._window_steps = -(-world.steps // WINDOWS)
        self._pending: list[Outcome] = []
        self._pending_blocks = 0
        self._timeline: list[pd.DataFrame] = []
        self._timeline_blocks = 0
        self._watched_ue: int | None = None
        self._blocks = np.zeros(world.ues)
        self._sums = {name: np.zeros((len(names), world.ues)) for name in SUMS}
        self._window_blocks = np.zeros(WINDOWS)
        self._window_sums = {name: np.zeros((len(names), WINDOWS)) for name in SUMS[:2]}
        self._recent: list[Outcome] = []

    def add(self, outcome: Outcome) -> None:
        if not len(outcome.ue):
            return
        self._pending.append(outcome)
        self._recent.append(outcome)
        self._pending_blocks += outcome.delivered.size
        if len(self._pending) >= PENDING_STEPS or self._pending_blocks >= PENDING_BLOCKS:
            self._flush()

    def by_ue(self) -> pd.DataFrame:
        """`blocks` and each of SUMS, for each agent and each UE that sent anything."""
        self._flush()
        (ues,) = self._blocks.nonzero()
        sums = {name: values[:, ues] for name, values in self._sums.items()}
        return self._frame(ue=ues, blocks=self._blocks[ues].astype(np.int64), **sums)

    def by_window(self) -> pd.DataFrame:
        self._flush()
        (windows,) = self._window_blocks.nonzero()
        nacks, carried = (
            sums[:, windows] / self._window_blocks[windows] for sums in self._window_sums.values()
        )
        end_steps = np.minimum((windows + 1) * self._window_steps, self._world.steps)
        time_s = end_steps * self._world.step_ms / 1000
        return self._frame(time_s=time_s, bler=nacks, spectral_efficiency=carried)

    def timeline(self) -> pd.DataFrame:
        self._flush()
        columns = ["agent", "time_ms", "sinr_db", "beam", "mcs", "ack"]
        if not self._timeline:
            return pd.DataFrame(columns=columns)
        blocks = pd.concat(self._timeline, ignore_index=True)[columns]
        return blocks.groupby("agent", sort=False).head(TIMELINE_BLOCKS)

    def live(self, shown: Sequence[str]) -> dict[str, Any] | None:
        """See `Progress.live`. It is called by the clock, so it leaves the sums' order alone."""
        recent, self._recent = self._recent, []
        if not recent:
            return None
        latest, blocks = recent[-1], self._columns(recent)
        bler = 1 - blocks["ack"].mean(axis=1)
        carried = (blocks["ack"] * self._efficiency[blocks["mcs"]]).mean(axis=1)
        return {
            "time_ms": latest.step * self._world.step_ms,
            "sinr_db": float(latest.sinr_db[0, 0]),
            "beam": int(latest.beam[0]),
            "rows": {
                name: {
                    "mcs": int(latest.mcs[row, 0]),
                    "bler": float(bler[row]),
                    "spectral_efficiency": float(carried[row]),
                }
                for row, name in enumerate(self.names)
                if name in shown
            },
        }

    def _flush(self) -> None:
        outcomes, self._pending, self._pending_blocks = self._pending, [], 0
        if not outcomes:
            return
        blocks = self._columns(outcomes)
        efficiency, ue = self._efficiency[blocks["mcs"]], blocks["ue"]
        values = {
            "nacks": ~blocks["ack"],
            "carried": blocks["ack"] * efficiency,
            "bit_errors": blocks["bit_errors"],
            "lost": ~blocks["delivered"],
            "delivered": blocks["delivered"] * efficiency,
            "transmissions": blocks["transmissions"],
            "resource_blocks": self._resource_blocks[blocks["mcs"]],
        }
        window = blocks.pop("step") // self._window_steps
        for counts, sums, index in (
            (self._blocks, self._sums, ue),
            (self._window_blocks, self._window_sums, window),
        ):
            counts += np.bincount(index, minlength=len(counts))
            for name, rows in sums.items():
                rows += [np.bincount(index, row, len(counts)) for row in values[name]]

        if self._on_blocks:
            self._on_blocks(self._frame(**blocks))
        if self._watched_ue is None:
            self._watched_ue = ue[0]
        if self._timeline_blocks < TIMELINE_BLOCKS and (own := ue == self._watched_ue).any():
            self._timeline.append(self._frame(**{k: v[..., own] for k, v in blocks.items()}))
            self._timeline_blocks += own.sum()

    def _columns(self, outcomes: list[Outcome]) -> dict[str, NDArray]:
        """Arrays that are [blocks], or [rows, blocks] where the rows differ."""
        hold = self._link.hold_blocks

        def joined(field: str, axis: int) -> NDArray:
            return np.concatenate([getattr(outcome, field) for outcome in outcomes], axis=axis)

        def by_block(field: str) -> NDArray:
            return joined(field, 1).reshape(len(self.names), -1)

        step = np.repeat([o.step for o in outcomes], [len(o.ue) * hold for o in outcomes])
        delivered, transmissions = by_block("delivered"), by_block("transmissions")
        has_bits = outcomes[0].bit_errors is not None
        return {
            "step": step,
            "ue": joined("ue", 0).repeat(hold),
            "time_ms": (step * hold + np.arange(len(step)) % hold) * self._slot_ms,
            "sinr_db": joined("sinr_db", 0).ravel(),
            "beam": joined("beam", 0).repeat(hold).astype(np.int64),
            "mcs": joined("mcs", 1).repeat(hold, axis=1),
            "ack": delivered & (transmissions == 1),
            "delivered": delivered,
            "transmissions": transmissions,
            "bit_errors": by_block("bit_errors") * 1.0
            if has_bits
            else np.full(delivered.shape, np.nan),
        }

    def _frame(self, **columns: NDArray) -> pd.DataFrame:
        """One line for each row and entry, from columns that are [entries] or [rows, entries]."""
        shape = (len(self.names), next(iter(columns.values())).shape[-1])
        flat = {name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()}
        return pd.DataFrame({"agent": np.repeat(self.names, shape[1]), **flat})
