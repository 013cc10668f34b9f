"""The activity model in a library's technology, against the cores that the handed-over script maps.

python bench/mapped.py

Nothing in the model was fitted to these cores, or to any in FreePDK45 or ASAP7.
"""

import logging
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gate_level
from library import LIBRARIES, present
from manual import publish, table, version

from svmgen.energy import Technology, characterize_library
from svmgen.energy.technology import cell_tables
from svmgen.flow import Settings, choose_design
from svmgen.flow.activity.budget import Duty, cost_tasks
from svmgen.flow.activity.samples import saved_samples
from svmgen.flow.core import write_core
from svmgen.flow.wording import si, widths

SAVING = {"arith": "carry-save", "rounding": "nearest", "decay": "step", "clock_gate": True}
# By name: the data file, and what `design` is given.
CORES = {
    "Gated": ("heart_scale", SAVING),
    "Folded": (None, {"lanes": 3}),
    "Frozen": (None, {"frozen": True}),
    "The paper's datapath": ("svmguide1", {}),
    "Folded, gated, on APB": ("segment-challenge.arff", {**SAVING, "lanes": 2, "bus": "apb"}),
    "Folded, gated": ("spambase.csv", {**SAVING, "lanes": 4}),
    "Serial, gated, on APB": ("sonar.csv", {**SAVING, "serial": True, "bus": "apb"}),
    "Frozen, seven classes": ("segment-challenge.arff", {"frozen": True, "clock_gate": True}),
}
CASES = [("SKY130", name) for name in CORES] + [
    (each, name) for each in ("FreePDK45", "ASAP7") for name in [*CORES][:3]
]
HEADER = ("Library", "Core", "Widths", "Mapped area", "Error", "Leakage", "Error", "Switching energy", "Error")
MOST_ERROR, CLOCKS, MOST_SAMPLES, FEWEST_SAMPLES = 0.2, 3000, 150, 12


def core(name, technology, directory):
    file, options = CORES[name]
    choice = choose_design(file and Path(os.environ["SVMGEN_DATA"], file), Settings(**options))
    return write_core(choice, directory, technology=technology)


def both_roads(folder, technology, files, train=True):
    """The area, the leakage and the switching energy of a sample: by the activity model, and of the mapped core."""
    samples, train = saved_samples(folder), train and folder.design.learns
    count = min(MOST_SAMPLES, max(FEWEST_SAMPLES, CLOCKS // folder.design.interface.timing.interval[train]))
    budget, _, _ = cost_tasks(folder, samples, technology, Duty(labels=int(train)), None, [train], count, exactly=True)
    ours = budget.area_um2, budget.draw.rest_w, budget.draw.energy_j - budget.draw.leakage_j
    return ours, gate_level.measure(folder, files, samples, count, train, cell_tables(technology).wire_load_f)


def measure(case):
    library, name = case
    logging.basicConfig(level=logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="svmgen-") as scratch:
        files, file = present(LIBRARIES[library]), Path(scratch, "library.toml")
        technology = Technology.load("sky130") if library == "SKY130" else characterize_library(files, file)
        folder = core(name, technology, Path(scratch, "core"))
        ours, theirs = both_roads(folder, technology, files)
    errors = [each / other - 1 for each, other in zip(ours, theirs, strict=True)]
    texts = f"{theirs.area_um2:,.0f} µm²", si(theirs.leakage_w, "W"), si(theirs.dynamic_j, "J")
    figures = (part for text, error in zip(texts, errors, strict=True) for part in (text, f"{error:+.0%}"))
    return [library, name, widths(folder.design), *figures], max(map(abs, errors))


def main():
    if not os.environ.get("SVMGEN_DATA"):
        sys.exit("Set SVMGEN_DATA to the folder that holds the data files.")
    with ProcessPoolExecutor() as pool:
        rows, errors = zip(*pool.map(measure, CASES), strict=True)
    publish("mapped", "make bench NAME=mapped", table(HEADER, rows, 3), tools=[version("Yosys")])
    return int(max(errors[: len(CORES)]) > MOST_ERROR)


if __name__ == "__main__":
    sys.exit(main())
