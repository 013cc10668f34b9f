"""A loaded data set, and its split into scaled training and test rows."""

import logging
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats, Indices, Labels, Mask, core_labels
from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASSES, check_seed
from svmgen.util.errors import warn

from .encoding import Column
from .layout import Layout, SplitKind
from .scaling import Scaler, Scaling
from .splitting import (
    TEST_SHARE,
    fifth_of_each_class,
    fifths,
    first_copies,
    groups_by_class,
    nearest_cut,
    neighbours_are_alike,
    possible_cuts,
    whole_groups,
)
from .table import listed, shown

log = logging.getLogger(__name__)

_FEW_CHANNELS = 16
_TRY_WINDOW = " If the rows are raw samples, give --window to classify runs of them."


@dataclass(frozen=True, eq=False)
class UnscaledSplit:
    """Training and test rows with their class numbers. Each side keeps the file's order.

    The groups are indices into the data set's `group_names`, or None if it has no groups.
    """

    x_train: Floats
    train_labels: Labels
    x_test: Floats
    test_labels: Labels
    groups_train: Indices | None
    groups_test: Indices | None
    classes: int

    @cached_property
    def y_train(self) -> Labels:
        """`train_labels`, but +1 and -1 of two classes."""
        return core_labels(self.train_labels, self.classes)

    @cached_property
    def y_test(self) -> Labels:
        """`test_labels`, but +1 and -1 of two classes."""
        return core_labels(self.test_labels, self.classes)


@dataclass(frozen=True, eq=False)
class Split(UnscaledSplit):
    """The same rows scaled. The scaler was fitted on the training rows alone."""

    scaler: Scaler


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Layout):
    """Rows of features, encoded but not scaled, with the layout of their file. `load_data` makes one.

    Attributes:
        source: Where the rows came from.
        x: The features, (rows, D).
        y: Each row's class number, which is its index into `classes`.
        label: The name of the label's column.
        named: Whether the columns have names, and not only positions.
        x_test, y_test: The rows of a separate test file, if there was one.
        dropped_rows: How many rows were left out for a missing value.
        files: The paths of `source` and `test`, as far as they were given. None if any rows came from memory.
        sparse: Whether the rows were in LIBSVM's format, whose indices name the columns.
        group: The name of the column that gives each row's group, if there is one.
        group_names: The groups as text, in the order of their first rows, with those of a test file last.
        groups, groups_test: The index into `group_names` of each row of `x` and of `x_test`, or None.
        ordered: Whether the rows are in time order.
        left_out: For each column that was found to be no feature, the option that would keep it.
        warnings: Those that reading the rows gave.
    """

    source: str
    x: Floats
    y: Labels
    label: str
    named: bool
    x_test: Floats | None = None
    y_test: Labels | None = None
    dropped_rows: int
    files: dict[str, str] | None
    sparse: bool = False
    group: str | None = None
    group_names: tuple[str, ...] = ()
    groups: Indices | None = None
    groups_test: Indices | None = None
    ordered: bool = False
    left_out: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def dim(self) -> int:
        """D, the number of features."""
        return int(self.x.shape[1])

    def fitted(self, scaling: Scaling, x: Floats) -> Scaler:
        """A scaler that a core for these rows can have, fitted to the training rows `x`."""
        return scaling.fit(x)

    def split(self, scaling: Scaling | Scaler | None = None, seed: int = 0) -> Split:
        """Hold out the test file, or else about a fifth of the rows, and scale both parts.

        That fifth is a seeded one of each class, made as `split_by` says, or whole groups if there are groups, or the
        latest rows if `ordered`.
        """
        rows = unscaled_split(self, seed)
        scaler = scaling if isinstance(scaling, Scaler) else (scaling or Scaling()).fit(rows.x_train)
        if scaler.scaling.method == "none" and (clipped := float((np.abs(rows.x_train) > 1).mean())):
            warn("Unscaled, %.3g%% of the values lie outside [-1, 1] and are clipped.", 100 * clipped)
        scaled: dict[str, Any] = {name: scaler.transform(getattr(rows, name)) for name in ("x_train", "x_test")}
        return Split(**vars(rows) | scaled, scaler=scaler)


def unscaled_split(data: Dataset, seed: int) -> UnscaledSplit:
    """The training and test rows for a seed."""
    check_seed(seed)
    if not 2 <= len(data.classes) <= MAX_CLASSES:
        raise InputError(
            f"{data.source}: the label column {data.label!r} has {len(data.classes):,} values "
            f"({listed(data.classes)}), and a core takes two to {MAX_CLASSES}, so check --label."
        )
    if len(data.classes) > 2 and "positive" in data.read_options:
        raise InputError(f"{data.source} has {len(data.classes)} classes, and --positive is for two: leave it out.")
    x, y, classes = data.x, data.y, len(data.classes)
    if data.x_test is not None and data.y_test is not None:
        return UnscaledSplit(x, y, data.x_test, data.y_test, data.groups, data.groups_test, classes)
    held_out = _held_out_rows(data, seed)
    training, test = (None if data.groups is None else data.groups[side] for side in (~held_out, held_out))
    return UnscaledSplit(x[~held_out], y[~held_out], x[held_out], y[held_out], training, test, classes)


