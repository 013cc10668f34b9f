"""Which of a data set's features and labels are which of an imported model's."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data import Dataset
from svmgen.model.data.layout import trained_indices
from svmgen.model.data.libsvm import warn_of_shifted_indices
from svmgen.model.data.spelling import closest_spellings, find_class
from svmgen.model.data.table import listed, shown
from svmgen.model.golden.arrays import Floats, Labels, class_rows, row_slices
from svmgen.spec import InputError
from svmgen.util.errors import warn

from .foreign import ForeignKernel, ForeignLinear, ForeignModel

Places = NDArray[np.intp]
_ROUNDING = 1e-4  # of a score's terms, wide enough for a model in single precision


@dataclass(frozen=True, eq=False)
class MatchedModel:
    """An imported model in the terms of a data set.

    Attributes:
        places: For each feature of the data, the model's feature, or -1. Those that the data lacks are zero.
        classes: For each label of the model, the data's class.
    """

    foreign: ForeignModel
    places: Places
    classes: Labels

    def classify(self, x: Floats) -> Labels:
        """The class numbers that the model itself gives rows that are not scaled."""
        return np.concatenate([self.classes[self._choice(x[part])] for part in row_slices(len(x), self.foreign.dim)])

    @property
    def limits(self) -> tuple[Floats, Floats]:
        """Where the model clips each feature of the data."""
        return self._by_feature(self._linear.lowest, -np.inf), self._by_feature(self._linear.highest, np.inf)

    def weights_around(self, centre: Floats, reach: Floats) -> Floats:
        """The weights, bias last and in the core's shape, for features that stand for centre + reach · feature."""
        slopes = np.array([self._by_feature(row, 0.0) for row in self._linear.weights])
        weights = np.column_stack([slopes * reach, self._linear.scores(self._own_rows(centre[None]))[0]])
        by_class = class_rows(weights)[np.argsort(self.classes)]
        return np.asarray(by_class[1] if len(by_class) == 2 else by_class)

    @property
    def _linear(self) -> ForeignLinear:
        if not isinstance(self.foreign, ForeignLinear):
            raise InputError(
                f"A linear core cannot follow the kernel 'rbf' of {self.foreign.source}: add --kernel auto."
            )
        return self.foreign

    def _by_feature(self, values: Floats | float, unused: float) -> Floats:
        return np.append(np.broadcast_to(values, self.foreign.dim), unused)[self.places]

    def _own_rows(self, x: Floats) -> Floats:
        rows, used = np.zeros((len(x), self.foreign.dim)), self.places >= 0
        rows[:, self.places[used]] = x[:, used]
        return rows

    def _choice(self, x: Floats) -> Places:
        rows = self._own_rows(x)
        if not isinstance(self.foreign, ForeignKernel):
            return self._checked_choice(rows)
        is_file = self.foreign.first_index is not None
        chosen = self.foreign.choose(np.hstack([rows, x[:, self.places < 0]]) if is_file else rows)
        if (chosen < 0).any():
            raise InputError(f"The predictions of {self.foreign.source} are not all among its classes.")
        return chosen

    def _checked_choice(self, rows: Floats) -> Places:
        """An estimator may have weights and yet decide by another rule."""
        model = self._linear
        chosen, scores = model.choose(rows), model.scores(rows)
        scores = np.column_stack([np.zeros(len(rows)), scores]) if len(self.classes) == 2 else scores
        behind = scores.max(axis=1) - scores[np.arange(len(rows)), chosen]
        terms = np.abs(np.clip(rows, model.lowest, model.highest)) @ np.abs(model.weights.T) + np.abs(model.biases)
        if (chosen < 0).any() or (behind > _ROUNDING * terms.max(axis=1)).any():
            raise InputError(f"The predictions of {model.source} are not the arg-max of its linear scores.")
        return chosen


def match(model: ForeignModel, data: Dataset, x: Floats, y: Labels) -> MatchedModel:
    """Pair an imported model's features and classes with the data's. x and y are the training rows, not scaled."""
    classes = _classes(model, data)
    try:
        if model.names is not None and data.named and not data.sparse:
            readings = [_by_name(model, model.names, data)]
        else:
            readings = _by_index(model, data) if data.sparse else _by_position(model, data, x)
    except InputError as error:
        if not data.left_out:
            raise
        raise InputError(f"{error} If it was trained on what was left out, give {' '.join(data.left_out)}.") from None
    matches = [MatchedModel(model, places, classes) for places in readings]
    if len(matches) > 1:
        matches.sort(key=lambda each: np.sum(each.classify(x) != y))
        message = (
            "%s fits %s with indices from 0 and from 1. By the training rows, %s is the model's feature number %d."
        )
        first = int(np.argmax(matches[0].places >= 0))
        warn(message, data.source, model.source, shown(data.feature_names[first]), matches[0].places[first] + 1)
    places = matches[0].places
    if unused := [name for name, place in zip(data.feature_names, places, strict=True) if place < 0]:
        lack = (
            "has learned nothing of %s"
            if isinstance(model, ForeignKernel)
            else "has no weight for %s, so they load as zero"
        )
        warn(f"In %s, %s {lack}.", data.source, model.source, listed(unused))
    if absent := np.delete(model.needs, places[places >= 0]).sum():
        warn("%s lacks %d feature(s) of %s. They count as zero.", data.source, absent, model.source)
    return matches[0]


