"""The closed loop of one case: the learning phase, then deployment."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from linkadapt.errors import InputError
from linkadapt.sim.channel import PhaseName
from linkadapt.sim.rows import GENIE, Row
from linkadapt.sim.scenario import Scenario
from linkadapt.sim.timeline import phase_steps
from linkadapt.sim.world import World
from linkadapt.study.progress import Observer, Progress
from linkadapt.study.scheduler import Agents, Scheduler
from linkadapt.study.summary import summarise, ue_measures
from linkadapt.study.tally import Tally

PHASES: tuple[PhaseName, ...] = ("learning", "deployment")
PROGRESS_PERIOD_S = 0.2
STEP_OVERHEAD_BLOCKS = 10  # a step costs about as much as this many blocks, for the progress bar
BlockSink = Callable[[str, str, pd.DataFrame], None]  # case, phase, blocks


@dataclass
class Results:
    """What a run measured, by the name of the file that it goes to."""

    frames: dict[str, list[pd.DataFrame]] = field(default_factory=dict)
    tables: list[dict[str, Any]] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on how the channels were made
    left_out: list[str] = field(default_factory=list)  # why, for each optional case not run
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    blocks: int = 0

    def add(self, name: str, frame: pd.DataFrame, **labels: str) -> None:
        labelled = frame.assign(**labels)[[*labels, *frame.columns]]
        self.frames.setdefault(name, []).append(labelled)

    def extend(self, other: "Results") -> None:
        for name, frames in other.frames.items():
            self.frames.setdefault(name, []).extend(frames)
        for part, seconds in other.seconds.items():
            self.seconds[part] += seconds
        self.tables += other.tables
        self.agents += other.agents
        self.notes += other.notes
        self.blocks += other.blocks

    def frame(self, name: str) -> pd.DataFrame:
        return pd.concat(self.frames[name], ignore_index=True)

    @property
    def summary(self) -> pd.DataFrame:
        return self.frame("summary")


def phase_rows(scenario: Scenario, phase: PhaseName) -> list[Row]:
    return [row for row in scenario.rows if phase == "deployment" or row.learning_phase]


def phase_work(scenario: Scenario, phase: PhaseName) -> int:
    rows = len(phase_rows(scenario, phase))
    per_step = rows * getattr(scenario, phase).ues + STEP_OVERHEAD_BLOCKS if rows else 0
    return phase_steps(scenario, phase) * per_step


@dataclass
class CaseRun:
    name: str
    scenario: Scenario
    stream: str  # with the seed, fixes the channel: the case's name, or "" outside a suite
    agents: Agents
    results: Results
    observer: Observer  # is told the fraction of this case
    on_blocks: BlockSink | None = None

    def run(self) -> None:
        scenario, results = self.scenario, self.results
        learning_work, deployment_work = (phase_work(scenario, phase) for phase in PHASES)
        share = learning_work / (learning_work + deployment_work)
        tallies = {}
        if learning_work:
            for row in scenario.rows:
                if not row.learning_phase:
                    self.agents.check(row)
            tallies["learning"] = self._phase("learning", 0.0, share)
            self.agents.deploy()
        tallies["deployment"] = self._phase("deployment", share, 1.0)

        sums = tallies["deployment"].by_ue()
        if sums.empty:
            raise InputError(f"{self.name}: no UE had anything to send. Make the deployment longer")
        summary = summarise(sums, scenario)
        results.add("summary", summary, case=self.name)
        results.add("ues", ue_measures(sums, scenario), case=self.name)
        shown = summary.loc[summary["role"] != "candidate", "agent"]
        timeline = tallies["deployment"].timeline()
        results.add("timeline", timeline[timeline["agent"].isin(shown)], case=self.name)
        for phase, tally in tallies.items():
            curves = tally.by_window()
            results.add(
                "learning", curves[curves["agent"].isin(shown)], case=self.name, phase=phase
            )
        results.agents += self.agents.names.values()
        names = self.agents.first_of_each_row()
        for row in scenario.agents:
            table = self.agents.controller.table(names[row.name])
            if table["states"]:
                results.tables.append({"case": self.name, "agent": row.name, **table})

    def _phase(self, phase: PhaseName, start: float, end: float) -> Tally:
        scenario, rows = self.scenario, phase_rows(self.scenario, phase)
        genie = [Row(name=GENIE, policy={"kind": GENIE})] if scenario.genie else []
        world = World(scenario, phase, rows + genie, self.stream)
        ue_prefix = "learner" if phase == "learning" else "ue"
        scheduler = Scheduler(self.agents, rows, world, scenario.link.hold_blocks, ue_prefix)
        on_blocks = partial(self.on_blocks, self.name, phase) if self.on_blocks else None
        tally = Tally(scenario, world, [row.name for row in rows + genie], on_blocks)
        stage = f"{self.name}: {phase}"

        mcs = np.zeros((len(rows + genie), world.ues), np.int64)
        controller_s = world_s = 0.0
        before = told = perf_counter()
        for step in range(world.steps):
            scheduler.step(world.observe(), mcs)
            decided = perf_counter()
            if genie:
                mcs[-1] = world.genie_mcs()
            tally.add(world.transmit(mcs))
            now = perf_counter()
            controller_s, world_s = controller_s + decided - before, world_s + now - decided
            before = now
            if now - told > PROGRESS_PERIOD_S or step == world.steps - 1:
                told = now
                fraction = start + (end - start) * (step + 1) / world.steps
                live = tally.live([*(row.name for row in scenario.agents), GENIE])
                self.observer(Progress(fraction, stage, live, self.agents.first_of_each_row()))

        self.results.seconds[f"{phase}_controller"] += controller_s
        self.results.seconds[f"{phase}_radio"] += world_s
        self.results.blocks += int(tally.by_ue()["blocks"].sum())
        return tally
