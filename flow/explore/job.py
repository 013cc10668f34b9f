"""The whole search: select, and only then test, verify and write."""

import logging
from pathlib import Path
from typing import Any

from svmgen.energy import Technology
from svmgen.energy.activity.kernel import find_compiler
from svmgen.energy.technology import as_technology, cell_tables
from svmgen.model.data import load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import InputError
from svmgen.spec.design import one_of, whole_number
from svmgen.spec.files import PathLike
from svmgen.spec.folder import RESULTS, save_design
from svmgen.spec.outputs import claim

from ..choosing.choice import guessing_caveats
from ..choosing.job import check_rows
from ..choosing.widths import can_be_built
from ..core import input_files
from . import hardware, learning
from .files import PLOT, RECORD, TABLE, write_results
from .outcome import Exploration, ExploredDesign
from .problem import Point, Problem, Search
from .selection import Selection, Selector
from .space import BASELINE_BITS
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
    problem = Problem.of(load_data(data), search)
    _check_data(problem)

    with claim(path, (RECORD, TABLE, PLOT), inputs=input_files(problem.data, technology), alone=True):
        with local_pool(problem, jobs) if scheduler is None else cluster_pool(problem, scheduler) as pool:
            workers = Workers(problem, Store(path / STATE), pool)
            selection = Selector(workers, search, process).select()
            result = _exploration(workers, selection, path, simulator or "verilator", search.front, process)
        write_results(result)
    for caveat in result.caveats:
        log.warning(caveat)
    ours = {each.directory for each in result.chosen}
    if stale := sorted(each.parent.name for each in path.glob("*/design.json") if each.parent not in ours):
        log.warning("In %s, these folders are not of this search: %s.", path, ", ".join(stale))
    return result


def _exploration(
    workers: Workers, selection: Selection, path: Path, simulator: str, front_size: int, technology: Technology
) -> Exploration:
    problem, front = workers.problem, selection.front(front_size)
    designs = _finish(workers, selection, front, path, simulator)
    y = unscaled_split(problem.data, problem.settings.seed)[1]
    caveats = guessing_caveats(selection.errors[selection.recommended], y, len(problem.data.classes))
    return Exploration(
        directory=path,
        data=problem.data.source,
        technology=technology.name,
        samples=selection.samples,
        seed=problem.settings.seed,
        front=tuple(designs[point] for point in front),
        recommended=designs[selection.recommended],
        tolerance=selection.tolerance,
        baseline=designs[selection.baseline],
        bound=designs[selection.bound] if selection.bound else None,
        costed=tuple(sorted(designs.values(), key=lambda each: each.energy_j)),
        tried=selection.tried,
        caveats=tuple(caveats),
        computed_tasks=workers.computed,
        reused_tasks=workers.reused,
    )


def _check_data(problem: Problem) -> None:
    data = problem.data
    check_rows(data, unscaled_split(data, problem.settings.seed)[0])
    # With l > I it has a clamp, and so is at its largest.
    if not can_be_built(problem.design(Point(0, *(BASELINE_BITS,) * 3, 1, 1, 0, arith="ripple"))):
        raise InputError(
            f"The search is among parallel cores, and with {data.dim:,} features and {len(data.classes)} classes its "
            "16-bit baseline is past the size limits: use `svmgen design --lanes`."
        )


def _finish(
    workers: Workers, selection: Selection, front: list[Point], path: Path, simulator: str
) -> dict[Point, ExploredDesign]:
    problem, samples = workers.problem, selection.samples
    chosen = list(dict.fromkeys(filter(None, [*front[::-1], selection.baseline, selection.bound])))
    log.info("Measuring the test error of the chosen designs over %d seeds", learning.TEST_SEEDS)
    tests = workers.map(learning.held_out_errors, [(point, samples) for point in chosen])
    log.info("Writing their folders, and verifying the %d on the front", len(front))
    builds = workers.map(hardware.build, [(point, samples, simulator if point in front else None) for point in chosen])

    marked = {selection.bound: "bound", selection.baseline: "baseline"}
    findings: dict[Point, dict[str, Any]] = {}
    for point, errors, built in zip(chosen, tests, builds, strict=True):
        name = marked.get(point) or _name(problem, point)
        save_design(path / name, problem.design(point), built["verilog"], built["extras"], RESULTS, built["companions"])
        findings[point] = {"test_errors": tuple(errors), "directory": path / name, "verify": built["verify"]}
    return {
        point: ExploredDesign(
            design=problem.design(point),
            scaling=problem.scalings[point.scaling],
            validation_error=selection.errors[point],
            energy_j=energy_j,
            vdd=vdd,
            **findings.get(point, {}),
        )
        for point, (energy_j, vdd) in selection.costs.items()
    }


def _name(problem: Problem, point: Point) -> str:
    """All that sets a design apart."""
    scaling = problem.scalings[point.scaling]
    scaled = f"z{scaling.divisor:g}" if scaling.method == "standard" else scaling.method
    rates = f"g{point.gamma_shift}-l{point.lambda_shift}-i{point.int_bits}"
    return f"{point.bx}-{point.bf}-{point.bw}-{rates}-{point.rounding}-{point.arith}-{scaled}"
