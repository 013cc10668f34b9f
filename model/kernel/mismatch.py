"""How many labels a table changes: the bound, and the measurement."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmgen.model.bounds import table_mismatch_bound
from svmgen.model.golden import quantise_features
from svmgen.model.golden.arrays import Floats, decide, float_predictions, row_slices
from svmgen.model.golden.front_end import squared_distances

from .rounding import RoundedMachine


class TableRounding(NamedTuple):
    """The share of rows that a table of so many bits labels otherwise than exact kernel values would."""

    table_bits: int
    bound: float
    measured: float


def table_rounding(machine: RoundedMachine, scaled: Floats, table_bits: int) -> TableRounding:
    """For the machine's own features, centres and weights, with its curve in a table of this width."""
    design, curve = machine.design, machine.curve
    if design.kernel is None:
        raise ValueError("A linear core has no table.")
    shift, table = curve.table(design.bx, table_bits, design.dim)
    kernel = replace(design.kernel, shift=shift, table_bits=table_bits, table=tuple(table.astype(int).tolist()))
    other = replace(machine, design=replace(design, kernel=kernel))
    rate, step = curve.gamma / 4 ** (design.bx - 1), 2.0 ** (1 - table_bits)
    bound = changed = 0.0
    for part in row_slices(len(scaled), 4 * (design.dim + kernel.vectors)):
        rows = scaled[part]
        heights = curve.gain * np.exp(-rate * squared_distances(design, quantise_features(design, rows)))
        values = heights - curve.gain * curve.offset
        # A value is rounded, and its distance is moved to the middle of 2^shift whole numbers.
        noise = (step**2 + np.square(rate * heights) * (4**shift - 1)) / 12
        bound += len(rows) * table_mismatch_bound(machine.weights, values, noise)
        changed += np.sum(decide(other.scores(rows), design.classes) != float_predictions(machine.weights, values))
    return TableRounding(table_bits, bound / len(scaled), float(changed / len(scaled)))
