"""Chooses what a window measures, and how long it is, by error against the size of the whole core."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from svmgen.model.data.recordings import Windows
from svmgen.model.data.splitting import PARTS
from svmgen.model.golden import arrays
from svmgen.model.golden.arrays import Floats, Labels
from svmgen.model.golden.window import measured
from svmgen.spec import WindowFeature
from svmgen.spec.window import KINDS, scales_of

from .folds import Folds, thinned
from .metric import Metric, Rows, class_sizes, leads

log = logging.getLogger(__name__)

MOST_FEATURES = 24
DOUBLING = 0.01  # the error that a core of twice the size must save
_MOST_WINDOWS, _MOST_VALUES = 4000, 6_000_000  # that take part
_SPREAD = 3.0  # in standard deviations, past which a feature saturates
_RIDGE = 0.002
_SHARPNESS = 2.0
_RIVALS = 4
_NEWTON_STEPS = 2
_PATIENCE = 6
_FIXED_BITS, _WEIGHT_BITS, _ADDER_BITS = 300, 9, 2.0  # sizes, in flip-flops


class FeatureSet(NamedTuple):
    """Some features, and how a linear SVM does with them on validation windows.

    Attributes:
        risk: The error, if a window that is only just right or wrong counts as half of each. Luck moves it less.
        size: A rough count of the whole core's flip-flops.
    """

    samples: int
    features: tuple[WindowFeature, ...]
    error: float
    risk: float
    size: float

    @property
    def price(self) -> float:
        return (self.error + self.risk) / 2 + DOUBLING * float(np.log2(self.size))


def pool(samples: int, channels: int) -> list[WindowFeature]:
    """All that a window can measure."""
    measures = [(kind, scale) for kind in KINDS for scale in scales_of(kind, samples)]
    return [WindowFeature(kind, channel, scale) for channel in range(channels) for kind, scale in measures]


def rough_size(features: Sequence[WindowFeature], samples: int, bits: int, classifiers: int) -> float:
    """Each channel has its own registers, and channels that measure the same share the adders."""
    count, rings = samples.bit_length() - 1, {}
    for each in features:
        widths = {"crossings": count + 1, "below": count, "haar": 2 * bits + count + each.scale}
        own = widths.get(each.kind, bits + count * (each.kind in ("sum", "deviation", "band")))
        rings[each.kind, each.scale, each.channel] = own
        rings |= {("mean", k, each.channel): bits + k for k in (each.scale + more for more in KINDS[each.kind].leaks)}
    adders = {(kind, scale): width for (kind, scale, _), width in rings.items()}
    held = bits * len({each.channel for each in features}) + _WEIGHT_BITS * (classifiers + 1) * (len(features) + 1)
    return _FIXED_BITS + held + sum(rings.values()) + _ADDER_BITS * sum(adders.values())


def growing_sets(windows: Windows, classes: int, bits: int, metric: Metric, seed: int) -> Iterator[FeatureSet]:
    """Adds one feature at a time, until more no longer pay."""
    (count, samples, channels), y = windows.x.shape, windows.y
    most = min(_MOST_WINDOWS, _MOST_VALUES // (samples * channels))
    rows = thinned(np.arange(count), y, most, least=most // (2 * classes))
    offered = pool(samples, channels)
    values = measured(windows.x[rows], offered).astype(np.float64)
    varies = np.flatnonzero(np.ptp(values, axis=0))
    offered, values = [offered[each] for each in varies], values[:, varies]
    x = np.clip((values - values.mean(axis=0)) / values.std(axis=0), -_SPREAD, _SPREAD)
    weights = metric.row_weights(y, classes)[rows] * (class_sizes(y, classes) / class_sizes(y[rows], classes))[y[rows]]
    parts = _parts(y[rows], None if windows.groups is None else windows.groups[rows], seed)
    machine, chosen, best = _Machine.empty(y[rows], classes, weights / weights.sum(), parts), list[int](), (np.inf, 0)

    def size(numbers: Sequence[int]) -> float:
        return rough_size([offered[each] for each in numbers], samples, bits, machine.signs.shape[1])

    while len(chosen) < min(MOST_FEATURES, len(offered), max(best[1], _PATIENCE) + _PATIENCE):
        effort = np.sqrt([size([*chosen, each]) - size(chosen) for each in range(len(offered))])
        merit = machine.promise(x) / effort
        merit[chosen] = -1
        rivals = {each: machine.with_feature(x[:, each]) for each in np.argsort(-merit)[:_RIVALS] if merit[each] >= 0}
        gains = {each: machine.loss - rival.loss for each, rival in rivals.items()}
        chosen.append(max(gains, key=lambda each: gains[each] / effort[each] ** np.sign(gains[each])))
        machine = rivals[chosen[-1]]
        features = tuple(offered[each] for each in sorted(chosen))
        yield (found := FeatureSet(samples, features, *machine.errors, size(chosen)))
        best = min(best, (found.price, len(chosen)))


def _parts(y: Labels, groups: Labels | None, seed: int) -> list[Rows]:
    """Whole groups, or else long blocks of each class."""
    if groups is not None:
        return Folds(y, 1, seed, groups, all_parts=True).validation
    blocks = [np.array_split(np.flatnonzero(y == label), PARTS) for label in np.unique(y)]
    return [np.concatenate(part) for part in zip(*blocks, strict=True)]


class _Machine(NamedTuple):
    """Linear SVMs with the squared hinge, one for each fold and classifier. The first column of `x` is the bias."""

    x: Floats
    signs: Floats  # (rows, classifiers)
    shares: Floats
    parts: list[Rows]
    weights: Floats  # (folds, classifiers, columns)
    held_out: Floats  # each row's scores, from the fold that did not train on it

    @classmethod
    def empty(cls, y: Labels, classes: int, shares: Floats, parts: list[Rows]) -> "_Machine":
        signs = arrays.signs(y, classes).reshape(len(y), -1).astype(float)
        bare = cls(np.zeros((len(y), 0)), signs, shares, parts, np.zeros((len(parts), signs.shape[1], 0)), 0 * signs)
        return bare.with_feature(np.ones(len(y)))

    @property
    def loss(self) -> float:
        """The plain hinge loss on rows that were held out, capped so that a few wild rows do not decide."""
        return float(self.shares @ np.clip(1 - self.signs * self.held_out, 0, 3).sum(axis=1))

    @property
    def errors(self) -> tuple[float, float]:
        """The error and the risk on rows that were held out."""
        scores, own = self.held_out, self.signs > 0
        if scores.shape[1] == 1:
            scores, own = np.hstack([scores, -scores]), np.hstack([own, ~own])
        ahead = leads(scores, own)
        return float(self.shares @ (ahead <= 0)), float(self.shares @ (1 - np.tanh(_SHARPNESS * ahead)) / 2)

    def with_feature(self, column: Floats) -> "_Machine":
        x, held_out = np.column_stack([self.x, column]), np.zeros_like(self.held_out)
        weights = np.pad(self.weights, [(0, 0), (0, 0), (0, 1)])
        for part, own in zip(self.parts, weights, strict=True):
            shares = self.shares.copy()
            shares[part] = 0
            for signs, row in zip(self.signs.T, own, strict=True):
                for _ in range(_NEWTON_STEPS):
                    inside = np.flatnonzero((signs * (x @ row) < 1) & (shares > 0))
                    weighted = (seen := x[inside]).T * shares[inside]
                    row[:] = np.linalg.solve(weighted @ seen + _RIDGE * np.eye(len(row)), weighted @ signs[inside])
            held_out[part] = x[part] @ own.T
        return self._replace(x=x, weights=weights, held_out=held_out)

    def promise(self, offered: Floats) -> Floats:
        """By how much one Newton step with each feature would lower the training loss."""
        gains = np.zeros(offered.shape[1])
        for signs, row in zip(self.signs.T, self.weights.mean(axis=0), strict=True):
            inside = np.flatnonzero(signs * (scores := self.x @ row) < 1)
            seen, new, shares = self.x[inside], offered[inside], self.shares[inside]
            weighted = seen.T * shares
            explained = np.linalg.solve(weighted @ seen + _RIDGE * np.eye(len(row)), weighted @ new)
            new = new - seen @ explained
            gains += ((shares * (signs - scores)[inside]) @ new) ** 2 / (shares @ new**2 + _RIDGE)
        return gains
