"""The strategy for a frozen core, which chooses B_F and each feature's bits as docs/methods/widths.md describes."""

import bisect
import itertools
from dataclasses import dataclass, replace

import numpy as np

from svmgen.model.golden import quantise_features, quantise_weights, real_weights
from svmgen.model.golden.arrays import Floats
from svmgen.spec import Design
from svmgen.spec.design import MAX_BF, MAX_BX
from svmgen.spec.digits import digit_count

from .candidate import holding
from .widths import WidthSearch

_AROUND = 3  # widths that are tried on each side of those that suit all features alike
_BOUND_ROWS = 5000
_STEPS = 4  # in the price of a bit, for each factor of two


@dataclass(frozen=True)
class Freezing:
    """The bound and the measured mismatch of a frozen core on the training rows, and the bits that it has to add."""

    bound: float
    measured: float
    terms: int
    uniform_terms: int


class Allocation:
    """Shares bits among the features, for these weights and scaled training rows."""

    def __init__(self, uniform: Design, weights: Floats, x: Floats) -> None:
        self._uniform, self._weights, self._rows = uniform, weights, x[:: len(x) // _BOUND_ROWS + 1]
        self._scores = _scores(self._weights, self._rows)
        widths = range(1, min(uniform.bx + _AROUND, MAX_BX) + 1)
        rounded = (quantise_features(replace(uniform, bx=bx), self._rows) / 2.0 ** (bx - 1) for bx in widths)
        kept = itertools.chain([np.zeros_like(self._rows)], rounded)
        # By bits and feature. Measured, since a feature with few values can be exact in few bits.
        self._squared_errors = np.array([np.mean((each - self._rows) ** 2, axis=0) for each in kept])

    def designs(self, bf: int) -> list[Design]:
        """Frozen cores from few bits to many. At each price of a bit, a feature takes the bits that cost least."""
        core = replace(self._uniform, bf=bf, bw=bf)
        quantised = quantise_weights(core, self._weights)
        whole, real = np.atleast_2d(quantised), np.atleast_2d(real_weights(core, quantised))[:, :-1]
        adders = np.vectorize(lambda weight: digit_count(int(weight)))(whole[:, :-1]).sum(axis=0)
        noise = self._squared_errors * (real**2).sum(axis=0)
        cost = np.arange(len(noise))[:, None] * (adders + 1)  # a register is about as large as an adder
        prices = noise.max() * 2.0 ** -np.arange(0, 2 * len(noise) + 8, 1 / _STEPS)
        choices = dict.fromkeys(tuple((noise + price * cost).argmin(axis=0).tolist()) for price in prices)
        frozen = holding(core, self._weights, frozen=True)
        return [replace(frozen, bx=max(*bits, 1), feature_bits=bits) for bits in choices]

    def bound(self, design: Design) -> float:
        """The capped bound, with the noise of the scores measured in place of that of equation (9)."""
        x = quantise_features(design, self._rows) / 2.0 ** (design.bx - 1)
        errors = _scores(real_weights(design, quantise_weights(design, self._weights)), x) - self._scores
        moments, winners = errors.T @ errors / len(errors), self._scores.argmax(axis=1)
        noise = (np.diag(moments)[:, None] + np.diag(moments) - 2 * moments)[winners]
        leads = self._scores.max(axis=1, keepdims=True) - self._scores
        terms = np.minimum(noise / np.maximum(2 * leads**2, np.finfo(float).eps ** 2), 0.5)
        return float(np.minimum(terms.sum(axis=1), 1.0).mean())

    def fewest_bits(self, bf: int, most_bound: float, search: WidthSearch, target: float) -> Design | None:
        designs = self.designs(bf)
        first = bisect.bisect_left(designs, True, key=lambda design: self.bound(design) <= most_bound)
        within = (each for each in designs[first:] if self.bound(each) <= most_bound)
        close = (each for each in within if search.training_mismatch(each) <= target)
        return next(filter(search.keeps_sensitivity, close), None)


def _scores(weights: Floats, x: Floats) -> Floats:
    """The scores, with a column for each class. Of two classes, the first always scores 0."""
    rows = np.atleast_2d(weights)
    scores = x @ rows[:, :-1].T + rows[:, -1]
    return np.asarray(np.pad(scores, ((0, 0), (1, 0))) if len(rows) == 1 else scores)


def freeze(uniform: Design, search: WidthSearch, target: float) -> tuple[Design, Freezing]:
    """The frozen core with the fewest bits to add and latch. `uniform` meets the target with B_X for all features."""
    uniform = replace(uniform, bw=uniform.bf)
    allocation, plain = Allocation(uniform, search.weights, search.x), holding(uniform, search.weights, frozen=True)
    kept = search.hardware.frozen_scores(plain).kept
    plain = replace(plain, feature_bits=tuple(uniform.bx * (index in kept) for index in range(uniform.dim)))
    # Measured noise includes saturation, which (9) leaves out, so even the uniform core's bound can pass the target.
    most_bound = max(target, allocation.bound(plain))
    widths = range(max(uniform.bf - _AROUND, uniform.int_bits + 1), min(uniform.bf + _AROUND, MAX_BF) + 1)
    found = [plain, *filter(None, (allocation.fewest_bits(bf, most_bound, search, target) for bf in widths))]
    design = min(found, key=search.hardware.frozen_size)
    search.hardware.check_size(design)
    terms = (search.hardware.frozen_scores(each).terms for each in (design, plain))
    return design, Freezing(allocation.bound(design), search.training_mismatch(design), *terms)
