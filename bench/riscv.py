"""On the RISC-V system of examples/riscv/: the cycles with a core and without, and the C version's instructions."""

import shutil
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from manual import ROOT, publish, table, version
from software_cases import calls, random_design, random_rows, write_software

from svmgen.flow.handover.software import Software
from svmgen.flow.rival import instructions
from svmgen.hdl import generate
from svmgen.model.golden import FixedPointSVM
from svmgen.spec import SvmgenError

sys.path.append(str(ROOT / "examples/riscv"))
import demo

COMMAND = "make bench NAME=riscv"
HEADER = ("Core", "Processor", "Task", "With the core", "In C alone", "Ratio")
ERRORS_HEADER = ("Cores", "Task", "Designs", "Instructions", "Median error", "Lowest", "Highest")
# The formula was fitted to seeds below 1,000.
SEEDS, WIDE_SEEDS, RESULTS = range(1000, 1080), range(2000, 2020), 10
KINDS = ("Linear", "Window", "Kernel", "Window and kernel")


def held_out(seed, wide=False):
    """A weight has an integer bit, so that its bias alone can put a score outside the margin."""
    designs = (random_design(seed + 10_000 * attempt, wide) for attempt in range(1000))
    return next(each for each in designs if each.int_bits and not Software(each).obstacle)


def build_system(folder):
    shutil.copytree(demo.SOURCES, folder, dirs_exist_ok=True)
    shutil.copy(demo.find_processor(), folder)
    generate(idle := demo.SYSTEMS[0].design, folder)
    demo.build_system(folder, idle)


def braced(lists):
    return str(lists).replace("[", "{").replace("]", "}")


def count(folder, design):
    """The mean instructions of a prediction, and of learning where no classifier steps and where all do."""
    rows = random_rows(np.random.default_rng(0), design.bx, RESULTS, design.dim, design.inputs_per_result)
    resting = [*[0] * design.learner_dim, -(1 << (design.bw - 1))] * design.classifiers
    tasks = [design.reset_weights, *[resting, [0] * design.weight_count] * design.learns]
    label = design.classes * (design.classes > 2)  # it is -1 to every classifier
    lines = [
        f"enum {{ RESULTS = {RESULTS}, LABEL = {label} }};",
        f"const int32_t rows[][DIM] = {braced(rows.tolist())};",
    ]
    lines += [f"const NAMED(weight) weights[][{design.weight_count}] = {braced(tasks[1:])};"] * design.learns
    (folder / "rows.h").write_text("\n".join(lines) + "\n")
    (folder / "calls.h").write_text(calls(design))
    write_software(folder, design)
    _, record = demo.run_program(folder, "rv32im", ["-O2", "count.c", f"{design.name}_model.c"])
    for weights, found in zip(tasks, record.reshape(len(tasks), -1), strict=True):
        golden = FixedPointSVM(replace(design, reset_weights=weights))
        expected = np.column_stack([golden.classify(rows), golden.score(rows)]).astype(np.int32)
        if found[:-1].tolist() != expected.ravel().tolist():
            raise SvmgenError("The C version's results on the RISC-V system differ from the golden model's.")
    return (record.reshape(len(tasks), -1)[:, -1] / RESULTS).tolist()


def error_rows(title, counted):
    """`counted` holds each design with its counts."""
    for task, name in enumerate(("Predict", "Learn, no step", "Learn, all step")):
        pairs = [(instructions(design)[task > 0], counts[task]) for design, counts in counted if task < len(counts)]
        if errors := [estimate / real - 1 for estimate, real in pairs]:
            reals, spread = [real for _, real in pairs], (statistics.median(errors), min(errors), max(errors))
            yield title, name, len(pairs), f"{min(reals):,.0f} to {max(reals):,.0f}", *map("{:+z.0%}".format, spread)


def check_instructions():
    designs = {kind: [held_out(seed) for seed in SEEDS if seed % 4 == place] for place, kind in enumerate(KINDS)}
    designs["Any, with extreme widths"] = [held_out(seed, wide=True) for seed in WIDE_SEEDS]
    with tempfile.TemporaryDirectory(prefix="svmgen-") as scratch:
        build_system(folder := Path(scratch))
        counted = {title: [(each, count(folder, each)) for each in some] for title, some in designs.items()}
    return table(ERRORS_HEADER, [row for each in counted.items() for row in error_rows(*each)], text_columns=2)


def main(parts=("cycles", "instructions")):
    demo.find_processor()
    used = version("verilator"), "GCC " + demo.run([demo.GCC, "-dumpversion"], None).strip()
    if "cycles" in parts:
        cycles = table(HEADER, demo.main(), text_columns=3)
        publish("riscv", COMMAND, "Mean cycles for each sample:", cycles, tools=used)
    if "instructions" in parts:
        publish("instructions", COMMAND, "The estimate's error for one result:", check_instructions(), tools=used)


if __name__ == "__main__":
    try:
        main()
    except SvmgenError as error:
        sys.exit(str(error))
