"""What a kernel gained and what it cost, against the linear core that the same job would give."""

import logging
from dataclasses import replace
from typing import NamedTuple

from svmgen.energy import Technology
from svmgen.hdl import generate
from svmgen.spec import SvmgenError
from svmgen.util.tools import scratch_folder

from ..activity.budget import Budget, measure_budget
from ..activity.measure import sample_count
from ..activity.samples import training_samples
from ..plots import new_axes, png
from ..search.choice import Choice
from ..search.choosing import choose
from ..search.evaluator import Evaluator
from ..wording import percent, si

log = logging.getLogger(__name__)


class CoreFigures(NamedTuple):
    """The trained weights' test error, which is balanced if the metric is, and the activity model's costs."""

    error: float
    energy_j: float
    area_ge: float


class KernelGain(NamedTuple):
    linear: CoreFigures
    kernel: CoreFigures

    def __str__(self) -> str:
        linear, kernel = self
        return (
            f"The kernel takes the test error from a linear core's {percent(linear.error)} to {percent(kernel.error)}, "
            f"for {kernel.energy_j / linear.energy_j:.1f} times the energy and {kernel.area_ge / linear.area_ge:.1f} "
            "times the area."
        )


def kernel_gain(choice: Choice, budget: Budget, technology: Technology) -> KernelGain | None:
    """None if no linear core meets the same settings."""
    log.info("Designing a linear core, to see what the kernel gains")
    try:
        linear = choose(Evaluator(choice.data, replace(choice.settings, kernel=None, error=None, pipeline=0)))
        design = linear.design
        rows = training_samples(design, linear.split, choice.data.source, linear.model.seed, sample_count(design, None))
        with scratch_folder() as scratch:
            its_budget = measure_budget(
                generate(design, scratch), rows, technology, budget.duty, linear.model.load_values
            )
    except SvmgenError as error:
        log.info("There is no linear core to compare with. %s", error)
        return None
    return KernelGain(_figures(linear, its_budget), _figures(choice, budget))


def _figures(choice: Choice, budget: Budget) -> CoreFigures:
    loaded = choice.test.loaded
    error = float(choice.evaluator.metric.overall.figure(loaded.wrong, loaded.rows))
    return CoreFigures(error, budget.draw.energy_j, budget.area_ge)


def gain_plot(gain: KernelGain, metric: str) -> bytes:
    panels = new_axes("", "", "", panels=3).figure.axes
    titles = (f"Test {metric}", "Energy for a sample", "Area in gate equivalents")
    texts = (percent, lambda value: si(value, "J"), "{:,.0f}".format)
    for axes, title, text, values in zip(panels, titles, texts, zip(*gain, strict=True), strict=True):
        bars = axes.bar(["Linear", "Kernel"], values, color=["C7", "C0"], width=0.6)
        axes.bar_label(bars, list(map(text, values)), padding=2)
        axes.set_title(title, loc="left", fontsize=11)
        axes.set(yticks=[], xlim=(-0.7, 1.7), ylim=(0, 1.12 * max(values) or 1))
        axes.grid(False)
        axes.spines["left"].set_visible(False)
    return png(panels[0])
