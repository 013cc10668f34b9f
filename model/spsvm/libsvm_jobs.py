"""What svm-train does with a file's rows, around the solver."""

import logging
from collections.abc import Sequence

import numpy as np

from svmgen.model.data.libsvm import LARGEST_LABEL, SparseRows
from svmgen.spec import InputError

from .backend import DEFAULT_BYTES
from .libsvm_files import LabelledMachine
from .machine import KernelMachine
from .options import Options
from .rows import Indices, Matrix
from .training import train

log = logging.getLogger(__name__)


class LabelledRows:
    """Rows with their classes in LIBSVM's order: as they first appear, except that +1 goes before -1."""

    def __init__(self, source: str, rows: SparseRows, weights: Sequence[tuple[int, float]]) -> None:
        if len(odd := np.flatnonzero((rows.labels % 1 != 0) | (np.abs(rows.labels) > LARGEST_LABEL))):
            raise InputError(
                f"{source}, line {rows.lines[odd[0]]}: a label must be a whole number within ±{LARGEST_LABEL:,}, "
                f"not {rows.labels[odd[0]]:.12g}."
            )
        values, first_rows, found = np.unique(rows.labels.astype(np.int64), return_index=True, return_inverse=True)
        order = np.array([1, 0]) if values.tolist() == [-1, 1] else np.argsort(first_rows)
        self._x, self._classes = rows.x, np.argsort(order)[found]
        self._labels: list[int] = values[order].tolist()
        if len(values) == 1:
            log.warning("%s has only the label %d, so the model will always give that.", source, values[0])
        self._weights = np.ones(len(values))
        for label, weight in weights:
            if label in self._labels:
                self._weights[self._labels.index(label)] *= weight
            else:
                log.warning("No row has the label %d of -w%d.", label, label)

    def train(self, options: Options) -> LabelledMachine:
        return LabelledMachine(self._train(slice(None), options), self._labels)

    def cross_validate(self, folds: int, options: Options) -> float:
        """The share of rows that a model without their stratified fold gets right."""
        count = len(self._classes)
        if count < 2:
            raise InputError("Cross-validation needs two rows or more.")
        if folds > count:
            log.warning("There are more folds than rows, so each row is left out once.")
        shuffled = np.random.default_rng(options.seed).permutation(count)
        by_class, right = shuffled[np.argsort(self._classes[shuffled], kind="stable")], 0
        for fold in range(min(folds, count)):
            held_out = by_class[fold::folds]
            machine = self._train(np.setdiff1d(by_class, held_out), options)
            found = likeliest(machine, self._x[held_out], options.probability, options.memory or DEFAULT_BYTES)
            right += int(np.sum(found == self._classes[held_out]))
        return right / count

    def _train(self, which: Indices | slice, options: Options) -> KernelMachine:
        classes = self._classes[which]
        x = self._x if isinstance(which, slice) else self._x[which]
        return train(x, classes, np.ones(len(classes)), self._weights, options).machine


def likeliest(machine: KernelMachine, x: Matrix, by_probability: bool, memory: float) -> Indices:
    return machine.probabilities(x, memory).argmax(axis=1) if by_probability else machine.predict(x, memory)
