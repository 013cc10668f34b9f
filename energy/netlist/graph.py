"""Order and paths in a large directed graph."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


class LoopError(Exception):
    """The graph has a cycle."""


def waves(size: int, source: Indices, target: Indices) -> Iterator[tuple[Indices, Indices, Indices]]:
    """The nodes that depend only on earlier waves, with the tails and heads of the edges that leave them."""
    by_source = np.argsort(source, kind="stable")
    source, target = source[by_source], target[by_source]
    first_edge = np.searchsorted(source, np.arange(size + 1))
    waiting = np.bincount(target, minlength=size)
    ready = np.flatnonzero(waiting == 0)
    while ready.size:
        counts = first_edge[ready + 1] - first_edge[ready]
        edges = np.repeat(first_edge[ready] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        heads = target[edges]
        yield ready, source[edges], heads
        np.subtract.at(waiting, heads, 1)
        ready = np.unique(heads[waiting[heads] == 0])
    if waiting.any():
        raise LoopError


def heaviest_path(weight: Indices, source: Indices, target: Indices) -> list[int]:
    """The nodes of a path with the largest total weight, from its start."""
    arrival = weight.copy()
    previous = np.full(len(weight), -1)
    for _, tails, heads in waves(len(weight), source, target):
        offered = arrival[tails] + weight[heads]
        np.maximum.at(arrival, heads, offered)
        best = offered == arrival[heads]
        previous[heads[best]] = tails[best]

    path = [int(arrival.argmax())]
    while previous[path[-1]] >= 0:
        path.append(int(previous[path[-1]]))
    return path[::-1]
