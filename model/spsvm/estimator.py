"""SP-SVM as a scikit-learn classifier."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from svmgen.spec import InputError

from .arguments import checked_number, weighted_labels
from .backend import DEFAULT_BYTES
from .kernels import KERNELS, Kernel
from .machine import pairs
from .options import DEFAULT_STEPS, MEGABYTE, Options
from .rows import Floats, Matrix
from .training import train

_INPUT: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
_FEW_ROWS = 64


class SPSVC(ClassifierMixin, BaseEstimator):
    """The Sparse Primal SVM: a kernel classifier with the squared hinge loss, over a basis that grows greedily.

    Args:
        C, kernel, degree, gamma, coef0, probability, class_weight, decision_function_shape, break_ties: As for `SVC`.
            The kernel is "linear", "poly", "rbf" or "sigmoid". The loss is C/2 times the squared hinge.
        n_basis: The most vectors for each pair of classes. None grows the basis until more would not predict better,
            or takes every row inside the margin where that is quicker.
        tol: How near the objective must come to its minimum over the basis, as a share. The solver for the dual
            stops when no two rows disagree about the bias by more than 0.3 to 6 times the square root of this.
        max_iter: The most Newton steps, or sweeps in the dual, for each pair of classes. -1 allows 1,000.
        max_memory: The MB that fitting or predicting may take, beside the data passed in and the result. None allows
            2,048 on top of what grows with the number of rows, and on a GPU up to 16,384 if twice that is free.
        cache_size: The most MB of that for kernel values. Those that do not fit are computed again.
        device: Where to train: "cpu", or through PyTorch "cuda", "cuda:N" or "torch:cpu". Classes that are too small
            to keep a GPU busy train on the CPU all the same, and prediction is always there.
        random_state: The seed for drawing vectors. None is the same as 0, so that a fit repeats.
        shrinking, verbose: Accepted so that calls written for `SVC` work. They change nothing.

    Attributes:
        classes_: (classes,). A class whose rows all have a sample weight of zero is left out.
        support_, support_vectors_, n_support_: The basis, class by class.
        dual_coef_, intercept_: (classes - 1, vectors) and (pairs,), laid out and signed as `SVC`'s.
        class_weight_: (classes,).
        n_iter_: The Newton steps and sweeps of each pair.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        n_basis: int | None = None,
        probability: bool = False,
        tol: float = 1e-3,
        max_iter: int = -1,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        max_memory: float | None = None,
        cache_size: float | None = None,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        shrinking: bool = True,
        verbose: bool | int = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.n_basis = n_basis
        self.probability = probability
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.max_memory = max_memory
        self.cache_size = cache_size
        self.device = device
        self.random_state = random_state
        self.shrinking = shrinking
        self.verbose = verbose

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on dense or sparse rows. A weight of 2 is the same as giving the row twice."""
        options = self._options()
        X, y = validate_data(self, X, y, **_INPUT)
        classes, labels, weights, class_weights = weighted_labels(y, sample_weight, self.class_weight)
        self._machine, self.support_, self.n_iter_ = train(X, labels, weights, class_weights, options)
        self.classes_, self.class_weight_ = classes, class_weights
        sign = -1 if len(classes) == 2 else 1  # scikit-learn's score of two classes is positive for the second
        self.support_vectors_, self.n_support_ = self._machine.vectors, self._machine.counts
        self.dual_coef_, self.intercept_ = sign * self._machine.coefficients, sign * self._machine.biases
        return self

    def decision_function(self, X: Matrix) -> Floats:
        """(rows,) for two classes. For more, (rows, pairs) with "ovo", and with "ovr" each class's votes."""
        X = self._checked(X)
        if len(self.classes_) == 2:
            return self._machine.apply(lambda scores: -scores[:, 0], X, self._memory)
        if self.decision_function_shape == "ovo":
            return self._machine.scores(X, self._memory)
        return self._machine.apply(self._votes, X, self._memory)

    def predict(self, X: Matrix) -> NDArray[Any]:
        """The class with the most votes. A tie goes to the first, or with `break_ties` to the most confident."""
        X = self._checked(X)
        if self.break_ties:
            found = self._machine.apply(lambda scores: self._votes(scores).argmax(axis=1), X, self._memory)
        else:
            found = self._machine.predict(X, self._memory)
        return np.asarray(self.classes_[found])

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: Matrix) -> Floats:
        """(rows, classes), from Platt's sigmoids on five folds."""
        X = self._checked(X)
        return self._machine.probabilities(X, self._memory)

    @available_if(lambda self: self.probability)
    def predict_log_proba(self, X: Matrix) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    @property
    def coef_(self) -> Matrix:
        """(pairs, features), for the linear kernel only."""
        if self._machine.kernel.name != "linear":
            raise AttributeError("coef_ exists only for the linear kernel.")
        owner = np.repeat(np.arange(len(self.classes_)), self.n_support_)
        by_pair = [
            self.dual_coef_[second - 1] * (owner == first) + self.dual_coef_[first] * (owner == second)
            for first, second in pairs(len(self.classes_))
        ]
        return np.array(by_pair) @ self.support_vectors_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _memory(self) -> float:
        return DEFAULT_BYTES if self.max_memory is None else self.max_memory * MEGABYTE

    def _checked(self, X: Matrix) -> Matrix:
        if hasattr(self, "classes_") and (rows := self._few_plain_rows(X)) is not None:
            return rows
        check_is_fitted(self, "classes_")
        return validate_data(self, X, reset=False, **_INPUT)

    def _few_plain_rows(self, X: Matrix) -> Matrix | None:
        """scikit-learn's checks take longer than predicting a few rows, so those that would surely pass skip them."""
        if type(X) in (sparse.csr_array, sparse.csr_matrix):
            rows, values = X, X.data
        elif type(X) is np.ndarray or ((type(X) is list or hasattr(X, "iloc")) and len(X) <= _FEW_ROWS):
            rows = values = np.asarray(X)
        else:
            return None
        is_named_alike = list(getattr(X, "columns", ())) == list(getattr(self, "feature_names_in_", ()))
        fits = rows.shape[1:] == (self.n_features_in_,) and 0 < rows.shape[0] <= _FEW_ROWS and is_named_alike
        if fits and np.can_cast(values.dtype, float) and np.isfinite(values).all():
            return rows.astype(float, copy=False)
        return None

    def _votes(self, scores: Floats) -> Floats:
        """Each class's votes, plus its summed scores squeezed into ±1/3, where they can only break a tie."""
        confidence = self._machine.tally(scores, -scores)
        return np.asarray(self._machine.tally(scores > 0, scores <= 0) + confidence / (3 * (np.abs(confidence) + 1)))

    def _options(self) -> Options:
        def number(name: str, above: float = 0, kind: Any = Real) -> Any:
            return checked_number(name, getattr(self, name), above, kind)

        def among(name: str, *values: str) -> Any:
            if not isinstance(value := getattr(self, name), str) or value not in values:
                raise InputError(f"{name} must be {' or '.join(map(repr, values))}, not {value!r}.")
            return value

        among("decision_function_shape", "ovr", "ovo")
        rule = among("gamma", "scale", "auto") if isinstance(self.gamma, str) else None
        gamma = 1.0 if rule else 0.0 if self.gamma == 0 else number("gamma")
        return Options(
            kernel=Kernel(among("kernel", *KERNELS), gamma, number("degree", -1, Integral), number("coef0", -math.inf)),
            gamma_rule=rule,
            c=number("C"),
            tolerance=number("tol"),
            most_steps=DEFAULT_STEPS if self.max_iter == -1 else number("max_iter", 0, Integral),
            budget=None if self.n_basis is None else number("n_basis", 0, Integral),
            memory=None if self.max_memory is None else number("max_memory") * MEGABYTE,
            cache=math.inf if self.cache_size is None else number("cache_size") * MEGABYTE,
            probability=bool(self.probability),
            device=str(self.device),
            seed=int(check_random_state(self.random_state or 0).randint(2**31)),
        )
