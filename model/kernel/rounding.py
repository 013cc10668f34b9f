"""Training a machine on while its numbers move onto the hardware's grids, and the table that stands for exp."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from svmgen.model.bounds import table_mismatch_bound
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.model.golden.arrays import Floats, class_count, decide, float_predictions, row_slices
from svmgen.model.golden.front_end import squared_distances
from svmgen.spec import Design
from svmgen.spec.kernel import MAX_TABLE, KernelFrontEnd

from .descent import Descent, Recipe, Singles, mean_value
from .machine import Examples, RbfMachine

_FAR_STEPS = 8
_STAGES = 6  # each fixes half of the numbers that still move, and the last fixes all
# As shares of the steps. The biases go first, since their error moves every score. The kernel's width moves to the end.
_BIASES_FIXED, _ALL_FIXED = 0.1, 0.9
_LEAST_FRACTION_BITS = 2  # a coarser weight would make the scores of a core that learns jump by a margin
_OVERSHOOT = 1.25  # a weight so far past its range is clipped, and the others make up for it


class Curve(NamedTuple):
    """(exp(-γd) - offset) · gain for a squared distance d between scaled rows. It lies in [-1, 1]."""

    gamma: float
    offset: float

    @classmethod
    def centred(cls, gamma: float, mean: float, bits: int) -> "Curve":
        """With its offset near the mean of the kernel values, and a far value that a table holds exactly.

        Most centres are far from a row, so any error in that value would add up over them.
        """
        if mean >= 0.5:
            return cls(gamma, 0.5)
        steps = min(2 ** (bits - 1), _FAR_STEPS)
        depth = round(steps * mean / (1 - mean)) / steps
        return cls(gamma, depth / (1 + depth))

    @property
    def gain(self) -> float:
        return 1 / (1 - self.offset)

    def table(self, bx: int, bits: int, dim: int) -> tuple[int, Floats]:
        """The least shift at which 2^bits entries reach the far value, and those entries as whole numbers.

        An entry's span of distances then costs about as much precision as its own rounding does.
        """
        half, rate = 2 ** (bits - 1), self.gamma / 4 ** (bx - 1)
        far = min(math.log(2 * half * self.gain) / rate, dim * (2**bx - 1) ** 2)  # within half a unit from here on
        entries = min(2**bits, MAX_TABLE)
        shift = max(math.ceil(math.log2(far / (entries - 1))), 0)
        middles = (np.arange(entries) + 0.5) * 2**shift - 0.5
        values = np.minimum(np.rint((np.exp(-rate * middles) - self.offset) * (self.gain * half)), half - 1)
        values = values[: ((dim * (2**bx - 1) ** 2) >> shift) + 1]
        return shift, values[: max(int(np.count_nonzero(values > values[-1])) + 1, 2)]


class KernelWidths(NamedTuple):
    """The bits of a feature, of a centre's coordinate, of a kernel value and of a weight."""

    bx: int
    centre_bits: int
    table_bits: int
    bf: int


@dataclass(frozen=True, eq=False)
class RoundedMachine:
    """A machine as a core holds it.

    Attributes:
        design: Its front end and widths. What concerns learning is left at the defaults.
        weights: Real, and exactly on the design's grid.
        curve: What the table rounds.
    """

    design: Design
    weights: Floats
    curve: Curve

    def scores(self, scaled: Floats) -> Floats:
        """The golden model's scores of scaled rows, as real numbers."""
        design = self.design
        core = FixedPointSVM(design)
        core.weights = quantise_weights(design, self.weights)
        parts = row_slices(len(scaled), design.dim + design.learner_dim)
        whole = np.concatenate([core.score(quantise_features(design, scaled[part])) for part in parts])
        return np.asarray(whole.astype(float) / 2**design.score_fraction_bits)


