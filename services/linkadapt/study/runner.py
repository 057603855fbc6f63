"""Running a scenario against a controller, and writing its result folder."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from linkadapt.api.protocol import Controller
from linkadapt.errors import InputError
from linkadapt.report.csv import write_csv
from linkadapt.sim import catalog
from linkadapt.sim.scenario import Scenario
from linkadapt.study.blocks import BlockFile
from linkadapt.study.lanes import Job, run_jobs
from linkadapt.study.phases import PHASES, BlockSink, CaseRun, Results, phase_work
from linkadapt.study.progress import Observer, ignore
from linkadapt.study.results import Folder
from linkadapt.study.scheduler import Agents


def measure(
    scenario: Scenario,
    controller: Controller,
    prefix: str = "",
    observer: Observer = ignore,
    on_blocks: BlockSink | None = None,
    spares: Sequence[Controller] = (),
) -> Results:
    """Run every case, and write no files. The agents' names start with `prefix`.

    With `spares`, cases run side by side, to the same results.
    """
    results, in_suite = Results(), bool(scenario.cases)
    cases = _runnable_cases(scenario, results.left_out)

    def run(name: str, case: Scenario, controller: Controller, observer: Observer) -> Results:
        agents = Agents(controller, case, f"{prefix}{name}-" if in_suite else prefix)
        stream = name if in_suite and scenario.independent_cases else ""
        own = Results()
        CaseRun(name, case, stream, agents, own, observer, on_blocks).run()
        notes = case.channel.notes(Path(case.data_dir))
        own.notes += [f"{name}: {note}" if in_suite else note for note in notes]
        return own

    jobs = [
        Job(partial(run, name, case), sum(phase_work(case, phase) for phase in PHASES))
        for name, case in cases.items()
    ]
    for part in run_jobs(jobs, [controller, *spares], observer):
        results.extend(part)
    return results


def run_scenario(
    scenario: Scenario,
    folder: Folder,
    controller: Controller,
    prefix: str,
    observer: Observer = ignore,
    notes: Sequence[str] = (),
    spares: Sequence[Controller] = (),
) -> Results:
    """Run, and fill a folder from `results.result_folder`, report included."""
    from linkadapt.report.link import write_report  # plotly is slow to load, and sweeps skip it

    with ExitStack() as stack:
        on_blocks = None
        if scenario.save_blocks:
            on_blocks = stack.enter_context(
                closing(BlockFile(folder.path / "blocks.parquet"))
            ).write
        results = measure(scenario, controller, prefix, observer, on_blocks, spares)
    results.notes = list(dict.fromkeys([*notes, *results.left_out, *results.notes]))
    for name in results.frames:
        write_csv(results.frame(name), folder.path / f"{name}.csv")
    (folder.path / "tables.json").write_text(json.dumps(results.tables), encoding="utf-8")
    # A rerun must find the same files. With none, the record keeps this machine's paths out.
    has_files = any(any(case.files()) for case in catalog.cases(scenario).values())
    data_dir = str(Path(scenario.data_dir).resolve()) if has_files else "."
    folder.write_record(
        "link",
        scenario.model_copy(update={"data_dir": data_dir}),
        notes=results.notes,
        agents=results.agents,
        blocks=results.blocks,
        seconds={part: round(seconds, 2) for part, seconds in results.seconds.items()},
    )
    write_report(folder.path)
    return results


def total_blocks(scenario: Scenario) -> int:
    """About how many blocks a run sends, for limits."""
    return sum(
        phase_work(case, phase) * case.link.hold_blocks
        for case in catalog.cases(scenario).values()
        for phase in PHASES
    )


def _runnable_cases(scenario: Scenario, notes: list[str]) -> dict[str, Scenario]:
    optional = {case.name for case in scenario.cases if case.optional}
    cases = {}
    for name, case in catalog.cases(scenario).items():
        paths = (Path(case.data_dir) / file for file in case.files())
        missing = next((path for path in paths if not path.is_file()), None)
        if missing is None:
            cases[name] = case
        elif name in optional:
            notes.append(f"{name} was left out: it needs {missing}. data_dir says where to look.")
        else:
            raise InputError(f"{name} needs {missing}, which is not a file")
    if not cases:
        raise InputError(" ".join(notes))
    return cases
