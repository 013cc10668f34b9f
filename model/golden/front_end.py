"""The golden model of the front ends: their chain, their registry, and the kernel of docs/core/kernel.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from svmgen.spec import Design
from svmgen.spec.front_end import FrontEnd, SampleShape
from svmgen.spec.kernel import KernelFrontEnd
from svmgen.spec.tables import Node, TableComparison, TableFrontEnd
from svmgen.spec.window import WindowFrontEnd

from .arrays import Floats, Integers, pairwise_distances, row_slices, signed_integers, sized
from .quantise import quantise_features


class FeatureMap(Protocol):
    """The arithmetic of one front end."""

    def transform(self, x: Integers) -> Integers:
        """What it gives for one checked sample (D,), or for rows (n, D): one for each whole `inputs_per_output`."""


@dataclass(frozen=True, eq=False)
class KernelMap:
    """Looks up each centre's squared distance in a table. `written` are centres that a host put in their place."""

    kernel: KernelFrontEnd
    takes: SampleShape
    written: ArrayLike | None = None

    @cached_property
    def centres(self) -> Integers:
        """As (J, D)."""
        given = self.kernel.centres if self.written is None else self.written
        return np.asarray(given, np.int64).reshape(-1, self.takes.dim)

    def distances(self, x: Integers) -> Integers:
        """d, with the centres on the last axis."""
        placed = self.centres << (self.takes.bits - self.kernel.centre_bits)
        # Doubles hold these sums exactly, and are multiplied far faster than integers.
        return pairwise_distances(x.astype(np.float64), placed.astype(np.float64)).astype(np.int64)

    def transform(self, x: Integers) -> Integers:
        if x.ndim > 1 and len(parts := row_slices(len(x), self.kernel.vectors + self.takes.dim)) > 1:
            return np.concatenate([self.transform(x[part]) for part in parts])
        return np.array(self.kernel.table, np.int64).take(self.distances(x) >> self.kernel.shift, mode="clip")


@dataclass(frozen=True, eq=False)
class WindowMap:
    """Measures each whole window of raw samples, and scales what it finds."""

    window: WindowFrontEnd
    takes: SampleShape

    def transform(self, x: Integers) -> Integers:
        from .window import measured, scaled  # which loads Numba

        samples, rows = self.window.samples, np.atleast_2d(x)
        windows = rows[: len(rows) - len(rows) % samples].reshape(-1, samples, self.takes.dim)
        return scaled(self.window, measured(windows, self.window.features))


@dataclass(frozen=True, eq=False)
class TableMap:
    """Gives each classifier in turn its own features: 1 for each counter that the sample addresses, and else 0."""

    tables: TableFrontEnd
    takes: SampleShape

    def transform(self, x: Integers) -> Integers:
        part, rows = self.tables, np.asfortranarray(x.reshape(-1, self.takes.dim))
        passed = [compared(each, rows) >= each.threshold for each in part.comparisons]
        addressed = np.zeros((len(part.trees), part.counters, len(rows)), bool)

        def follow(node: Node, reaching: Any, counters: Any) -> None:
            if isinstance(node, int):
                counters[node] |= reaching
            else:
                follow(node[1], reaching & ~passed[node[0]], counters)
                follow(node[2], reaching & passed[node[0]], counters)

        for trees, counters in zip(part.trees, addressed, strict=True):
            for tree in trees:
                follow(tree, True, counters)
        return addressed.reshape(part.counters * len(part.trees), *x.shape[:-1]).T.astype(np.int8)


def compared(comparison: TableComparison, x: Integers) -> Integers:
    """What a comparison holds against its threshold, for one sample or for rows."""
    first, other = (x[..., each] >> comparison.shift for each in (comparison.feature, comparison.other))
    return np.asarray(first + comparison.sign * other)


# The registry: what makes each front end's map, from its parameters and the samples that it takes.
FEATURE_MAPS: dict[type[FrontEnd], Callable[[Any, SampleShape], FeatureMap]] = {
    KernelFrontEnd: KernelMap,
    TableFrontEnd: TableMap,
    WindowFrontEnd: WindowMap,
}


def feature_maps(design: Design, centres: ArrayLike | None = None) -> list[FeatureMap]:
    """The design's chain, from its ports to its learner, with any centres that a host has written."""
    maps = [
        FEATURE_MAPS[type(part)](part, takes) for part, takes in zip(design.front_ends, design.shapes, strict=False)
    ]
    return [replace(each, written=centres) if isinstance(each, KernelMap) else each for each in maps]


def mapped(design: Design, maps: Sequence[FeatureMap], x: ArrayLike) -> Integers:
    """Check the samples at the design's ports, and pass them through these maps."""
    features = sized(signed_integers("Features", x, design.bx), design.dim)
    for each in maps:
        features = each.transform(features)
    return features


def learner_features(design: Design, x: ArrayLike, centres: ArrayLike | None = None) -> Integers:
    """The integers that the weights multiply. Without a front end, they are the features themselves."""
    return mapped(design, feature_maps(design, centres), x)


def real_learner_features(design: Design, scaled: Floats) -> Floats:
    """The same as real numbers in [-1, 1], from scaled features. Without a front end, they are not rounded."""
    if not design.front_ends:
        return scaled
    return np.asarray(learner_features(design, quantise_features(design, scaled)) / 2 ** (design.learner_bx - 1))


def squared_distances(design: Design, x: ArrayLike, centres: ArrayLike | None = None) -> Integers:
    """A kernel core's d for the samples at its ports."""
    maps = feature_maps(design, centres)
    [(place, kernel)] = [(place, each) for place, each in enumerate(maps) if isinstance(each, KernelMap)]
    return kernel.distances(mapped(design, maps[:place], x))
