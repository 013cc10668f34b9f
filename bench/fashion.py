"""Ten classes of Fashion-MNIST, learned by a folded core in Verilator. FASHION names its IDX files' folder."""

import sys
import tempfile

from manual import publish, table
from race_problems import FASHION, fashion_rows

from svmgen.flow.wording import power_of_two, widths
from svmgen.hdl import generate
from svmgen.model.data import Scaling, load_data
from svmgen.model.golden import FixedPointSVM, quantise_features, sample_order
from svmgen.sim import verify
from svmgen.spec import Design

SAMPLES = 10_000
VALIDATION_ROWS = 5_000
SCALING = Scaling("minmax")
HEADER = ("Widths", "Lanes", "γ", "λ", "Training samples", "Clocks", "Mismatches", "Test error")


def best_design(split):
    """The step size with the least error on training rows that are held out."""
    shape = {"dim": 784, "classes": 10, "lanes": 28, "bx": 4, "bf": 10, "bw": 20, "lambda_": 2**-8}
    designs = [Design(**shape, gamma=2.0**-shift) for shift in range(6, 12)]
    x, y = quantise_features(designs[0], split.x_train), split.train_labels
    cores = FixedPointSVM(designs).fit(x, y, sample_order(len(y) - VALIDATION_ROWS, SAMPLES))
    errors = (cores.classify(x[-VALIDATION_ROWS:]) != y[-VALIDATION_ROWS:]).mean(axis=1)
    return designs[errors.argmin()]


def main(folder):
    data = load_data(fashion_rows(folder, "train"), test=fashion_rows(folder, "t10k"))
    design = best_design(data.split(SCALING))
    with tempfile.TemporaryDirectory() as scratch:
        core = generate(design, scratch)
        result = verify(core, data, scaling=SCALING, samples=SAMPLES, random_cycles=200, simulator="verilator")
    core = widths(design), design.lanes, power_of_two(design.gamma), power_of_two(design.lambda_)
    error = "not measured" if result.learned_error is None else f"{result.learned_error:.1%}"
    row = *core, SAMPLES, result.cycles, result.mismatches, error
    publish("fashion", "make bench NAME=fashion", table(HEADER, [row]), tools=[result.simulator])
    if result.missed:
        print(f"Coverage points that were missed: {', '.join(result.missed)}", file=sys.stderr)
    return 0 if result.passed else 1


if __name__ == "__main__":
    sys.exit(main(FASHION))
