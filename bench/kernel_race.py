"""Frozen table and kernel cores against a quantised MLP and boosted trees: area against test error.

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
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from alkaid.trace import FVArray, trace
from cell_mapping import RECIPES, alkaid_verilog, mapped_area, simulate, with_ternary_adders, workshop
from kernels import dataset
from manual import RESULTS, publish, table, version
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from rivals import Fork, Judge, tuned_mlp, tuned_trees, winners

from svmgen.flow import Settings, choose_design
from svmgen.flow.core import HARDWARE
from svmgen.hdl import to_verilog
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.model.golden.quantise import quantise
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.table_cores import table_core
from svmgen.model.search.tables import choose_tables
from svmgen.spec import Design, TableComparison, TableFrontEnd

KEPT = Path(__file__).parents[1] / "build/kernel-race"
TABLES, KERNEL, MLP, TREES = "Table core", "Kernel core", "MLP", "Trees"
# Vectors, hidden units, and leaves for each score. Table cores have the sizes that their search offers.
_SMALL = {MLP: (2, 4, 8), TREES: (4, 8, 24, 64)}
_MEDIUM = {MLP: (2, 4, 8, 16), TREES: (8, 24, 64, 256)}
SIZES = {
    "skin": {KERNEL: (4, 8, 16), MLP: (4, 8, 16, 32), TREES: (16, 64, 256, 768)},
    "svmguide1": {KERNEL: (2, 4, 8), **_SMALL},
    "pendigits": {KERNEL: (8, 16, 32), MLP: (8, 16, 32), TREES: (16, 64, 192, 384)},
    "sat": {KERNEL: (6, 12, 24), MLP: (4, 8, 16), TREES: (8, 16, 64, 192)},
    **dict.fromkeys(["built-in", "heart"], _SMALL),
    **dict.fromkeys(["spambase", "cod-rna"], _MEDIUM),
    "ionosphere": _SMALL,
    **dict.fromkeys(["mammography", "elec"], _MEDIUM),
    "segment": {MLP: (4, 8, 16), TREES: (4, 8, 24, 64)},
}
KEPT_ASIDE = ("ionosphere", "mammography", "elec", "segment")
FILES = {
    "built-in": (None, None),
    "heart": ("heart_scale", None),
    "spambase": ("spambase.csv", None),
    "cod-rna": ("cod-rna_zscored.gz", None),
    "ionosphere": ("ionosphere.arff", None),
    "mammography": ("mammography.csv.gz", None),
    "elec": ("elec.csv.gz", None),
    "segment": ("segment-challenge.arff", "segment-test.arff"),
}
CASES, LEVELS, WIDE_BITS = 100, 5, 12
HEADER = ("Data", "Model", "Area in µm², with the test error, at each size")
EQUAL_HEADER = ("Data", "Chosen table core", "Test error", "Trees", "MLP", "Kernel core", "Training")
# Every register becomes a wire. The wrapper holds the reset off and the enables on.
NO_REGISTERS = "techmap -map wires.v; "
WIRES = r"""
module \$dff (CLK, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1;
  input CLK; input [WIDTH-1:0] D; output [WIDTH-1:0] Q;
  assign Q = D;
endmodule
"""


class Form(NamedTuple):
    """One way to write a model as Verilog, with some test rows as its port takes them."""

    verilog: str
    input_bits: list[int]
    rows: np.ndarray


class Entrant(NamedTuple):
    """A trained model as logic, with the classes that it should give those rows."""

    error: float
    forms: dict[str, Form]
    classes: np.ndarray
    seconds: float  # of CPU, to tune and train it


class Result(NamedTuple):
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


def load(folder, name):
    if name not in FILES:
        return dataset(folder, name)
    source, test = (each and folder / each for each in FILES[name])
    return load_data(source, test=test)


def our_form(design, x):
    top = (
        f"module race(input [{design.dim * design.bx - 1}:0] model_inp, "
        f"output [{design.class_bits - 1}:0] model_out);\n"
        "  svm_sgd core(.clk(1'b0), .rst(1'b0), .in_valid(1'b1), .x(model_inp), .y_hat(model_out));\nendmodule\n"
    )
    return Form(to_verilog(design) + top, [design.bx] * design.dim, some(x))


def our_entrant(choice, seconds):
    x = quantise_features(choice.design, choice.split.x_test)
    labels = FixedPointSVM(choice.design).classify(x)
    return Entrant(
        np.mean(labels != choice.split.test_labels), {"ours": our_form(choice.design, x)}, some(labels), seconds
    )


def kernel_entrant(data, vectors):
    start = time.process_time()
    return our_entrant(choose_design(data, Settings(kernel=vectors, frozen=True)), time.process_time() - start)


def table_entrants(data):
    """The last is the one that `design` chooses."""
    start, evaluator = time.process_time(), Evaluator(data, Settings(kernel="table", frozen=True, metric="error"))
    fronts = choose_tables(evaluator, several=True)
    seconds = time.process_time() - start
    return [our_entrant(table_core(evaluator, HARDWARE, each), seconds) for each in fronts]


def as_tables(model, data):
    """Boosted trees as a frozen table core, so that they have its Verilog writer too."""
    numbers, values = {}, [[] for _ in model.trees]

    def node(branch, own, counters):
        if isinstance(branch, Fork):
            number = numbers.setdefault(TableComparison(branch.feature, branch.threshold + 1), len(numbers))
            return number, node(branch.at_most, own, counters), node(branch.above, own, counters)
        if branch not in counters:
            counters[branch] = len(own)
            own.append(branch)
        return counters[branch]

    rows = zip(model.trees, model.biases, values, strict=True)
    trees = [[node(each, own, {}) for each in (*forks, bias)] for forks, bias, own in rows]
    part = TableFrontEnd(comparisons=list(numbers), trees=trees)
    weights = [each for own in values for each in own + [0] * (part.counters + 1 - len(own))]
    sizes = {"dim": data.dim, "bx": model.bx, "bf": WIDE_BITS, "bw": WIDE_BITS, "classes": len(data.classes)}
    return Design(tables=part, frozen=True, reset_weights=weights, **sizes)


def rival_entrant(tune, data, size):
    start, evaluator = time.process_time(), Evaluator(data, Settings())
    scaler, model = tune(Judge(evaluator), size)
    seconds, split = time.process_time() - start, evaluator.split(scaler)
    x = quantise(split.x_test, model.bx)
    classes = winners(model.scores(x)).astype(int)

    ones, options = np.ones((1, data.dim), int), {"method0": "wmc", "hard_dc": -1, "search_all_decompose_dc": True}
    port = FVArray.from_kif(ones, (model.bx - 1) * ones, 0 * ones, solver_options=options)
    logic = trace(port, winners(model.scores(port)))
    signs, whole, fraction = logic.inp_kifs.astype(int)  # its port leaves out the bits that nothing reads
    cases = (signs + whole + fraction).tolist(), some(x) >> np.maximum(-fraction, 0)
    forms = {
        "binary": Form(alkaid_verilog(logic), *cases),
        "ternary": Form(alkaid_verilog(with_ternary_adders(logic)), *cases),
    }
    if tune is tuned_trees:
        forms["ours"] = our_form(as_tables(model, data), x)
    return Entrant(np.mean(classes != split.test_labels), forms, some(classes), seconds)


ENTRANTS = {KERNEL: kernel_entrant, MLP: partial(rival_entrant, tuned_mlp), TREES: partial(rival_entrant, tuned_trees)}


def least_area(entrant, ways, output_bits, scratch):
    """The area by each way, which is a form and a recipe. The smallest netlist is simulated."""
    areas, netlists, netlist = {}, {}, scratch / "mapped.v"
    for form, recipe in ways:
        areas[form, recipe] = mapped_area(entrant.forms[form].verilog, NO_REGISTERS + RECIPES[recipe], scratch)
        netlists[form, recipe] = netlist.read_text()
    netlist.write_text(netlists[best := min(areas, key=areas.get)])
    _, input_bits, rows = entrant.forms[best[0]]
    if simulate(rows, input_bits, output_bits, scratch) != entrant.classes.tolist():
        sys.exit("A mapped netlist gives another class than its integer model.")
    return areas


def results_of(name, data, kind, scratch):
    """An MLP or a kernel core is slow to map, so its larger sizes take the way that is best for the smallest."""
    if kind == TABLES:
        entrants = kept(f"{name} {kind} models", partial(table_entrants, data))
    else:
        entrants = (
            kept(f"{name} {kind} {size} model", partial(ENTRANTS[kind], data, size)) for size in SIZES[name][kind]
        )
    ways = None
    for number, entrant in enumerate(entrants):
        ways = ways or [(form, recipe) for form in entrant.forms for recipe in RECIPES]
        areas = kept(f"{name} {kind} {number} areas", partial(least_area, entrant, ways, class_bits(data), scratch))
        ways = [min(areas, key=areas.get)] if kind in (MLP, KERNEL) else ways
        print(f"{name}, {kind}: {entrant.error:.2%} in {entrant.seconds:.1f} s, {areas}", file=sys.stderr, flush=True)
        yield Result(entrant, min(areas.values()))


def front(results):
    """The error and area of those that no smaller one matches, from the smallest on."""
    points = []
    for each in sorted(results, key=lambda each: each.area):
        if not points or each.entrant.error < points[-1][0]:
            points.append((each.entrant.error, each.area))
    return points


def area_at(error, points):
    """Along the straight lines of the plot. Past either end of a line, it is the area of the model there."""
    errors, areas = np.log(np.array(points[::-1]).clip(1e-5)).T
    return np.exp(np.interp(np.log(max(error, 1e-5)), errors, areas))


def ratio(ours, theirs):
    """A rival's area over the table core's, as a geometric mean over the errors that both kinds span, and a sign.

    Where they span none, it is that of the two nearest models, and a bound.
    """
    ours, theirs = front(ours), front(theirs)
    lowest, highest = max(ours[-1][0], theirs[-1][0]), min(ours[0][0], theirs[0][0])
    if lowest > highest:
        return (
            (theirs[-1][1] / ours[0][1], "over ")
            if ours[0][0] < theirs[-1][0]
            else (theirs[0][1] / ours[-1][1], "under ")
        )
    errors = np.linspace(lowest, highest, LEVELS)
    return geometric_mean(area_at(each, theirs) / area_at(each, ours) for each in errors), ""


def plot(results, path):
    styles = {TABLES: ("D", "#000000"), KERNEL: ("o", "#0072b2"), MLP: ("s", "#d55e00"), TREES: ("^", "#009e73")}
    figure = Figure(figsize=(11, 11), layout="constrained")
    for axes, (name, kinds) in zip(figure.subplots(4, 3).flat, results.items(), strict=True):
        for kind, found in kinds.items():
            marker, colour = styles[kind]
            errors, areas = np.transpose(front(found))
            axes.plot(areas, 100 * errors, color=colour)
            points = [(each.area, 100 * each.entrant.error) for each in found]
            axes.plot(*zip(*points, strict=True), marker, color=colour, label=kind)
        axes.set(
            title=name + " (kept aside)" * (name in KEPT_ASIDE),
            xscale="log",
            yscale="log",
            xlabel="Area in µm²",
            ylabel="Test error in %",
        )
        axes.margins(0.1)
        low, high = axes.get_ylim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if np.divide(*axes.get_xlim()) > 1 / 100 else (1,)))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)) if high > 3 * low else MaxNLocator(6))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def report(results, complete):
    rows = [
        (name, kind, ", ".join(f"{each.area:,.0f} ({each.entrant.error:.2%})" for each in found))
        for name, kinds in results.items()
        for kind, found in kinds.items()
    ]
    ratios = {
        name: {kind: ratio(kinds[TABLES], kinds[kind]) for kind in SIZES[name]} for name, kinds in results.items()
    }
    equal = [
        (
            name + " (kept aside)" * (name in KEPT_ASIDE),
            f"{(chosen := results[name][TABLES][-1]).area:,.0f} µm²",
            f"{chosen.entrant.error:.2%}",
            *("{1}{0:.2f}×".format(*own[kind]) if kind in own else "" for kind in (TREES, MLP, KERNEL)),
            f"{chosen.entrant.seconds:.1f} s",
        )
        for name, own in ratios.items()
    ]
    spanned = {name: own[TREES][0] for name, own in ratios.items() if not own[TREES][1]}
    aside = [each for name, each in spanned.items() if name in KEPT_ASIDE] or [np.nan]
    summary = (
        f"On the {len(spanned)} sets where both kinds span some error, the trees' geometric mean is "
        f"**{geometric_mean(spanned.values()):.2f}×**, and their median {np.median([*spanned.values()]):.2f}×. "
        f"On those of them that were kept aside, the mean is {geometric_mean(aside):.2f}×."
    )
    source = {"tools": (version("Yosys"), f"alkaid {metadata.version('alkaid')}"), "complete": complete}
    publish("kernel-race-equal", "make bench NAME=kernel-race", table(EQUAL_HEADER, equal), summary, **source)
    publish("kernel-race", "make bench NAME=kernel-race", table(HEADER, rows, text_columns=3), **source)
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
            data = load(Path(folder), name)
            results[name] = {kind: list(results_of(name, data, kind, scratch)) for kind in (TABLES, *SIZES[name])}
    report(results, complete=not given.sets)


if __name__ == "__main__":
    main()
