"""Frozen kernel cores against a quantised MLP and boosted trees that alkaid builds: area against test error.

python bench/kernel_race.py [--resume] [SET...]

Each finished step is kept in build/kernel-race/, and --resume takes it from there.
"""

import argparse
import logging
import os
import pickle
import shutil
import sys
import time
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import numpy as np
from alkaid.trace import FVArray, trace
from cell_mapping import RECIPES, alkaid_verilog, mapped_area, simulate, with_ternary_adders, workshop
from kernels import dataset
from manual import RESULTS, publish, table, version
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from rivals import Judge, tuned_mlp, tuned_trees, winners

from svmgen.flow import Settings, choose_design
from svmgen.hdl import to_verilog
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.model.golden.quantise import quantise
from svmgen.model.search.evaluator import Evaluator

KEPT = Path(__file__).parents[1] / "build/kernel-race"
KERNEL, MLP, TREES = "Kernel core", "MLP", "Trees"
# Vectors, hidden units, and leaves for each score.
SIZES = {
    "skin": {KERNEL: (4, 8, 16), MLP: (4, 8, 16, 32), TREES: (16, 64, 256, 768)},
    "svmguide1": {KERNEL: (2, 4, 8), MLP: (2, 4, 8), TREES: (8, 24, 64)},
    "pendigits": {KERNEL: (8, 16, 32), MLP: (8, 16, 32, 64), TREES: (16, 64, 192, 384)},
    "sat": {KERNEL: (6, 12, 24), MLP: (4, 8, 16, 64), TREES: (16, 64, 192, 384)},
}
CASES = 100
HEADER = ("Data", "Model", "Size", "Widths", "Validation", "Test error", "Area")
EQUAL_HEADER = ("Data", "Vectors", "Test error", "Kernel core", "MLP", "Trees")
# Every register becomes a wire. The wrapper holds the reset off and the enables on.
NO_REGISTERS = "techmap -map wires.v; "
WIRES = r"""
module \$dff (CLK, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1;
  input CLK; input [WIDTH-1:0] D; output [WIDTH-1:0] Q;
  assign Q = D;
endmodule
"""


class Entrant(NamedTuple):
    """A trained model as logic, with some test rows as its port takes them and the classes that it should give."""

    widths: str
    validation: float
    error: float
    forms: dict[str, str]  # its Verilog, in each way that it can be written
    input_bits: list[int]
    rows: np.ndarray
    classes: np.ndarray
    seconds: float  # of CPU, to tune and train it


class Result(NamedTuple):
    size: int
    entrant: Entrant
    area: float


def kept(name, compute):
    """What an earlier run stored under this name, or else the computed value, which is stored."""
    path = KEPT / f"{name}.pickle"
    if not path.exists():
        value = compute()
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(value))
    return pickle.loads(path.read_bytes())


def class_bits(data):
    return (len(data.classes) - 1).bit_length()


def some(rows):
    return rows[np.random.default_rng(0).permutation(len(rows))[:CASES]]


def kernel_entrant(data, vectors):
    start = time.process_time()
    choice = choose_design(data, Settings(kernel=vectors, frozen=True))
    seconds, design = time.process_time() - start, choice.design
    x = quantise_features(design, choice.split.x_test)
    labels = FixedPointSVM(design).classify(x)
    top = (
        f"module race(input [{design.dim * design.bx - 1}:0] model_inp, output [{class_bits(data) - 1}:0] model_out);\n"
        "  svm_sgd core(.clk(1'b0), .rst(1'b0), .in_valid(1'b1), .x(model_inp), .y_hat(model_out));\nendmodule\n"
    )
    widths = str((design.bx, design.kernel.centre_bits, design.kernel.table_bits, design.bf))
    errors = choice.validation_error, np.mean(labels != choice.split.test_labels)
    cases = some(x), some(labels)
    return Entrant(widths, *errors, {"cells": to_verilog(design) + top}, [design.bx] * design.dim, *cases, seconds)


def rival_entrant(tune, data, size):
    start, evaluator = time.process_time(), Evaluator(data, Settings())
    scaler, model, validation, widths = tune(Judge(evaluator), size)
    seconds, split = time.process_time() - start, evaluator.split(scaler)
    x = quantise(split.x_test, model.bx)
    classes = winners(model.scores(x)).astype(int)
    error = np.mean(classes != split.test_labels)

    ones, options = np.ones((1, data.dim), int), {"method0": "wmc", "hard_dc": -1, "search_all_decompose_dc": True}
    port = FVArray.from_kif(ones, (model.bx - 1) * ones, 0 * ones, solver_options=options)
    logic = trace(port, winners(model.scores(port)))
    forms = {"binary": alkaid_verilog(logic), "ternary": alkaid_verilog(with_ternary_adders(logic))}
    signs, whole, fraction = logic.inp_kifs.astype(int)  # its port leaves out the bits that nothing reads
    cases = some(x) >> np.maximum(-fraction, 0), some(classes)
    return Entrant(widths, validation, error, forms, (signs + whole + fraction).tolist(), *cases, seconds)


ENTRANTS = {KERNEL: kernel_entrant, MLP: partial(rival_entrant, tuned_mlp), TREES: partial(rival_entrant, tuned_trees)}


