"""The whole search: select, and only then test, verify and write."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from svmgen.energy import Technology
from svmgen.energy.technology import as_technology, cell_tables
from svmgen.model.data import load_data
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import InputError
from svmgen.spec.compiler import find_compiler
from svmgen.spec.design import one_of, whole_number
from svmgen.spec.files import PathLike
from svmgen.spec.folder import RESULTS, save_design
from svmgen.spec.outputs import claim

from ..core import input_files
from ..search.candidate import Candidate, can_be_built
from ..search.evaluator import TEST_SEEDS, Evaluator
from ..search.settings import Search, narrowest_design, settings_of
from ..search.space import BASELINE_BITS, genes
from . import tasks
from .files import PLOT, RECORD, TABLE, write_results
from .outcome import Exploration
from .selection import select
from .store import Store
from .workers import Workers, cluster_pool, local_pool

log = logging.getLogger(__name__)

STATE = "state"
_MAX_JOBS = 1024


def explore_designs(
    data: Any,
    directory: PathLike,
    search: Search | None = None,
    *,
    scheduler: str | None = None,
    jobs: int | None = None,
    simulator: str | None = None,
    technology: Technology | PathLike | None = None,
) -> Exploration:
    """Find the front of energy against validation error, and write it as a plot, a table and design folders.

    Args:
        data: A `Dataset`, or anything that `load_data` takes.
        directory: Finished work is kept there, so the same call goes on where an interrupted one stopped.
        scheduler: The address of a Dask scheduler, to run on its workers. The results are the same.
        jobs: Without one, how many processes to run here. By default one for each core.
        simulator, technology: As for `design_core`. The technology must have the cells' tables.
    """
    search, process, path = search or Search(), as_technology(technology), Path(directory)
    cell_tables(process)
    if scheduler is None:
        jobs = None if jobs is None else whole_number("jobs", jobs, 1, _MAX_JOBS)
        simulator = choose_simulator(simulator).name
        find_compiler()
    elif jobs is not None:
        raise InputError("--jobs counts local processes, so it cannot go with --scheduler.")
    one_of("The simulator", simulator, (None, "verilator", "icarus"))
    evaluator = Evaluator(data := load_data(data), settings_of(search))
    # With l > I the baseline has a clamp, and so is at its largest.
    template, bits = narrowest_design(evaluator.settings, data), BASELINE_BITS
    if not can_be_built(replace(template, bx=bits, bf=bits, bw=bits, lambda_=0.5)):
        raise InputError(
            f"The search is among parallel cores, and with {data.dim:,} features and {len(data.classes)} classes its "
            "16-bit baseline is past the size limits: use `svmgen design --lanes`."
        )

    with claim(path, (RECORD, TABLE, PLOT), inputs=input_files(data, technology), alone=True):
        with local_pool(evaluator, jobs) if scheduler is None else cluster_pool(evaluator, scheduler) as pool:
            workers = Workers(evaluator, Store(path / STATE), pool)
            result = _explore(workers, search, process, path, simulator or "verilator")
        write_results(result)
    for caveat in result.caveats:
        log.warning(caveat)
    ours = {each.directory for each in result.chosen}
    if stale := sorted(each.parent.name for each in path.glob("*/design.json") if each.parent not in ours):
        log.warning("In %s, these folders are not of this search: %s.", path, ", ".join(stale))
    return result


def _explore(workers: Workers, search: Search, technology: Technology, path: Path, simulator: str) -> Exploration:
    evaluator, selection = workers.evaluator, select(workers, search, technology)
    front, marked = selection.front(search.front), {selection.bound: "bound", selection.baseline: "baseline"}
    chosen = list(dict.fromkeys(filter(None, [*front[::-1], selection.baseline, selection.bound])))
    log.info("Measuring the test error of the chosen designs over %d seeds", TEST_SEEDS)
    tests = workers.map(Evaluator.test_over_seeds, [(each,) for each in chosen])
    log.info("Writing their folders, and verifying the %d on the front", len(front))
    builds = workers.map(tasks.build, [(each, simulator if each in front else None) for each in chosen])
    designs = dict(selection.costed)
    for each, errors, built in zip(chosen, tests, builds, strict=True):
        folder = path / (marked.get(each) or _folder_name(each))
        save_design(folder, each.design, built["verilog"], built["extras"], RESULTS, built["companions"])
        designs[each] = replace(designs[each], test_errors=tuple(errors), directory=folder, verify=built["verify"])
    return Exploration(
        directory=path,
        data=evaluator.data.source,
        technology=technology.name,
        samples=evaluator.samples,
        seed=evaluator.seed,
        front=tuple(designs[each] for each in front),
        recommended=designs[selection.recommended],
        tolerance=selection.tolerance,
        baseline=designs[selection.baseline],
        bound=designs[selection.bound] if selection.bound else None,
        costed=tuple(sorted(designs.values(), key=lambda each: each.energy_j)),
        tried=selection.tried,
        caveats=tuple(evaluator.caveats(designs[selection.recommended].validation_error)),
        computed_tasks=workers.computed,
        reused_tasks=workers.reused,
    )


def _folder_name(candidate: Candidate) -> str:
    """A name that holds all that sets a candidate apart."""
    design, scaling = candidate.design, candidate.scaler.scaling
    scaled = f"z{scaling.divisor:g}" if scaling.method == "standard" else scaling.method
    return "{}-{}-{}-g{}-l{}-i{}-{}-{}-{}".format(*genes(design), design.rounding, design.arith, scaled)
