"""The job that starts from data, with the paper's method as its strategy. `explore` has the other one."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from svmgen.energy import Technology
from svmgen.energy.technology import as_technology
from svmgen.hdl import generate
from svmgen.model.data import Dataset
from svmgen.model.imported import read_imported
from svmgen.model.search.choice import Choice
from svmgen.model.search.choosing import choose_front_end, choose_learner, choose_linear
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.evidence import Bounds, tabulate_bounds, trace_convergence
from svmgen.model.search.guarding import NoLearnerError
from svmgen.model.search.settings import Search, Settings
from svmgen.model.search.tuning import settled_metric
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import SvmgenError
from svmgen.util.errors import gathered, warn
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim, save_results
from svmgen.util.tools import scratch_folder

from .activity.budget import Budget, measure_budget
from .activity.samples import job_samples
from .comparison import Comparison, beside_linear_core, overall_error
from .core import (
    HARDWARE,
    as_table,
    claim_design_folder,
    duty_of,
    examine,
    input_files,
    loaded,
    report_files,
    write_core,
)
from .describe.accuracy import comparison_plot
from .render.records import design_record, stored
from .results import CoreFigures, DesignResult, Gain

log = logging.getLogger(__name__)

__all__ = ["Bounds", "Choice", "Search", "Settings", "tabulate_bounds"]  # the search's own, which `flow` offers too

COMPARISON_PLOT = "compare.png"
_Settings = TypeVar("_Settings", bound=Settings)
_Found = TypeVar("_Found")


def settled(data: Dataset, settings: _Settings, linear: Settings) -> _Settings:
    """The settings, with the metric that a `linear` core with the same ones calls for."""
    settings.warn_of_idle_options()
    return replace(settings, metric=settled_metric(data, linear))


def learning_or_frozen(settings: _Settings, strategy: Callable[[_Settings], _Found]) -> _Found:
    """What a strategy finds. If no core that learns will do, it looks for a frozen one."""
    try:
        return strategy(settings)
    except NoLearnerError as error:
        warn(f"{error} So this core is frozen: it only predicts, and cannot forget.")
        return strategy(settings.without_learning())


def choose_design(data: Any = None, settings: Settings | None = None, *, model: Any = None) -> Choice:
    """Choose the scaling, γ, λ, integer bits and the three widths. Raises `TargetError` if no core will do.

    `data` is a `Dataset`, or anything that `load_data` takes. `model` gives the weights in place of training: a fitted
    linear classifier or pipeline of scikit-learn, or the path of a LIBLINEAR or linear LIBSVM model. With
    `Settings.kernel` it may have the RBF kernel, and is compressed to so many vectors.
    """
    foreign = None if model is None else read_imported(model)
    duty_of(settings := settings or Settings())
    data = as_table(loaded(data), settings, model)
    with gathered() as heard:
        evaluator = Evaluator(data, settled(data, settings, settings))
        front = choose_front_end(evaluator, HARDWARE, foreign)
        choice = learning_or_frozen(
            evaluator.settings, lambda each: choose_learner(evaluator.variant(each), HARDWARE, foreign, front)
        )
    choice = replace(choice, warnings=tuple(heard))
    for caveat in choice.findings:
        warn(caveat)
    return choice


def design_core(
    data: Any,
    directory: PathLike,
    settings: Settings | None = None,
    *,
    simulator: str | None = None,
    technology: Technology | PathLike | None = None,
    model: Any = None,
) -> DesignResult:
    """Write the smallest core that keeps the data's accuracy into a folder, with its evidence.

    `data` is a `Dataset`, or anything that `load_data` takes. `model` is a classifier that was trained elsewhere, as
    for `choose_design`. Raises `TargetError` if no core will do.
    """
    # Whatever can be refused is refused before the search, not after it.
    with gathered() as heard:
        process, simulator, data = as_technology(technology), choose_simulator(simulator).name, loaded(data)
        duty = duty_of(settings or Settings())
        duty.check(process)
        with claim_design_folder(directory, input_files(data, model, technology)):
            choice = choose_design(data, settings, model=model)
            log.info("Measuring the core" if choice.front else "Measuring the bounds and the convergence")
            from_zero = choice.design.learns and not choice.design.guard and not choice.front
            bounds, convergence = tabulate_bounds(choice), trace_convergence(choice) if from_zero else None
            result = examine(choice, directory, simulator, heard, (process, duty))
            gain = _gain(choice, result.budget, process) if choice.front and result.budget else None
            result = replace(result, bounds=bounds, convergence=convergence, gain=gain)
            log.info("Writing the report")
            write_core(choice, directory, result.budget, result.caveats, process)
            save_results(directory, {**report_files(result), "report.json": stored("report", design_record(result))})
    return result


def compare_models(
    data: Any, directory: PathLike, settings: Settings | None = None, *, simulator: str | None = None, model: Any = None
) -> Comparison:
    """Design a core for the data, simulate it, and put it beside SP-SVM and a linear SVM on the same split.

    `data` and `model` are as for `choose_design`. The folder gets compare.png, and the core in `core`.
    """
    simulator, data, core = choose_simulator(simulator).name, loaded(data), Path(directory, "core")
    inputs = input_files(data, model)
    with claim(directory, [COMPARISON_PLOT], inputs=inputs), claim_design_folder(core), gathered() as heard:
        comparison = examine(choose_design(data, settings, model=model), core, simulator, heard, None).comparison
        if comparison.choice.front:
            with suppress(SvmgenError):
                comparison = beside_linear_core(comparison, choose_linear(comparison.choice.evaluator, HARDWARE))
        save_results(directory, {COMPARISON_PLOT: comparison_plot(comparison)})
    return comparison


def _gain(choice: Choice, budget: Budget, technology: Technology) -> Gain | None:
    """None if no linear core meets the same settings."""
    log.info("Designing a linear core, to see what this one gains")
    try:
        linear = choose_linear(choice.evaluator, HARDWARE)
        design, weights = linear.shipped.design, linear.model.load_values
        rows = job_samples(linear.evaluator, design, linear.model.scaler)
        with scratch_folder() as scratch:
            its_budget = measure_budget(generate(design, scratch), rows, technology, budget.duty, weights)
    except SvmgenError as error:
        log.info("There is no linear core to compare with. %s", error)
        return None
    return Gain(_figures(linear, its_budget), _figures(choice, budget))


def _figures(choice: Choice, budget: Budget) -> CoreFigures:
    return CoreFigures(overall_error(choice, choice.test.loaded), budget.draw.energy_j, budget.area_ge)
