"""What all benches of the activity model do: load weights, feed samples and check results."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.energy.activity.simulation import Bits, Simulation, Toggles, to_bits
from svmgen.model.golden import FixedPointSVM
from svmgen.spec import DesignFolder, TargetError

from .samples import Samples

Integers = NDArray[Any]
Inputs = dict[str, Bits | int]

LEAD = 2  # samples that fill the pipeline before toggles count
CHUNK = 100


class Bench(ABC):
    """The simulation and the golden model, from reset."""

    def __init__(self, folder: DesignFolder, simulation: Simulation) -> None:
        self._folder, self._design, self._simulation = folder, folder.design, simulation
        self._golden = FixedPointSVM(folder.design)
        asynchronous = folder.design.reset == "async"
        self._running: Inputs = {folder.design.reset_port: int(asynchronous)}
        simulation.run(1, {folder.design.reset_port: int(not asynchronous)})

    def load(self, weights: ArrayLike) -> None:
        self._golden.weights = weights
        values = self._golden.weights.ravel()
        for places in np.array_split(np.arange(len(values)), len(values) // CHUNK + 1):
            self._write(*np.divmod(places, self._design.dim + 1), values[places])

    @abstractmethod
    def _write(self, rows: Integers, indices: Integers, values: Integers) -> None: ...

    @abstractmethod
    def run(self, samples: Samples, count: int, train: bool) -> Toggles:
        """The toggles of so many samples in an unbroken stream. The samples repeat if they are fewer."""

    def _chunks(self, samples: Samples, count: int) -> list[tuple[Integers, Integers, Integers]]:
        """Sample numbers, features and labels. The first chunk only fills the pipeline."""
        numbers = np.arange(count + LEAD)
        return [
            (chunk, samples.x.take(chunk, axis=0, mode="wrap"), samples.y.take(chunk, mode="wrap"))
            for chunk in np.split(numbers, numbers[LEAD::CHUNK])
        ]

    def _score(self, x: Integers, y: Integers, train: bool) -> list[int]:
        scores: list[int] = np.ravel(self._golden.step(x, y).score if train else self._golden.score(x)).tolist()
        return scores

    def _predicted(self, scores: Integers) -> Integers:
        return np.asarray(scores[:, 0] >= 0 if self._design.classes == 2 else scores.argmax(axis=1), np.int64)

    def _label_bits(self, y: Integers) -> Bits:
        return to_bits(np.maximum(y, 0), self._design.class_bits)

    def _result_ports(self, scores: Integers) -> dict[str, Bits]:
        design = self._design
        return {
            "score": to_bits(scores, design.score_bits),
            "y_hat": to_bits(self._predicted(scores), design.class_bits),
        }

    def _weight_ports(self, prefix: str, rows: Integers, indices: Integers, values: Integers) -> Inputs:
        design = self._design
        return {
            f"{prefix}_class": to_bits(rows, design.class_bits),
            f"{prefix}_index": to_bits(indices, design.index_bits),
            f"{prefix}_value": to_bits(values, design.bw),
        }

    def _check(self, settled: Mapping[str, Bits], wanted: Mapping[str, Bits | int], first: int, train: bool) -> None:
        for port, bits in wanted.items():
            if (wrong := (settled[port] != bits).any(axis=1)).any():
                where = f"sample {first + wrong.argmax()} of {'training' if train else 'prediction'}"
                raise self._fault(f"{port} differs from the golden model at {where}")

    def _fault(self, what: str) -> TargetError:
        return TargetError(f"In {self._folder.verilog}, {what}, so its activity is not costed: run `svmgen verify`.")
