"""Kernel cores against their accuracy targets, on public data files in the folder that SVMGEN_DATA names.

python bench/kernels.py [SET...]
"""

import logging
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from manual import publish, table

from svmgen.flow import Settings, choose_design
from svmgen.flow.wording import widths
from svmgen.model.data import Dataset, load_data
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.kernel import KernelChoice, choose_kernels
from svmgen.model.search.metric import percent
from svmgen.spec import Design

KILOBYTE = 8 * 1024
LETTER_TEST_ROWS = 4000


class Target(NamedTuple):
    """The most test error in percent, with so many vectors or, if `kilobytes` is given, as many of them as fit."""

    error: float
    vectors: int
    kilobytes: int | None = None


TARGETS = {
    "skin": Target(0.4, 16),
    "svmguide1": Target(3.6, 8),
    "pendigits": Target(2.5, 32),
    "sat": Target(10.5, 48),
    "USPS": Target(5.6, 236, 32),
    "letter": Target(3.6, 960, 32),
}
HEADER = ("Data", "Target", "Vectors", "Widths", "Size", "Validation", "Floating point", "Loaded core")
LEARNING_HEADER = ("Data", "Widths", "Loaded", "Median of 30 orders", "Worst", "Time against a linear choice")
LEARNING_SETS = ("skin", "svmguide1", "pendigits")
LEARNING_GAP, PENDIGITS_TIME = 1.5, 3


def dataset(folder: Path, name: str) -> Dataset:
    if name == "letter":
        rows = pd.read_csv(folder / "letter.csv.gz")
        return load_data(rows[:-LETTER_TEST_ROWS], test=rows[-LETTER_TEST_ROWS:], label=1)
    if name == "skin":
        return load_data(folder / "Skin_NonSkin.txt.gz")
    training, test, options = {
        "svmguide1": ("svmguide1", "svmguide1.t", {}),
        "pendigits": ("pendigits.tra.gz", "pendigits.tes.gz", {}),
        "sat": ("sat.trn.gz", "sat.tst.gz", {"header": True, "label": 37}),
        "USPS": ("usps.train.csv.gz", "usps.test.csv.gz", {"label": 1}),
    }[name]
    return load_data(folder / training, test=folder / test, **options)


def design_of(evaluator: Evaluator, choice: KernelChoice) -> Design:
    widths = {"bx": choice.bx, "bf": choice.bf, "bw": choice.bf, "int_bits": choice.int_bits}
    return Design(dim=evaluator.data.dim, classes=evaluator.classes, kernel=choice.part, **widths)


def choose_within(evaluator: Evaluator, target: Target) -> KernelChoice:
    """If the widths come out too wide for the size, choose again with fewer vectors."""
    vectors = target.vectors
    while True:
        choice = choose_kernels(evaluator.variant(Settings(kernel=vectors)))[-1]
        size = design_of(evaluator, choice).model_bits / KILOBYTE
        if target.kilobytes is None or size <= target.kilobytes:
            return choice
        vectors = int(0.98 * vectors * target.kilobytes / size)


def measure(data: Dataset, target: Target) -> tuple[float, list[object]]:
    """The loaded core's test error in percent, and the table's cells."""
    evaluator = Evaluator(data, Settings())
    choice = choose_within(evaluator, target)
    design, split, kernel = design_of(evaluator, choice), evaluator.split(choice.scaler), choice.part
    core = FixedPointSVM(design)
    core.weights = quantise_weights(design, choice.weights)
    loaded = 100 * np.mean(core.classify(quantise_features(design, split.x_test)) != split.test_labels)
    in_float = 100 * np.mean(choice.machine.classify(split.x_test) != split.test_labels)
    return loaded, [
        f"{target.error}% " + (f"in {target.kilobytes} kB" if target.kilobytes else f"with {target.vectors} vectors"),
        kernel.vectors,
        str((design.bx, kernel.centre_bits, kernel.table_bits, design.bf)),
        f"{design.model_bits / KILOBYTE:.2f} kB",
        *(f"{error:.2f}%" for error in (100 * choice.validation_error, in_float, loaded)),
    ]


def learning(data: Dataset, target: Target) -> tuple[float, float, list[str]]:
    """Through `design`: the points by which the worst order is behind, the time ratio, and the cells."""
    clock = [time.process_time()]
    for settings in (Settings(), Settings(kernel=target.vectors)):
        choice = choose_design(data, settings)
        clock.append(time.process_time())
    figures, ratio = (
        (choice.test.loaded_error, *choice.test.spread("error")),
        (clock[2] - clock[1]) / (clock[1] - clock[0]),
    )
    cells = [widths(choice.design), *map(percent, figures), f"{ratio:.1f}×"]
    return 100 * (figures[2] - figures[0]), ratio, cells


def main() -> int:
    if not (folder := os.environ.get("SVMGEN_DATA")):
        print("Set SVMGEN_DATA to the folder that holds the data files.", file=sys.stderr)
        return 2
    if unknown := [name for name in sys.argv[1:] if name not in TARGETS]:
        print(f"There is no set {unknown[0]}, only {', '.join(TARGETS)}.", file=sys.stderr)
        return 2
    logging.disable(logging.WARNING)
    rows, missed = [], []
    for name in sys.argv[1:] or TARGETS:
        error, cells = measure(dataset(Path(folder), name), TARGETS[name])
        rows.append((name, *cells))
        missed += [name] * bool(error > TARGETS[name].error)
        print(*rows[-1], file=sys.stderr, flush=True)
    verdict = f"Sets that miss their target: {', '.join(missed) or 'none'}."
    publish(
        "kernels", "make bench NAME=kernels", table(HEADER, rows, text_columns=2), verdict, complete=not sys.argv[1:]
    )
    rows, late = [], []
    for name in [each for each in sys.argv[1:] or TARGETS if each in LEARNING_SETS]:
        gap, ratio, cells = learning(dataset(Path(folder), name), TARGETS[name])
        rows.append((name, *cells))
        late += [name] * (gap > LEARNING_GAP or (name == "pendigits" and ratio > PENDIGITS_TIME))
    verdict = f"Sets that miss a target: {', '.join(late) or 'none'}."
    publish(
        "kernels-learning", "make bench NAME=kernels", table(LEARNING_HEADER, rows), verdict, complete=not sys.argv[1:]
    )
    return int(bool(missed or late))


if __name__ == "__main__":
    sys.exit(main())