class _Grid:
    """Numbers that are fixed on a signed grid stage by stage, those nearest to it first."""

    def __init__(self, values: Singles, rates: Singles, bits: int, int_bits: int) -> None:
        self._values, self._rates, self._stage = values.reshape(-1), rates.reshape(-1), 0
        self._step, self._limit = 2.0 ** (int_bits + 1 - bits), 2.0**int_bits

    def advance(self, progress: float) -> None:
        self._values.clip(-self._limit, self._limit - self._step, out=self._values)
        while self._stage < min(math.floor(progress * _STAGES + 1e-9), _STAGES):
            self._stage += 1
            moving = np.flatnonzero(self._rates)
            nearest = np.rint(self._values[moving] / self._step) * self._step
            count = len(moving) if self._stage == _STAGES else len(moving) // 2
            fixed = np.argsort(np.abs(nearest - self._values[moving]))[:count]
            self._values[moving[fixed]], self._rates[moving[fixed]] = nearest[fixed], 0


class _RoundedDescent(Descent):
    """Features and kernel values are rounded as in the core. What is not yet on its grid makes up for what is."""

    def __init__(self, start: RbfMachine, examples: Examples, recipe: Recipe, widths: KernelWidths) -> None:
        curve = Curve.centred(start.gamma, mean_value(start, examples), widths.table_bits)
        super().__init__(start, examples, recipe, curve.offset, curve.gain)
        peak = max(np.abs(self._weights).max(), np.abs(self._biases).max(), 1.0)
        int_bits = min(math.ceil(math.log2(peak / _OVERSHOOT)), widths.bf - 1 - _LEAST_FRACTION_BITS)
        self._widths, self._int_bits = widths, max(int_bits, 0)
        centre_rates, _, weight_rates, bias_rates = self._parts(self._rates)
        self._centre_grid = _Grid(self._centres, centre_rates, widths.centre_bits, 0)
        self._weight_grid = _Grid(self._weights, weight_rates, widths.bf, self._int_bits)
        self._bias_grid = _Grid(self._biases, bias_rates, widths.bf, self._int_bits)
        self._constrain(0.0)

    @property
    def rounded(self) -> RoundedMachine:
        (bx, centre_bits, table_bits, bf), (vectors, dim) = self._widths, self._centres.shape
        kernel = KernelFrontEnd(
            vectors=vectors,
            centre_bits=centre_bits,
            centres=tuple((self._centres * 2 ** (centre_bits - 1)).astype(int).ravel().tolist()),
            shift=self._shift,
            table_bits=table_bits,
            table=tuple(self._table.astype(int).tolist()),
        )
        weights = np.column_stack([self._weights, self._biases]).astype(float).reshape(self._shape) + 0.0
        classes = class_count(weights)
        design = Design(dim=dim, bx=bx, bf=bf, bw=bf, int_bits=self._int_bits, classes=classes, kernel=kernel)
        return RoundedMachine(design, weights, Curve(self._gamma, self._offset))

    def _features(self, x: Singles) -> Singles:
        half = 2 ** (self._widths.bx - 1)
        return np.asarray(np.floor(x * half + 0.5).clip(-half, half - 1) / half)

    def _values(self, exponents: Singles) -> Singles:
        # Half a unit of distance keeps single precision from taking a whole number to the entry before.
        exponents *= -(4 ** (self._widths.bx - 1)) / 2**self._shift / self._gamma
        exponents += 0.5 / 2**self._shift
        values = (self._table / 2 ** (self._widths.table_bits - 1)).astype(np.float32)
        return np.asarray(values.take(exponents.astype(np.intp), mode="clip"))

    def _constrain(self, progress: float) -> None:
        curve, widths = Curve(self._gamma, self._offset), self._widths
        self._shift, self._table = curve.table(widths.bx, widths.table_bits, self._centres.shape[1])
        self._bias_grid.advance(progress >= _BIASES_FIXED)
        for grid in (self._centre_grid, self._weight_grid):
            grid.advance(progress / _ALL_FIXED)


def rounded(start: RbfMachine, examples: Examples, recipe: Recipe, widths: KernelWidths) -> RoundedMachine:
    """Go on from a trained machine, whose rows are scaled to [-1, 1]."""
    descent = _RoundedDescent(start, examples, recipe, widths)
    descent.run()
    return descent.rounded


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