def _held_out_rows(data: Dataset, seed: int) -> Mask:
    """Mark the test rows of a data set that has no test file."""
    rng = np.random.default_rng(seed)
    if data.groups is not None:
        _check_groups(data, data.groups)
    if data.ordered:
        return _latest_rows(data)
    if data.groups is not None:
        return whole_groups(data.y, data.groups, rng)
    _check_classes(data)
    if data.split_by == "rows":
        return fifth_of_each_class(data.y, rng)
    part = fifths(data.x, data.y, data.split_by == "blocks", rng)
    shared = [each for each in np.unique(part) if len(np.unique(data.y[part == each])) == len(data.classes)] or [0]
    return np.asarray(part == shared[seed % len(shared)])


def _check_classes(data: Dataset) -> None:
    for index, name in enumerate(data.classes):
        rows = np.flatnonzero(data.y == index)
        if len(rows) == 1:
            hint = (
                f": check that {data.label!r} is the label (--label), or give --test" if len(data.classes) > 2 else ""
            )
            if rows[0] == 0 and not data.named and data.files and "header" not in data.read_options:
                hint = ": if the first row holds names, give --header"
            raise InputError(f"{data.source} has only one row of the class {name!r}, so none can be held out{hint}.")


def _check_groups(data: Dataset, groups: Indices) -> None:
    if (groups == groups[0]).all():
        raise InputError(
            f"{data.source} has only the group {shown(data.group_names[groups[0]])}, so none can be held out: "
            "give rows of at least three groups, or split this one's rows in time, with --ordered in place of --group."
        )
    for label, having in zip(np.unique(data.y), groups_by_class(data.y, groups), strict=True):
        if len(having) == 1:
            raise InputError(
                f"{data.source}: only the group {shown(data.group_names[having[0]])} has the class "
                f"{shown(data.classes[label])}, so it cannot be both learned and tested: "
                "give rows of that class from at least three groups, or leave out --group."
            )


def _latest_rows(data: Dataset) -> Mask:
    rows = len(data.y)
    if not len(cuts := possible_cuts(rows, data.groups)):
        raise InputError(
            f"{data.source}: the groups are interleaved, so no whole group is later than the rest: "
            "give only --group to test on new groups, or only --ordered to test on later rows."
        )
    # The training rows need a cut of their own, for validation.
    cut = nearest_cut(cuts[1:] if len(cuts) > 1 else cuts, (1 - TEST_SHARE) * rows)
    if len(absent := np.setdiff1d(data.y[cut:], data.y[:cut])):
        raise InputError(
            f"{data.source}: --ordered trains on the first {cut:,} of {rows:,} rows, and none of them has the class "
            f"{shown(data.classes[absent[0]])}: add earlier rows of it, or leave out --ordered if the rows are not "
            "in time order."
        )
    return np.arange(rows) >= cut


def split_kind(data: Dataset, shuffle: bool) -> SplitKind:
    """What a split of these rows must keep together. It says so, and warns of copies that it cannot keep together."""
    rows, recur = len(data.y), _must_recur(data.x, data.columns)
    first = np.arange(rows) if recur else first_copies(data.x)
    originals = np.flatnonzero(first == np.arange(rows))
    if not recur and data.x_test is not None:
        seen = np.count_nonzero(first_copies(np.vstack([data.x, data.x_test]))[rows:] < rows)
        if 2 * seen > len(data.x_test):
            message = "%s also has %d of the %d test rows, so the test error may be lower than that on new rows."
            warn(message, data.source, seen, len(data.x_test))
    if data.groups is not None or data.ordered:
        if data.x_test is None and 2 * len(originals) < rows:
            message = (
                "%s: only %d of %d rows differ. --group and --ordered may part equal rows, which lowers the error."
            )
            warn(message, data.source, len(originals), rows)
        if _may_be_raw(data) and (_repeats_rows(data.x) or neighbours_are_alike(data.x, data.y, originals)):
            log.info("%s: neighbouring rows are alike.%s", data.source, _TRY_WINDOW)
        return "rows"
    if not shuffle and neighbours_are_alike(data.x, data.y, originals):
        (warn if data.x_test is None else log.info)(
            "%s: neighbouring rows of a class are far more alike than random ones, as in a recording, so every split "
            "holds out long blocks of rows. To split at random, which gives a lower error than new data would, "
            "give --shuffle.%s",
            data.source,
            _TRY_WINDOW * _may_be_raw(data),
        )
        return "blocks"
    if len(originals) < rows:
        message = "%s: %d row(s) repeat another's features. Equal rows stay on one side of every split.%s"
        log.info(
            message, data.source, rows - len(originals), _TRY_WINDOW * (_may_be_raw(data) and _repeats_rows(data.x))
        )
    return "copies" if len(originals) < rows else "rows"


def _may_be_raw(data: Dataset) -> bool:
    """Whether the columns are as few as a sensor's channels, and all numbers."""
    return len(data.columns) <= _FEW_CHANNELS and all(column.categories is None for column in data.columns)


def _repeats_rows(x: Floats) -> bool:
    """Whether most rows equal the one above, as where a logger polls faster than its sensor measures."""
    return bool(2 * (x[1:] == x[:-1]).all(axis=1).sum() > len(x))


def _must_recur(x: Floats, columns: tuple[Column, ...]) -> bool:
    """Whether the columns allow fewer different rows than there are, so that new rows will equal old ones too."""
    room, feature = 0.0, 0
    for column in columns:
        room += math.log(len(column.categories or pd.unique(x[:, feature])))
        feature += len(column.feature_names)
        if room >= math.log(len(x)):
            return False
    return True
