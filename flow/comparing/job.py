"""`compare` as a job of its own, and its chart."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from svmgen.model.data import load_data
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.util.errors import gathered
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim, save_results

from ..core import claim_design_folder, input_files, write_and_verify
from ..plots import new_axes, png
from ..search.choosing import choose_design
from ..search.settings import Settings
from .comparison import Comparison, compare_with_software

PLOT_FILE = "compare.png"


def compare_models(
    data: Any, directory: PathLike, settings: Settings | None = None, *, simulator: str | None = None, model: Any = None
) -> Comparison:
    """Design a core for the data, simulate it, and put it beside SP-SVM and a linear SVM on the same split.

    `data` and `model` are as for `choose_design`. The folder gets compare.png, and the core in `core`.
    """
    simulator, data, core = choose_simulator(simulator).name, load_data(data), Path(directory, "core")
    with claim(directory, [PLOT_FILE], inputs=input_files(data, model)), claim_design_folder(core), gathered() as heard:
        choice = choose_design(data, settings, model=model)
        comparison = compare_with_software(choice, write_and_verify(choice, core, simulator))
        save_results(directory, {PLOT_FILE: comparison_plot(comparison)})
    return replace(comparison, warnings=tuple(heard))


def comparison_plot(comparison: Comparison) -> bytes:
    entries = comparison.entries
    axes = new_axes(f"Error on {comparison.choice.test.rows:,} test rows (%), with its 95% interval", "", "")
    for place, entry in enumerate(entries):
        colour = {"spsvm": "C0", "linear": "C1", "sgd": "C1", "imported": "C1"}.get(entry.kind, "C2")
        axes.plot([100 * end for end in entry.interval], [place] * 2, color=colour, linewidth=4, alpha=0.35)
        axes.plot(100 * entry.test_error, place, "o", color=colour, clip_on=False)
    axes.set_yticks(range(len(entries)), [entry.name for entry in entries])
    axes.set(xlim=(0, None), ylim=(len(entries) - 0.5, -0.5))
    costs = axes.secondary_yaxis("right", ylabel="Multiplications for a prediction")
    costs.set_yticks(range(len(entries)), [f"{entry.multiplications:,}" for entry in entries])
    return png(axes)
