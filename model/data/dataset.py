"""A loaded data set, and its split into scaled training and test rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASSES, check_seed
from svmgen.util.errors import warn

from .encoding import Column
from .resemblance import SplitKind
from .scaling import Scaler, Scaling
from .splitting import held_out_rows
from .table import listed

Labels = NDArray[np.int64]


class UnscaledSplit(NamedTuple):
    """The rows of a `Split` before they are scaled."""

    x_train: Floats
    y_train: Labels
    x_test: Floats
    y_test: Labels
    groups_train: Labels | None
    groups_test: Labels | None


@dataclass(frozen=True, eq=False)
class Split:
    """Scaled features and their labels. The scaler was fitted on the training rows alone.

    Of two classes the labels are +1 and -1, and of more they are indices into the data set's `classes`.
    The groups are indices into its `group_names`, or None if it has no groups. Each side keeps the file's order.
    """

    x_train: Floats
    y_train: Labels
    x_test: Floats
    y_test: Labels
    scaler: Scaler
    groups_train: Labels | None = None
    groups_test: Labels | None = None

    @cached_property
    def train_labels(self) -> Labels:
        """The class number of each training row."""
        return np.maximum(self.y_train, 0)

    @cached_property
    def test_labels(self) -> Labels:
        """The class number of each test row."""
        return np.maximum(self.y_test, 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Rows of features, encoded but not scaled. `load_data` makes one.

    Attributes:
        source: Where the rows came from.
        x: The features, (rows, D).
        y: Each row's index into `classes`.
        classes: The labels as text, sorted, or with the positive one last. Of two, the last is +1.
        label: The name of the label's column.
        columns: The columns behind the features, in their order.
        named: Whether the columns have names, and not only positions.
        x_test, y_test: The rows of a separate test file, if there was one.
        dropped_rows: How many rows were left out for a missing value.
        file_columns: How many columns the file has, with the label and those dropped.
        label_position: Where the label stands among them, from 1.
        files: The paths of `source` and `test`, as far as they were given. None if any rows came from memory.
        read_options: The other arguments that `load_data` was given.
        sparse: Whether the rows were in LIBSVM's format, whose indices name the columns.
        group: The name of the column that gives each row's group, if there is one.
        group_names: The groups as text, in the order of their first rows, with those of a test file last.
        groups, groups_test: The index into `group_names` of each row of `x` and of `x_test`, or None.
        ordered: Whether the rows are in time order.
        split_by: What no split divides, where there are no groups and no order: single "rows", all "copies" of a row,
            or long "blocks" of rows.
        left_out: For each column that was found to be no feature, the option that would keep it.
        warnings: Those that reading the rows gave.
    """

    source: str
    x: Floats
    y: Labels
    classes: tuple[str, ...]
    label: str
    columns: tuple[Column, ...]
    named: bool
    x_test: Floats | None
    y_test: Labels | None
    dropped_rows: int
    file_columns: int
    label_position: int
    files: dict[str, str] | None
    read_options: dict[str, Any]
    sparse: bool = False
    group: str | None = None
    group_names: tuple[str, ...] = ()
    groups: Labels | None = None
    groups_test: Labels | None = None
    ordered: bool = False
    split_by: SplitKind = "rows"
    left_out: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def labels(self) -> Labels:
        """The class number of each row, which is `y`."""
        return self.y

    @property
    def dim(self) -> int:
        """D, the number of features."""
        return int(self.x.shape[1])

    @property
    def feature_names(self) -> list[str]:
        """One name for each feature, such as `age` or `housing=rent`."""
        return [name for column in self.columns for name in column.feature_names]

    def split(self, scaling: Scaling | Scaler | None = None, seed: int = 0) -> Split:
        """Hold out the test file, or else about a fifth of the rows, and scale both parts.

        That fifth is a seeded one of each class, made as `split_by` says, or whole groups if there are groups, or the
        latest rows if `ordered`.
        """
        x_train, y_train, x_test, y_test, groups_train, groups_test = unscaled_split(self, seed)
        scaler = scaling if isinstance(scaling, Scaler) else (scaling or Scaling()).fit(x_train)
        if scaler.scaling.method == "none" and (clipped := float((np.abs(x_train) > 1).mean())):
            warn("Unscaled, %.3g%% of the values lie outside [-1, 1] and are clipped.", 100 * clipped)
        x_train, x_test = scaler.transform(x_train), scaler.transform(x_test)
        return Split(x_train, y_train, x_test, y_test, scaler, groups_train, groups_test)


def unscaled_split(data: Dataset, seed: int) -> UnscaledSplit:
    """The training and test rows for a seed, with their labels as a core takes them."""
    check_seed(seed)
    if not 2 <= len(data.classes) <= MAX_CLASSES:
        raise InputError(
            f"{data.source}: the label column {data.label!r} has {len(data.classes):,} values "
            f"({listed(data.classes)}), and a core takes two to {MAX_CLASSES}, so check --label."
        )
    if len(data.classes) > 2 and "positive" in data.read_options:
        raise InputError(f"{data.source} has {len(data.classes)} classes, and --positive is for two: leave it out.")
    y = core_labels(data.y, len(data.classes))
    if data.x_test is not None and data.y_test is not None:
        y_test = core_labels(data.y_test, len(data.classes))
        return UnscaledSplit(data.x, y, data.x_test, y_test, data.groups, data.groups_test)
    held_out = held_out_rows(data, seed)
    groups = (None, None) if data.groups is None else (data.groups[~held_out], data.groups[held_out])
    return UnscaledSplit(data.x[~held_out], y[~held_out], data.x[held_out], y[held_out], *groups)


def core_labels(indices: Labels, classes: int) -> Labels:
    """What the golden model takes for indices into the classes."""
    return 2 * indices - 1 if classes == 2 else indices