def least_area(entrant, ways, output_bits, scratch):
    """The area by each way, which is a form and a recipe. The smallest netlist is simulated."""
    areas, netlists, netlist = {}, {}, scratch / "mapped.v"
    for form, recipe in ways:
        areas[form, recipe] = mapped_area(entrant.forms[form], NO_REGISTERS + RECIPES[recipe], scratch)
        netlists[form, recipe] = netlist.read_text()
    netlist.write_text(netlists[min(areas, key=areas.get)])
    if simulate(entrant.rows, entrant.input_bits, output_bits, scratch) != entrant.classes.tolist():
        sys.exit("A mapped netlist gives another class than its integer model.")
    return areas


def results_of(name, data, kind, scratch):
    """The smallest size tries every way to map it, and the larger ones take its best."""
    ways = None
    for size in SIZES[name][kind]:
        entrant = kept(f"{name} {kind} {size} model", partial(ENTRANTS[kind], data, size))
        ways = ways or [(form, recipe) for form in entrant.forms for recipe in RECIPES]
        areas = kept(f"{name} {kind} {size} areas", partial(least_area, entrant, ways, class_bits(data), scratch))
        ways = [min(areas, key=areas.get)]
        figures = f"{entrant.widths}, validation {entrant.validation:.2%}, test {entrant.error:.2%}, areas {areas}"
        print(f"{name}, {kind} {size}, tuned in {entrant.seconds:.1f} s: {figures}", file=sys.stderr, flush=True)
        yield Result(size, entrant, areas[ways[0]])


def front(results):
    """The error and area of those that no smaller one matches, from the smallest on."""
    points = []
    for each in sorted(results, key=lambda each: each.area):
        if not points or each.entrant.error < points[-1][0]:
            points.append((each.entrant.error, each.area))
    return points


def area_at(error, results):
    """A rival's area at this error, along the straight lines of the plot."""
    errors, areas = np.array(front(results)[::-1]).T
    if error < errors[0]:
        return "not reached"
    area = np.exp(np.interp(np.log(error), np.log(errors), np.log(areas)))
    return f"{'at most ' * bool(error > errors[-1])}{area:,.0f}"


def plot(results, path):
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    for axes, (name, kinds) in zip(figure.subplots(2, 2).flat, results.items(), strict=True):
        for (kind, found), marker, colour in zip(kinds.items(), "os^", ("#0072b2", "#d55e00", "#009e73"), strict=True):
            errors, areas = np.transpose(front(found))
            axes.plot(areas, 100 * errors, color=colour)
            points = [(each.area, 100 * each.entrant.error) for each in found]
            axes.plot(*zip(*points, strict=True), marker, color=colour, label=kind)
        axes.set(title=name, xscale="log", yscale="log", xlabel="Area in µm²", ylabel="Test error in %")
        axes.margins(0.1)
        low, high = axes.get_ylim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)) if high > 3 * low else MaxNLocator(6))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def report(results, complete):
    rows = [
        (name, kind, size, entrant.widths, f"{entrant.validation:.2%}", f"{entrant.error:.2%}", round(area))
        for name, kinds in results.items()
        for kind, found in kinds.items()
        for size, entrant, area in found
    ]
    equal = [
        (name, size, f"{ours.error:.2%}", round(area), *(area_at(ours.error, kinds[rival]) for rival in (MLP, TREES)))
        for name, kinds in results.items()
        for size, ours, area in kinds[KERNEL]
    ]
    seconds = (
        f"{kind}: {sum(each.entrant.seconds for kinds in results.values() for each in kinds[kind]):.0f}"
        for kind in ENTRANTS
    )
    effort = f"CPU seconds to tune and train all sizes. {'. '.join(seconds)}."
    source = {"tools": (version("Yosys"), f"alkaid {metadata.version('alkaid')}"), "complete": complete}
    publish("kernel-race-equal", "make bench NAME=kernel-race", table(EQUAL_HEADER, equal), **source)
    publish("kernel-race", "make bench NAME=kernel-race", table(HEADER, rows, text_columns=2), effort, **source)
    if complete:
        plot(results, RESULTS / "kernel-race.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--resume", action="store_true", help="take finished steps from the last run")
    parser.add_argument("sets", nargs="*", help=f"some of {', '.join(SIZES)}")
    given = parser.parse_args()
    if not (folder := os.environ.get("SVMGEN_DATA")):
        parser.error("Set SVMGEN_DATA to the folder that holds the data files.")
    if unknown := [name for name in given.sets if name not in SIZES]:
        parser.error(f"There is no set {unknown[0]}, only {', '.join(SIZES)}.")
    if not given.resume:
        shutil.rmtree(KEPT, ignore_errors=True)
    logging.disable(logging.WARNING)
    results = {}
    with workshop() as scratch:
        (scratch / "wires.v").write_text(WIRES)
        for name in given.sets or SIZES:
            data = dataset(Path(folder), name)
            results[name] = {kind: list(results_of(name, data, kind, scratch)) for kind in ENTRANTS}
    report(results, complete=not given.sets)


if __name__ == "__main__":
    main()
