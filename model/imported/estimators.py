"""A fitted classifier of scikit-learn. The scalers before a linear one are folded into its weights."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from svmgen.model.golden.arrays import Floats
from svmgen.model.kernel import CompactSVC
from svmgen.spec import InputError

from .foreign import ONE_AGAINST_ONE, OTHER_KERNEL, ForeignKernel, ForeignLinear, ForeignModel

_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_DECIDERS = (CalibratedClassifierCV, FixedThresholdClassifier, TunedThresholdClassifierCV)
_FARTHEST, _HALVINGS = 1e9, 70  # in units of the score


def from_estimator(estimator: Any) -> ForeignModel:
    if not isinstance(estimator, BaseEstimator):
        raise InputError(
            f"The model must be a fitted scikit-learn classifier or the path of a model file, not a {_name(estimator)}."
        )
    steps = _steps(estimator)
    if not steps:
        raise InputError("The pipeline has no classifier.")
    *scalers, classifier = [step for step in steps if not isinstance(step, _DECIDERS)]
    decider = next((step for step in steps if isinstance(step, _DECIDERS)), None)
    for scaler in scalers:
        _check_is_scaler(scaler)  # all of them first, since any other step may change the number of features
    linear = None if _has_rbf_kernel(classifier) else _linear_part(classifier)
    dim = classifier.n_features_in_ if linear is None else linear[0].shape[1]

    # All scalers together are gain · clip(x, lowest, highest) + shift, and every gain is positive.
    gain, shift, lowest, highest = np.ones(dim), np.zeros(dim), np.full(dim, -np.inf), np.full(dim, np.inf)
    for scaler in scalers:
        own_gain, own_shift, limits = _affine_part(scaler, dim)
        gain, shift = gain * own_gain, shift * own_gain + own_shift
        low, high = ((limit - shift) / gain for limit in limits)
        lowest, highest = np.clip(lowest, low, high), np.clip(highest, low, high)
    labels, names = np.asarray(classifier.classes_), getattr(steps[0], "feature_names_in_", None)
    common: dict[str, Any] = {
        "source": f"the {_name(classifier)}" + (f" after {' and '.join(map(_name, scalers))}" if scalers else ""),
        "labels": tuple(labels.tolist()),
        "names": None if names is None else tuple(map(str, names)),
        "choose": partial(_choose, estimator, classifier, names),
    }
    if linear is None:
        return ForeignKernel(needs=np.ones(dim, bool), vectors=_vectors(classifier), **common)
    weights, biases = linear
    weights, biases = weights * gain, biases + weights @ shift
    if decider is not None:
        biases = biases - _threshold(decider, weights, biases, lowest, highest, common["choose"])
    return ForeignLinear(weights=weights, biases=biases, lowest=lowest, highest=highest, **common)


def _threshold(
    decider: Any, weights: Floats, biases: Floats, lowest: Floats, highest: Floats, choose: Callable[[Floats], Any]
) -> float:
    """The score at which a wrapper changes its answer. It is found by asking, so that any calibration is followed."""
    if len(weights) > 1:
        raise InputError(
            f"The {_name(decider)} bends each class's score in its own way, which a core cannot: "
            "give the classifier inside it, calibrated_classifiers_[0].estimator."
        )
    direction = weights[0] / (weights[0] @ weights[0] or 1.0)
    origin = np.clip(0.0, lowest, highest)

    def row(step: float) -> Floats:
        return np.asarray([np.clip(origin + step * direction, lowest, highest)])

    low, high = -_FARTHEST, _FARTHEST
    if [choose(row(step))[0] for step in (low, high)] != [0, 1]:
        raise InputError(f"The {_name(decider)} gives all rows one label, or turns its classifier's around.")
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if choose(row(middle))[0] else (middle, high)
    return float(row(high)[0] @ weights[0] + biases[0])


def _choose(estimator: Any, classifier: Any, names: Any, x: Floats) -> NDArray[np.intp]:
    # Steps that were fitted apart may disagree on whether there are names.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        predicted = estimator.predict(x.copy() if names is None else pd.DataFrame(x, columns=names, copy=True))
    if np.ndim(predicted) != 1:
        raise InputError(f"The {_name(classifier)} gives a row several labels, and a core gives it one.")
    return np.asarray(pd.Index(np.asarray(classifier.classes_)).get_indexer(predicted), np.intp)


def _name(estimator: object) -> str:
    return type(estimator).__name__


def _steps(estimator: Any) -> list[Any]:
    """What a row passes through, without the pipelines and searches around it. A wrapper follows what it wraps."""
    if estimator is None or isinstance(estimator, str):  # "passthrough"
        return []
    if isinstance(estimator, FrozenEstimator):
        return _steps(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return [each for _, step in estimator.steps for each in _steps(step)]
    if isinstance(estimator, CalibratedClassifierCV):
        _check_fitted(estimator)
        if (count := len(estimator.calibrated_classifiers_)) > 1:
            raise InputError(
                f"The CalibratedClassifierCV averages {count} models, and a core is one: fit it with ensemble=False."
            )
        return [*_steps(estimator.calibrated_classifiers_[0].estimator), estimator]
    if isinstance(estimator, _DECIDERS):
        _check_fitted(estimator)
        return [*_steps(getattr(estimator, "estimator_", estimator.estimator)), estimator]
    if hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_)
    if hasattr(estimator, "cv_results_") and getattr(estimator, "refit", True) is False:
        raise InputError(f"The {_name(estimator)} kept no model: fit it with refit=True.")
    return [estimator]


def _check_fitted(estimator: Any) -> None:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(f"The {_name(estimator)} is not fitted: call fit first.") from None


def _dense(values: Any) -> Floats:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)


def _has_rbf_kernel(classifier: Any) -> bool:
    """Whether it has that kernel, if it is a fitted classifier at all."""
    if not isinstance(classifier, BaseEstimator) or not is_classifier(classifier):
        raise InputError(f"The {_name(classifier)} is not a classifier, and a core needs one.")
    _check_fitted(classifier)
    if isinstance(classifier, OneVsRestClassifier | OneVsOneClassifier):
        return {_has_rbf_kernel(each) for each in classifier.estimators_} == {True}
    is_svm = hasattr(classifier, "support_")
    return isinstance(classifier, CompactSVC) or (is_svm and getattr(classifier, "kernel", None) == "rbf")


def _vectors(classifier: Any) -> int:
    if isinstance(classifier, OneVsRestClassifier | OneVsOneClassifier):
        return sum(map(_vectors, classifier.estimators_))
    return len(classifier.centres_ if isinstance(classifier, CompactSVC) else classifier.support_)


def _linear_part(classifier: Any) -> tuple[Floats, Floats]:
    name = _name(classifier)
    classes, kernel = len(classifier.classes_), getattr(classifier, "kernel", "linear")
    if kernel != "linear":
        raise InputError(f"The {name} {OTHER_KERNEL.format(repr(kernel))}.")
    if classes > 2 and (isinstance(classifier, OneVsOneClassifier) or hasattr(classifier, "decision_function_shape")):
        raise InputError(f"The {name} {ONE_AGAINST_ONE.format(classes)}: use LinearSVC or OneVsRestClassifier.")
    if isinstance(classifier, OneVsRestClassifier | OneVsOneClassifier):
        all_weights, all_biases = zip(*map(_linear_part, classifier.estimators_), strict=True)
        weights, biases = np.vstack(all_weights), np.concatenate(all_biases)
    elif hasattr(classifier, "coef_") and hasattr(classifier, "intercept_"):
        weights = np.atleast_2d(_dense(classifier.coef_))
        biases = np.zeros(len(weights)) + _dense(classifier.intercept_).ravel()
    else:
        raise InputError(f"The {name} is not a linear classifier: it has no coef_ and intercept_.")
    if classes < 2 or len(weights) != (1 if classes == 2 else classes):
        raise InputError(f"The {name} has {len(weights)} scores for {classes} classes, which is no plain arg-max.")
    return weights, biases


def _check_is_scaler(scaler: Any) -> None:
    # A subclass may do anything.
    if type(scaler) not in _SCALERS:
        allowed = ", ".join(kind.__name__ for kind in _SCALERS)
        raise InputError(
            f"A core cannot do the pipeline's {_name(scaler)}, only {allowed}: "
            "apply it to the data first, and give the steps after it."
        )


def _affine_part(scaler: Any, dim: int) -> tuple[Any, Any, tuple[float, float]]:
    """The scaler as clip(gain · x + shift), with the limits of its clipping."""
    _check_fitted(scaler)
    if scaler.n_features_in_ != dim:
        raise InputError(f"The {_name(scaler)} has {scaler.n_features_in_} features, and the classifier has {dim}.")
    limits = getattr(scaler, "feature_range", (-1.0, 1.0)) if getattr(scaler, "clip", False) else (-np.inf, np.inf)
    if isinstance(scaler, MinMaxScaler):
        return _dense(scaler.scale_), _dense(scaler.min_), limits
    gain = 1.0 if scaler.scale_ is None else 1 / _dense(scaler.scale_)
    # A StandardScaler has a mean_ even when it does not subtract it.
    centre = scaler.mean_ if getattr(scaler, "with_mean", False) else getattr(scaler, "center_", None)
    return gain, 0.0 if centre is None else -_dense(centre) * gain, limits