def _classes(model: ForeignModel, data: Dataset) -> Labels:
    labels = [find_class(label, data.classes, data.encoder.keep_case) or str(label).strip() for label in model.labels]
    if len(set(labels)) < len(labels):
        raise InputError(
            f"{data.source} has the labels {listed(data.classes)}, and {model.source} tells apart "
            f"{listed(list(map(str, model.labels)))}: if upper and lower case differ, give --case keep."
        )
    if sorted(labels) != sorted(data.classes):
        only_model, only_data = set(labels) - set(data.classes), set(data.classes) - set(labels)
        odd = f": {shown(min(only_model))} is not in the data" if only_model else ""
        odd = odd or (f": {shown(min(only_data))} is not in the model" if only_data else "")
        raise InputError(
            f"{data.source} has the labels {listed(data.classes)} in the column {shown(data.label)}, "
            f"and {model.source} has {listed(labels)}{odd}."
        )
    return np.array([data.classes.index(label) for label in labels])


def _by_name(model: ForeignModel, names: tuple[str, ...], data: Dataset) -> Places:
    # pandas and scikit-learn call a category's feature `column_value`.
    feature_of: dict[str, int] = {}
    for separator in "_=":
        spelled = (
            column.name if category is None else f"{column.name}{separator}{category}"
            for column in data.columns
            for category in column.categories or [None]
        )
        feature_of |= {name: feature for feature, name in enumerate(spelled)}
    places = np.full(data.dim, -1)
    known = closest_spellings((_unquoted(name, feature_of) for name in names), list(feature_of), keep_case=True)
    for place, name in enumerate(names):
        feature = feature_of.get(known.get(_unquoted(name, feature_of), name))
        if feature is None or places[feature] >= 0:
            raise InputError(
                f"{data.source} lacks the feature {shown(name)} of {model.source}: "
                f"its own are {listed(data.feature_names)}."
            )
        places[feature] = place
    return places


def _unquoted(name: str, known: Container[str]) -> str:
    """pandas keeps the single quotes around a file's names and categories."""
    return name.strip() if name.strip() in known else name.replace("'", "").strip()


def _by_index(model: ForeignModel, data: Dataset) -> list[Places]:
    """Pair features by their indices in LIBSVM's rows, where one that is always zero leaves no trace."""
    if "label" in data.read_options and data.label != "label":
        raise InputError(
            f"Each row of {data.source} starts with the label that {model.source} takes: leave --label out."
        )
    indices, own = np.array([int(column.name) for column in data.columns]), trained_indices(data)
    first, count = own.start, len(own)
    if model.first_index is None:
        if count > model.dim:
            raise _other_count(model, data, count)
        starts = [first, 0] if first == 1 and count < model.dim else [first]
    elif first == 0 and not model.takes_index_zero:
        warn("%s counts its features from 0, so its index 0 is the first of %s.", data.source, model.source)
        starts = [0]
    else:
        starts, trained = [model.first_index], range(model.first_index, model.first_index + model.dim)
        warn_of_shifted_indices(data.source, len(data.x), own, trained)
    for index in sorted(set(own) - set(indices.tolist())):
        if 0 <= index - starts[0] < model.dim and model.needs[index - starts[0]]:
            raise InputError(f"The feature {index} of {data.source} is dropped, but {model.source} needs it.")
    return [_within(model, indices - start) for start in starts]


def _by_position(model: ForeignModel, data: Dataset, x: Floats) -> list[Places]:
    if any(column.categories for column in data.columns):
        message = "%s has text columns, so make sure that %s has its features in this order: %s."
        warn(message, data.source, model.source, listed(data.feature_names))
    if data.dim == model.dim:
        return [np.arange(data.dim)]
    readings = []
    if model.first_index is not None and data.dim > model.dim:
        # A model file does not tell of features that were always zero, at its end or at index 0.
        readings = [_within(model, np.arange(data.dim) - skipped) for skipped in range(model.first_index + 1)]
        readings = [places for places in readings if not x[:, places < 0].any()]
    if not readings:
        raise _other_count(model, data, data.dim)
    return readings


def _within(model: ForeignModel, places: Places) -> Places:
    return np.where((places >= 0) & (places < model.dim), places, -1)


def _other_count(model: ForeignModel, data: Dataset, count: int) -> InputError:
    advice = "leave out with --drop what it was not trained on" if count > model.dim else "give the rows that it takes"
    return InputError(f"{data.source} gives {count:,} features, and {model.source} has {model.dim:,}: {advice}.")
