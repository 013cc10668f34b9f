"""The whole search: select, and only then test, verify and write."""

import base64
import hashlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmgen.energy import Technology
from svmgen.energy.technology import as_technology, cell_tables
from svmgen.model.imported import read_imported
from svmgen.model.imported.foreign import ForeignModel
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.choosing import choose
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.evolution import Genes
from svmgen.model.search.guarding import NoLearnerError
from svmgen.model.search.settings import Search
from svmgen.model.search.window_table import WindowTable
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import Design, InputError, TargetError
from svmgen.spec.folder import RECOMMENDED, RESULTS, save_design
from svmgen.util.errors import gathered, one_of, warn, whole_number
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim, save_results

from ..core import HARDWARE, as_table, duty_of, input_files, loaded
from ..describe.front import front_plot, missed_limit
from ..job import learning_or_frozen, settled
from ..render.records import exploration_record, front_csv, stored
from ..results import PLOT, RECORD, TABLE, Exploration
from . import tasks
from .pools import cluster_pool, local_pool
from .selection import Selection, select
from .shortlist import baseline_template, front_end_cores
from .tasks import finished
from .workers import Progress, Store, Workers

log = logging.getLogger(__name__)

STATE = "state"
_MAX_JOBS = 1024
_MOST_LOSS = 0.02  # in error, for which a window core is still made to learn


def explore_designs(
    data: Any,
    directory: PathLike,
    search: Search | None = None,
    *,
    scheduler: str | None = None,
    jobs: int | None = None,
    simulator: str | None = None,
    technology: Technology | PathLike | None = None,
    model: Any = None,
) -> Exploration:
    """Find the front of energy against validation error, and write it as a plot, a table and design folders.

    The recommended core goes to the subfolder `recommended`, with its report. Raises `TargetError` if the best core
    misses a whole class or is no better than chance.

    Args:
        data: A `Dataset`, or anything that `load_data` takes.
        directory: Finished work is kept there, so the same call goes on where an interrupted one stopped.
        scheduler: The address of a Dask scheduler, to run on its workers. The results are the same.
        jobs: Without one, how many processes to run here. By default one for each core.
        simulator, technology, model: As for `design_core`. The technology must have the cells' tables.
    """
    search, path = search or Search(), Path(directory)
    with gathered() as heard:
        process = as_technology(technology)
        cell_tables(process)
        duty_of(search).check(process)
        if scheduler is None:
            jobs = None if jobs is None else whole_number("jobs", jobs, 1, _MAX_JOBS)
            simulator = choose_simulator(simulator).name
        elif jobs is not None:
            raise InputError("--jobs counts local processes, so it cannot go with --scheduler.")
        one_of("The simulator", simulator, (None, "verilator", "icarus"))
        data = as_table(loaded(data), replace(search.for_linear_cores(), rate=search.rate), model)
        baseline_template(Evaluator(data, search.for_linear_cores()), search)
        foreign = None if model is None else read_imported(model)
        search = settled(data, search, search.for_linear_cores())

        def run(search: Search) -> Exploration:
            evaluator = Evaluator(data, search.for_linear_cores())
            with local_pool(evaluator, jobs) if scheduler is None else cluster_pool(evaluator, scheduler) as pool:
                workers = Workers(evaluator, Store(path / STATE), pool)
                selection = search_and_select(workers, search, process, foreign)
                return _finish(workers, selection, search, process, path, simulator or "verilator", tuple(heard))

        with claim(path, (RECORD, TABLE, PLOT), inputs=input_files(data, technology, model), alone=True):
            result = learning_or_frozen(search, run)
            record = stored("explore", exploration_record(result))
            save_results(path, {RECORD: record, TABLE: front_csv(result), PLOT: front_plot(result)})
    for caveat in result.caveats:
        if caveat not in (*heard, *data.warnings):
            warn(caveat)
    ours = {path / name for name in (RECOMMENDED, "baseline", *["bound"] * bool(result.bound))}
    ours |= {each.directory for each in result.chosen if each.directory}
    if stale := sorted(each.parent.name for each in path.glob("*/design.json") if each.parent not in ours):
        log.warning("In %s, these folders are not of this search: %s.", path, ", ".join(stale))
    return result


def search_and_select(
    workers: Workers, search: Search, technology: Technology, foreign: ForeignModel | None = None
) -> Selection:
    """Cores that learn their own weights from zero can be smallest. Else they start from weights trained beforehand."""
    others = {}
    if search.kernel:
        others, foreign = front_end_cores(workers.evaluator, search, foreign), None
    if not (search.frozen or search.adapt or search.mismatch is not None or foreign):
        if isinstance(workers.evaluator.data, WindowTable):
            _check_learning(workers, search)
        try:
            return select(workers, search, technology, find_bound(workers, search, trained=False), others)
        except NoLearnerError:
            log.info("No core that learns from zero will do, so the search starts again from trained weights")
            workers.progress = Progress()
    try:
        bound = find_bound(workers, search, foreign, trained=True)
    except NoLearnerError:
        if not (others and search.adapt):
            raise
        return select(workers, search, technology, None, others)  # cores with a front end can adapt where none else can
    return select(workers, search, technology, bound, others, trained=True)


