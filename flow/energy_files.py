"""The energy sweep as a CSV file and a plot."""

import csv
import io
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path

from svmgen.energy import EnergyEstimate, OperatingPoint
from svmgen.spec import InputError
from svmgen.spec.files import PathLike, write_files

from .plots import energy_plot


def energy_csv(estimates: Sequence[EnergyEstimate]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["dir", "name", "dim", "bx", "bf", "bw", *(field.name for field in fields(OperatingPoint))])
    for estimate in estimates:
        design, path = estimate.folder.design, str(estimate.folder.path)
        if path.lstrip().startswith(("=", "+", "-", "@")):
            path = f"./{path}"  # the same folder, but no formula to a spreadsheet
        writer.writerows(
            [path, design.name, design.dim, design.bx, design.bf, design.bw, *astuple(each)] for each in estimate.sweep
        )
    return text.getvalue()


def write_energy(estimates: Sequence[EnergyEstimate], directory: PathLike) -> list[Path]:
    """Write energy.csv and energy.png, with all designs on one chart, and return their paths."""
    if not estimates:
        raise InputError("There are no designs to plot.")
    files: dict[str, str | bytes] = {"energy.csv": energy_csv(estimates), "energy.png": energy_plot(estimates)}
    write_files(Path(directory), files)
    return [Path(directory, name) for name in files]
