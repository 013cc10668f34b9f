"""The energy sweep as a CSV file and a plot."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from svmgen.energy import ActivityPoint, EnergyEstimate, OperatingPoint
from svmgen.spec import DesignFolder, InputError
from svmgen.spec.folder import check_same_verilog
from svmgen.util.files import PathLike
from svmgen.util.outputs import save_results

from .activity.measure import ActivityEstimate
from .describe.energy import energy_plot
from .wording import csv_text

ENERGY_FILES = ("energy.csv", "energy.png")


def energy_csv(estimates: Sequence[EnergyEstimate], activities: Sequence[ActivityEstimate] = ()) -> str:
    sweeps: list[tuple[DesignFolder, str, Sequence[OperatingPoint]]]
    sweeps = [(each.folder, "equation6", each.sweep) for each in estimates]
    sweeps += [(each.folder, name, task.sweep) for each in activities for name, task in each.tasks.items()]
    sizes, figures = ("name", "dim", "bx", "bf", "bw"), [field.name for field in fields(ActivityPoint)]
    rows: list[list[object]] = [["dir", *sizes, "model", *figures, "verilog_sha256"]]
    for folder, model, sweep in sweeps:
        path = str(folder.path)
        if path.lstrip().startswith(("=", "+", "-", "@")):
            path = f"./{path}"  # the same folder, but no formula to a spreadsheet
        common = [path, *(getattr(folder.design, key) for key in sizes), model]
        rows += [[*common, *(getattr(point, key, "") for key in figures), folder.verilog_sha256] for point in sweep]
    return csv_text(rows)


def write_energy(
    estimates: Sequence[EnergyEstimate], directory: PathLike, activities: Sequence[ActivityEstimate] = ()
) -> list[Path]:
    """Write energy.csv and energy.png, with all designs on one chart, and return their paths.

    `activities` is empty, or has one for each estimate.
    """
    if not estimates:
        raise InputError("There are no designs to plot.")
    if activities and [each.folder for each in activities] != [each.folder for each in estimates]:
        raise InputError("The activities must be of the same designs as the estimates, in their order.")
    for estimate, activity in zip(estimates, activities, strict=False):
        check_same_verilog(estimate.folder, activity.folder)
    save_results(directory, energy_files(estimates, activities))
    return [Path(directory, name) for name in ENERGY_FILES]


def energy_files(estimates: Sequence[EnergyEstimate], activities: Sequence[ActivityEstimate]) -> dict[str, bytes]:
    table, plot = ENERGY_FILES
    return {table: energy_csv(estimates, activities).encode(), plot: energy_plot(estimates, activities)}
