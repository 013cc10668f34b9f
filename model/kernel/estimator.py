"""The floating-point machine as a scikit-learn classifier."""

import math
import os
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from svmgen.model.data.libsvm import LARGEST_LABEL
from svmgen.model.golden.arrays import Floats
from svmgen.model.spsvm.arguments import checked_number, weighted_labels
from svmgen.model.spsvm.kernels import Kernel
from svmgen.model.spsvm.libsvm_files import LabelledMachine, model_text
from svmgen.model.spsvm.machine import KernelMachine
from svmgen.model.spsvm.rows import distinct_rows, moments
from svmgen.spec import InputError
from svmgen.util.files import write_output

from .descent import Recipe, trained
from .machine import Examples, RbfMachine, first_machine

_BATCH = 256


class CompactSVC(ClassifierMixin, BaseEstimator):
    """An RBF classifier with a few vectors, which all classes share. Training moves them, and learns γ too.

    Distances weigh all features alike, so scale them first. Rows must be dense.

    Args:
        n_basis: The number of vectors. There are never more than distinct rows.
        C: The loss is ½‖w‖² plus C/2 times the squared hinges of each class against the rest.
        jitter: Noise on the features in training, as a share of their standard deviations. It curbs overfitting.
        n_steps: The steps of training, each on 256 drawn rows. None is one for each distinct row, from 500 to 10,000.
        class_weight: As for `SVC`.
        random_state: The seed for drawing rows. None is the same as 0, so that a fit repeats.

    Attributes:
        classes_: (classes,). A class whose rows all have a sample weight of zero is left out.
        centres_: (vectors, features).
        gamma_: γ of the kernel exp(-γ‖x - centre‖²).
        weights_, intercept_: (1, vectors) and (1,) for two classes, and else (classes, vectors) and (classes,).
    """

    def __init__(
        self,
        *,
        n_basis: int = 16,
        C: float = 16.0,
        jitter: float = 0.0,
        n_steps: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_basis = n_basis
        self.C = C
        self.jitter = jitter
        self.n_steps = n_steps
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 is the same as giving the row twice."""
        vectors, cost = checked_number("n_basis", self.n_basis, 0, Integral), checked_number("C", self.C)
        jitter = 0.0 if self.jitter == 0 else checked_number("jitter", self.jitter)
        steps = None if self.n_steps is None else checked_number("n_steps", self.n_steps, 0, Integral)
        seed = int(check_random_state(self.random_state or 0).randint(2**31))
        x, y = validate_data(self, X, y, dtype=np.float64)
        classes, labels, sample_weights, class_weights = weighted_labels(y, sample_weight, self.class_weight)
        if not class_weights.any():
            raise InputError("Not all class weights may be zero.")
        rows, weights = distinct_rows(x, labels, sample_weights * class_weights[labels])

        # Training is in single precision, so it gets rows around zero and of about unit size.
        with np.errstate(over="ignore", invalid="ignore"):
            origin, variances = moments(x[rows], weights)
        if not math.isfinite(size := math.sqrt(variances.mean()) or 1.0):
            raise InputError("The features are too large to compute distances with: scale the data.")
        examples = Examples((x[rows] - origin) / size, labels[rows], len(classes), weights, weights.sum())
        recipe = Recipe(steps or min(max(len(rows), 500), 10_000), _BATCH, cost, jitter, seed)
        machine = trained(first_machine(examples, min(vectors, len(rows)), seed), examples, recipe)

        self.classes_, self.centres_, self.gamma_ = classes, origin + size * machine.centres, machine.gamma / size**2
        with_biases = np.atleast_2d(machine.weights)
        self.weights_, self.intercept_ = with_biases[:, :-1], with_biases[:, -1]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """(rows,) for two classes, positive for the second. For more, (rows, classes)."""
        check_is_fitted(self, "classes_")
        weights = np.column_stack([self.weights_, self.intercept_])
        machine = RbfMachine(self.centres_, self.gamma_, weights[0] if len(self.classes_) == 2 else weights)
        return machine.scores(validate_data(self, X, reset=False, dtype=np.float64))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the largest score, and the first of them on a tie."""
        scores = self.decision_function(X)
        return np.asarray(self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)])

    def save_libsvm(self, path: str | os.PathLike[str]) -> None:
        """Write a model of two classes for `svm-predict`. Features count from 1, and labels must be integers."""
        check_is_fitted(self, "classes_")
        labels = self.classes_.tolist()
        if len(labels) > 2:
            raise InputError(
                f"LIBSVM lets pairs of classes vote, so it can hold a model of 2, and not of {len(labels)}."
            )
        if not all(isinstance(each, int | float) and each % 1 == 0 and abs(each) <= LARGEST_LABEL for each in labels):
            raise InputError(f"LIBSVM's labels are whole numbers within ±{LARGEST_LABEL:,}, and these are {labels}.")
        # LIBSVM's score is positive for its first label, whose vectors stand first.
        order = np.argsort(-self.weights_[0], kind="stable")
        counts = np.bincount(self.weights_[0] <= 0, minlength=2)
        vectors = np.column_stack([np.zeros(len(order)), self.centres_[order]])
        machine = KernelMachine(
            Kernel("rbf", self.gamma_), vectors, counts, self.weights_[:, order], self.intercept_, None
        )
        write_output(Path(path), model_text(LabelledMachine(machine, [int(each) for each in labels[::-1]])))