def _check_learning(workers: Workers, search: Search) -> None:
    """Across people, recordings are often so noisy that no learner will do. This finds that out in seconds."""
    evaluator, learner = workers.evaluator, find_bound(workers, search, trained=True)
    workers.progress = Progress()
    if learner and learner.start and evaluator.classes > 2:
        frozen = choose(evaluator.variant(replace(evaluator.settings.without_learning(), error=None)), HARDWARE)
        wrong = np.nan_to_num(learner.start.class_errors) * evaluator.shares
        if (loss := evaluator.metric.figure(wrong, evaluator.shares) - frozen.validation_error) > _MOST_LOSS:
            raise NoLearnerError(f"Weights that can go on learning cost {100 * loss:.1f} points of {evaluator.metric}.")


def find_bound(
    workers: Workers, search: Search, foreign: ForeignModel | None = None, *, trained: bool
) -> Candidate | None:
    """What `design` chooses. If the search starts from its `trained` weights, it has a guard unless it is frozen."""
    workers.progress.step("Choosing a design by the bounds", 0.04)
    if foreign:  # a fitted estimator need not be able to travel to a worker
        choice = choose(workers.evaluator.variant(workers.evaluator.settings.with_guard()), HARDWARE, foreign)
        return Candidate(choice.design, choice.model.scaler, choice.start)
    [found] = workers.map(tasks.bound_choice, [(trained, None not in (search.kernel, search.error))])
    if "missed" not in found:
        bound = tasks.bound_candidate(workers.evaluator, found)
        return bound if trained or bound.design.guard else bound._replace(start=None).changed(reset_weights=None)
    if found["may_freeze"] and trained:
        raise NoLearnerError(found["missed"])
    if not found["may_freeze"] and (trained or (search.error, search.min_sensitivity) != (None, None)):
        raise TargetError(found["missed"])
    return None


def _finish(
    workers: Workers,
    selection: Selection,
    search: Search,
    technology: Technology,
    path: Path,
    simulator: str,
    warnings: tuple[str, ...],
) -> Exploration:
    evaluator, front, recommended = workers.evaluator, selection.front(search.front), selection.cheapest()
    choice = finished(evaluator, recommended, warnings)
    if choice.unfit:
        raise TargetError(f"No core is recommended, since the best that was found is of no use. {choice.unfit}")
    marked = [(recommended, RECOMMENDED), (selection.baseline, "baseline"), (selection.bound, "bound")]
    chosen = list(dict.fromkeys(filter(None, [recommended, *front[::-1], selection.baseline, selection.bound])))
    workers.progress.step(f"Testing {len(chosen)} designs, and verifying the recommended one", 0.4)
    folders = {each: [name for one, name in marked if one == each] or [_folder_name(each)] for each in chosen}
    designs = dict(selection.costed)
    for each, (error, errors) in zip(
        chosen, workers.map(tasks.held_out_errors, [(each,) for each in chosen], 0.05), strict=True
    ):
        own = Path(folders[each][0])
        designs[each] = replace(designs[each], test_error=error, test_errors=tuple(errors), directory=own)

    def exploration(directory: Path, **more: Any) -> Exploration:
        return Exploration(
            directory=directory,
            data=evaluator.data.source,
            technology=technology.name,
            samples=evaluator.samples,
            seed=evaluator.seed,
            front=tuple(designs[each] for each in front),
            recommended=designs[recommended],
            tolerance=selection.tolerance,
            baseline=designs[selection.baseline],
            bound=designs[selection.bound] if selection.bound else None,
            costed=tuple(sorted(designs.values(), key=lambda each: each.energy_j)),
            tried=selection.tried,
            metric=str(evaluator.metric),
            **more,
        )

    reported = {recommended: exploration(Path())}  # a stored task must not depend on where its results go
    told = {recommended: (*warnings, *filter(None, [missed_limit(reported[recommended])]))}
    orders = [
        (each, designs[each].budget, simulator, technology, reported.get(each), told.get(each, warnings))
        for each in chosen
    ]
    builds = workers.map(tasks.build, orders, 0.95)
    for each, built in zip(chosen, builds, strict=True):
        design, own = Design(**built["design"]), path / folders[each][0]
        for name in folders[each]:
            save_design(path / name, design, built["verilog"], built["extras"], RESULTS, built["companions"])
        save_results(own, {name: base64.b64decode(text) for name, text in built["results"].items()})
        designs[each] = replace(designs[each], design=design, directory=own, verify=built["verify"])
    counts = {"computed_tasks": workers.computed, "reused_tasks": workers.reused}
    return exploration(path, choice=choice, caveats=tuple(builds[0]["caveats"]), compare=builds[0]["compare"], **counts)


def _folder_name(candidate: Candidate) -> str:
    """The widths and the learning, and a digest of all else that sets a candidate apart."""
    digest = hashlib.sha256(repr(candidate).encode()).hexdigest()[:6]
    if tables := candidate.design.tables:
        return f"tables-{sum(tables.sizes)}-{digest}"
    return "{1}-{2}-{3}-g{4}-l{5}-i{6}-{7}-".format(*Genes.of(candidate.design, 0)) + digest
