"""The scenarios that one simulation runs, and the user's data in them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.schedule import Recording
from svmgen.spec import Design

from .interfaces.base import Host, Transfers
from .transactions import RESET, Sample, Script, write_all

Scenario = tuple[str, str, Transfers]  # its name, what it does, and transfers that are made as the bench takes them
REPLAY_SCENARIO = "replay"


@dataclass(frozen=True)
class RegressionWorkload:
    """Quantised data: rows to train on in a given order, rows to predict, and perhaps weights to load."""

    x_train: NDArray[np.int64]
    labels: NDArray[np.int64]
    order: NDArray[np.intp]
    x_test: NDArray[np.int64]
    weights: NDArray[np.int64] | None
    random_cycles: int

    def scenarios(self, host: Host) -> Iterator[Scenario]:
        design = host.design
        yield "corners", "directed corners", host.corners()
        traffic = "random samples, gaps, loads and resets" if design.learns else "random samples, gaps and resets"
        yield "random", traffic, host.random(self.random_cycles)
        if design.learns:
            start = _start_from(design, np.zeros(design.weight_count, np.int64))
            training = (Sample(self.x_train[row].tolist(), int(self.labels[row])) for row in self.order)
            script = itertools.chain(start, training, _predictions(self.x_test))
            yield "learned", "training on the data, then prediction", host.play(script)
        else:
            script = itertools.chain([RESET], _predictions(self.x_train[np.unique(self.order)]))
            yield "predicted", "prediction of the training rows", host.play(script)
        if self.weights is not None:
            script = itertools.chain(_start_from(design, self.weights), _predictions(self.x_test))
            loading = "loading the saved weights, then prediction" if design.learns else "prediction of the test rows"
            yield "loaded", loading, host.play(script)


@dataclass(frozen=True)
class ReplayWorkload:
    """A recording, and the weights from which each of its parts starts."""

    recording: Recording
    weights: NDArray[np.int64]
    random_cycles = 0

    def scenarios(self, host: Host) -> Iterator[Scenario]:
        transfers = (each for part in self.recording.parts for each in host.play(self._script(host.design, part)))
        yield REPLAY_SCENARIO, "predicting each row, then learning from any label", transfers

    def _script(self, design: Design, part: slice) -> Script:
        yield from _start_from(design, self.weights)
        rows = zip(self.recording.x[part], self.recording.labels[part], self.recording.labelled[part], strict=True)
        yield from (Sample(row.tolist(), int(label) if told else 1, bool(told)) for row, label, told in rows)


Workload = RegressionWorkload | ReplayWorkload


def _start_from(design: Design, weights: NDArray[np.int64]) -> Script:
    """A core that resets to these weights gets no load."""
    values = tuple(weights.ravel().tolist())
    is_there = values == (design.reset_weights or (0,) * design.weight_count)
    return itertools.chain([RESET], write_all(design, () if is_there else values))


def _predictions(rows: NDArray[np.int64]) -> Iterator[Sample]:
    return (Sample(row.tolist(), train=False) for row in rows)
