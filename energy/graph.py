"""The heaviest path through a large directed graph."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


class LoopError(Exception):
    """The graph has a cycle."""


def heaviest_path(weight: Indices, source: Indices, target: Indices) -> list[int]:
    """The nodes of a path with the largest total weight, from its start. Each wave of ready nodes is one array step."""
    by_source = np.argsort(source, kind="stable")
    source, target = source[by_source], target[by_source]
    first_edge = np.searchsorted(source, np.arange(len(weight) + 1))
    waiting = np.bincount(target, minlength=len(weight))
    arrival = weight.copy()
    previous = np.full(len(weight), -1)

    ready = np.flatnonzero(waiting == 0)
    while ready.size:
        counts = first_edge[ready + 1] - first_edge[ready]
        edges = np.repeat(first_edge[ready] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        tails, heads = source[edges], target[edges]
        offered = arrival[tails] + weight[heads]
        np.maximum.at(arrival, heads, offered)
        best = offered == arrival[heads]
        previous[heads[best]] = tails[best]
        np.subtract.at(waiting, heads, 1)
        ready = np.unique(heads[waiting[heads] == 0])
    if waiting.any():
        raise LoopError

    path = [int(arrival.argmax())]
    while previous[path[-1]] >= 0:
        path.append(int(previous[path[-1]]))
    return path[::-1]
