"""Drives the parallel core, and the frozen one, which has its timing."""

from collections import deque

import numpy as np

from svmgen.energy.activity.simulation import Toggles, to_bits

from .bench import LEAD, Bench, Inputs, Integers
from .samples import Samples


class ParallelBench(Bench):
    def _write(self, rows: Integers, indices: Integers, values: Integers) -> None:
        self._simulation.run(
            len(values), {**self._running, "load": 1, **self._weight_ports("load", rows, indices, values)}
        )

    def run(self, samples: Samples, count: int, train: bool) -> Toggles:
        expected: deque[tuple[list[int], Integers]] = deque()
        for chunk, x, y in self._chunks(samples, count):
            inputs: Inputs = {
                "in_valid": 1,
                "train": int(train),
                "x": to_bits(x, self._design.bx),
                "y": self._label_bits(y),
            }
            if not self._design.learns:
                del inputs["train"], inputs["y"]
            settled = self._simulation.run(len(chunk), self._running | inputs)
            expected += [
                (self._score(row, label, train), self._golden.weights) for row, label in zip(x, y, strict=True)
            ]
            if chunk[0] == 0:
                self._simulation.take_toggles()
                continue
            scores, weights = zip(*(expected.popleft() for _ in chunk), strict=True)
            results = self._result_ports(np.array(scores, object))
            wanted: Inputs = {"out_valid": 1, **results}
            if self._design.learns:
                wanted["weights"] = to_bits(weights, self._design.bw)
            self._check(settled, wanted, chunk[0] - LEAD, train)
        return self._simulation.take_toggles()
