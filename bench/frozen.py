"""The score logic of frozen cores against alkaid's, on the same weights, Yosys scripts and cell library.

python bench/frozen.py [FILE...]
"""

import itertools
import os
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
from accuracy import BUILT_IN, dataset
from alkaid.trace import FVArray, trace
from cell_mapping import RECIPES, alkaid_verilog, mapped_area, simulate, with_ternary_adders, workshop
from manual import publish, table, version

from svmgen.flow import Settings, choose_design
from svmgen.hdl import to_verilog
from svmgen.hdl.cores.frozen.scores import Scores

FILES = [BUILT_IN, "heart_scale", "ionosphere.arff", "segment-challenge.arff"]
METHODS = ("wmc", "mc")  # its solver's ways to choose a shared term, each with no limit on the depth
CASES = 200
HEADER = ("Data", "K", "Features kept", "Their bits", "B_F", "Test mismatch", "svmgen", "alkaid", "Ratio", "In gates")


def our_logic(design, scores):
    """Verilog with the top module `race`, and each score's bits, sign and unit."""
    totals = [f".{port}(model_out[{end - width} +: {width}])" for (port, width), end in ends(scores.outputs) if width]
    ports = f"input [{sum(scores.widths) - 1}:0] model_inp, output [{sum(scores.outputs.values()) - 1}:0] model_out"
    top = f"module race({ports});\n  svm_sgd_scores scores(.features(model_inp), {', '.join(totals)});\nendmodule\n"
    formats = [(each.width, each.format.signed, each.shift) for each in scores.ranges]
    return to_verilog(design) + top, formats


def ends(widths):
    return zip(widths.items(), itertools.accumulate(widths.values()), strict=True)


def alkaid_logic(scores, method, ternary):
    options = {"method0": method, "hard_dc": -1, "search_all_decompose_dc": True}
    ones = np.ones(len(scores.widths), int)
    x = FVArray.from_kif(ones, np.array(scores.widths) - 1, 0 * ones, solver_options=options)
    logic = trace(x, x @ np.array(scores.rows, np.float32).T + np.array(scores.biases, float))
    if ternary:
        logic = with_ternary_adders(logic)
    formats = [(int(k + i + f), bool(k), -int(f)) for k, i, f in logic.out_kifs.T]
    return alkaid_verilog(logic), formats


def check(scores, formats, scratch):
    """Icarus simulates the mapped netlist, at the ends of each score and on random features."""
    rows, half = np.array(scores.rows), 1 << (np.array(scores.widths) - 1)
    extremes = [np.where(sign * row < 0, -half, half - 1) for row in rows for sign in (1, -1)]
    x = np.vstack([*extremes, np.random.default_rng(0).integers(-half, half, (CASES, len(half)))])
    words = simulate(x, scores.widths, sum(each[0] for each in formats), scratch)
    for word, wanted in zip(words, x @ rows.T + scores.biases, strict=True):
        for (width, signed, shift), score in zip(formats, wanted.tolist(), strict=True):
            word, bits = divmod(word, 1 << width)
            if width and bits - (signed and bits >> (width - 1)) * (1 << width) != score >> shift:
                sys.exit("A mapped netlist gives a wrong score.")


def areas(verilog, formats, scores, scratch):
    found = {}
    for name, recipe in RECIPES.items():
        found[name] = mapped_area(verilog, recipe, scratch)
        check(scores, formats, scratch)
    return found


def race(design, scratch):
    """Our area and alkaid's least, by recipe."""
    scores = Scores.of(design)
    variants = {alkaid_logic(scores, *each)[0]: each for each in itertools.product(METHODS, (False, True))}
    theirs = [areas(*alkaid_logic(scores, *each), scores, scratch) for each in variants.values()]
    return areas(*our_logic(design, scores), scores, scratch), {name: min(a[name] for a in theirs) for name in RECIPES}


def main():
    rows = []
    with workshop() as scratch:
        for file in sys.argv[1:] or FILES:
            choice = choose_design(dataset(Path(os.environ.get("SVMGEN_DATA", "."), file)), Settings(frozen=True))
            design, scores = choice.design, Scores.of(choice.design)
            ours, theirs = race(design, scratch)
            sizes = design.classes, f"{len(scores.kept)} of {design.dim}", sum(scores.widths), design.bf
            least = min(ours.values()), min(theirs.values())
            ratios = f"{least[0] / least[1]:.2f}", f"{ours['gates'] / theirs['gates']:.2f}"
            rows.append((file, *sizes, f"{choice.test.mismatch:.1%}", *(f"{area:,.0f}" for area in least), *ratios))
            print(f"{file}: the areas by recipe are {ours}, and alkaid's {theirs}", file=sys.stderr, flush=True)
    used = version("Yosys"), f"alkaid {metadata.version('alkaid')}"
    publish("frozen", "make bench NAME=frozen", table(HEADER, rows), tools=used, complete=not sys.argv[1:])


if __name__ == "__main__":
    main()
