"""Moving the centres, the kernel's width and the weights together, by Adam on the squared hinge loss."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import signs

from .machine import Examples, RbfMachine

Singles = NDArray[np.float32]

_BATCHES_AT_ONCE = 16
_LEAST_EXPONENT = np.float32(-20)  # below it, products would turn subnormal and slow
_CENTRE_RATE = 0.08  # of a feature's spread
_WIDTH_RATE = 0.02
_WEIGHT_RATE = 0.15
_GAMMA_RANGE = (0.01, 1e5)  # times the inverse of the rows' squared spread
_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99
_WARM_UP = 0.05  # of the steps


class Recipe(NamedTuple):
    """How to train.

    Attributes:
        steps, batch: How many steps to take, and how many rows each looks at.
        cost: C. The loss is ½‖w‖² plus C/2 times the sum of the squared hinges.
        jitter: The noise that is added to each feature of a drawn row, as a share of its standard deviation.
        pace: A factor for the size of the steps.
        reach: How far from zero a centre's coordinates may go.
    """

    steps: int
    batch: int
    cost: float
    jitter: float = 0.0
    seed: int = 0
    pace: float = 1.0
    reach: float = math.inf


class Descent:
    """One run of training. Its time does not depend on the number of rows.

    The weights multiply (φ - offset) · gain. An offset near the mean of the kernel values φ keeps the bias apart from
    the other weights, which speeds up learning.
    """

    def __init__(self, start: RbfMachine, examples: Examples, recipe: Recipe, offset: float, gain: float = 1.0) -> None:
        self._examples, self._recipe, self._shape = examples, recipe, start.weights.shape
        self._offset, self._gain = offset, gain
        self._log_gamma_range = [math.log(each / examples.spread**2) for each in _GAMMA_RANGE]
        weights = np.atleast_2d(start.weights)
        parts = (
            start.centres,
            np.log([start.gamma]),
            weights[:, :-1] / gain,
            weights[:, -1] + offset * weights[:, :-1].sum(axis=1),
        )
        # All parameters lie in one array, so that a step is a few calls whatever their number.
        self._shapes = [part.shape for part in parts]
        self._all = np.concatenate([part.ravel() for part in parts], dtype=np.float32)
        self._centres, self._log_gamma, self._weights, self._biases = self._parts(self._all)
        self._rates, self._slopes = np.zeros_like(self._all), np.zeros_like(self._all)
        self._slope_parts = self._parts(self._slopes)
        feature_spread = examples.spread / math.sqrt(start.centres.shape[1])
        rates = (_CENTRE_RATE * feature_spread, _WIDTH_RATE, _WEIGHT_RATE / gain, _WEIGHT_RATE)
        for part, rate in zip(self._parts(self._rates), rates, strict=True):
            part[...] = recipe.pace * rate

    def run(self) -> None:
        steps = self._recipe.steps
        mean, mean_square = np.zeros_like(self._all), np.zeros_like(self._all)
        for step, (rows, sides) in enumerate(self._batches(), 1):
            self._find_slopes(rows, sides)
            self._slopes += 1e-12  # so that the means never turn subnormal
            mean += (1 - _MOMENTUM) * (self._slopes - mean)
            mean_square += (1 - _SQUARE_MOMENTUM) * (np.square(self._slopes) - mean_square)
            size = min(1.0, step / (_WARM_UP * steps)) * (1 - (step - 1) / steps)
            size *= math.sqrt(1 - _SQUARE_MOMENTUM**step) / (1 - _MOMENTUM**step)
            self._all -= size * self._rates * mean / (np.sqrt(mean_square) + 1e-8)
            self._constrain(step / steps)

    @property
    def machine(self) -> RbfMachine:
        weights = self._gain * self._weights.astype(float)
        weights = np.column_stack([weights, self._biases - self._offset * weights.sum(axis=1)])
        return RbfMachine(self._centres.astype(float), self._gamma, weights.reshape(self._shape))

    @property
    def _gamma(self) -> float:
        return math.exp(self._log_gamma[0])

    def _parts(self, whole: Singles) -> list[Singles]:
        """Views of what belongs to the centres, the logarithm of γ, the weights and the biases."""
        ends = np.cumsum([math.prod(shape) for shape in self._shapes])
        return [part.reshape(shape) for part, shape in zip(np.split(whole, ends[:-1]), self._shapes, strict=True)]

    def _batches(self) -> Iterator[tuple[Singles, Singles]]:
        """Rows as [x, ‖x‖², 1], and the side ±1 that each classifier should put them on."""
        examples, recipe, rng = self._examples, self._recipe, np.random.default_rng(self._recipe.seed)
        noise = (math.sqrt(12) * recipe.jitter * examples.summary.std(axis=0)).astype(np.float32)
        for done in range(0, recipe.steps, _BATCHES_AT_ONCE):
            count = min(_BATCHES_AT_ONCE, recipe.steps - done)
            drawn = examples.draw(count * recipe.batch, rng)
            x = examples.x[drawn].astype(np.float32)
            if recipe.jitter:
                x += noise * (rng.random(x.shape, np.float32) - 0.5)
            x = self._features(x)
            rows = np.column_stack([x, np.vecdot(x, x), np.ones(len(x), np.float32)])
            sides = signs(examples.y[drawn], examples.classes).astype(np.float32)
            yield from zip(rows.reshape(count, recipe.batch, -1), sides.reshape(count, recipe.batch, -1), strict=True)

    def _find_slopes(self, rows: Singles, sides: Singles) -> None:
        """The gradient of the mean loss. The slope of any rounding is taken for 1."""
        gamma, centres, recipe = self._gamma, self._centres, self._recipe
        columns = np.empty((len(centres), rows.shape[1]), np.float32)  # a row times one of these is -γ‖x - centre‖²
        columns[:, :-2], columns[:, -2] = 2 * gamma * centres, -gamma
        columns[:, -1] = -gamma * np.vecdot(centres, centres)
        values = self._values(rows @ columns.T)
        hinges = np.maximum(1 - sides * (values @ self._weights.T + self._biases), 0)
        inside = np.flatnonzero(hinges.any(axis=1))
        by_score, values = (hinges * sides)[inside] * (-1 / len(rows)), values[inside]

        of_centres, of_log_gamma, of_weights, of_biases = self._slope_parts
        decay = self._gain**2 / (recipe.cost * self._examples.count)
        of_weights[...], of_biases[...] = by_score.T @ values + decay * self._weights, by_score.sum(axis=0)
        values += self._offset * self._gain
        values *= np.dot(by_score, self._weights)
        by_column = values.T @ rows[inside]
        of_centres[...] = 2 * gamma * (by_column[:, :-2] - by_column[:, -1:] * centres)
        of_log_gamma[0] = np.vdot(by_column, columns)

    def _features(self, x: Singles) -> Singles:
        return x

    def _values(self, exponents: Singles) -> Singles:
        """What the weights multiply. The offset follows the mean as the kernel's width changes."""
        values = np.exp(np.maximum(exponents, _LEAST_EXPONENT, out=exponents), out=exponents)
        self._offset += 0.05 * (float(values[:32].sum()) / values[:32].size - self._offset)
        values -= self._offset
        return values

    def _constrain(self, progress: float) -> None:
        self._centres.clip(-self._recipe.reach, self._recipe.reach, out=self._centres)
        lowest, highest = self._log_gamma_range
        self._log_gamma[0] = min(max(self._log_gamma[0], lowest), highest)


def mean_value(machine: RbfMachine, examples: Examples) -> float:
    """The mean of the kernel values."""
    return float(machine.kernel_values(examples.summary[:500]).mean())


def trained(start: RbfMachine, examples: Examples, recipe: Recipe) -> RbfMachine:
    descent = Descent(start, examples, recipe, mean_value(start, examples))
    descent.run()
    return descent.machine
