"""A loaded data set, and its split into scaled training and test rows."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASSES, check_seed

from .encoding import Column
from .scaling import Scaler, Scaling
from .table import listed

log = logging.getLogger(__name__)

Labels = NDArray[np.int64]
TEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Split:
    """Scaled features and their labels. The scaler was fitted on the training rows alone.

    Of two classes the labels are +1 and -1, and of more they are indices into the data set's `classes`.
    """

    x_train: Floats
    y_train: Labels
    x_test: Floats
    y_test: Labels
    scaler: Scaler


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

    @property
    def dim(self) -> int:
        """D, the number of features."""
        return int(self.x.shape[1])

    @property
    def feature_names(self) -> list[str]:
        """One name for each feature, such as `age` or `housing=rent`."""
        return [name for column in self.columns for name in column.feature_names]

    def split(self, scaling: Scaling | Scaler | None = None, seed: int = 0) -> Split:
        """Hold out the test file, or else a seeded fifth of each class, and scale both parts."""
        x_train, y_train, x_test, y_test = unscaled_split(self, seed)
        scaler = scaling if isinstance(scaling, Scaler) else (scaling or Scaling()).fit(x_train)
        if scaler.scaling.method == "none" and (clipped := float((np.abs(x_train) > 1).mean())):
            log.warning("Unscaled, %.3g%% of the values lie outside [-1, 1] and are clipped.", 100 * clipped)
        return Split(scaler.transform(x_train), y_train, scaler.transform(x_test), y_test, scaler)


def unscaled_split(data: Dataset, seed: int) -> tuple[Floats, Labels, Floats, Labels]:
    """Training features and labels, then test features and labels."""
    rng = np.random.default_rng(check_seed(seed))
    if not 2 <= len(data.classes) <= MAX_CLASSES:
        raise InputError(
            f"{data.source}: the label column {data.label!r} has {len(data.classes):,} values "
            f"({listed(data.classes)}), and a core takes two to {MAX_CLASSES}, so check --label."
        )
    if len(data.classes) > 2 and "positive" in data.read_options:
        raise InputError(f"{data.source} has {len(data.classes)} classes, and --positive is for two: leave it out.")
    y = core_labels(data.y, len(data.classes))
    if data.x_test is not None and data.y_test is not None:
        return data.x, y, data.x_test, core_labels(data.y_test, len(data.classes))
    held_out = np.zeros(len(y), bool)
    for index, name in enumerate(data.classes):
        rows = np.flatnonzero(data.y == index)
        if len(rows) == 1:
            hint = (
                f": check that {data.label!r} is the label (--label), or give --test" if len(data.classes) > 2 else ""
            )
            if rows[0] == 0 and not data.named and data.files and "header" not in data.read_options:
                hint = ": if the first row holds names, give --header"
            raise InputError(f"{data.source} has only one row of the class {name!r}, so none can be held out{hint}.")
        held_out[rng.permutation(rows)[: max(1, round(TEST_SHARE * len(rows)))]] = True
    return data.x[~held_out], y[~held_out], data.x[held_out], y[held_out]


def core_labels(indices: Labels, classes: int) -> Labels:
    """What the golden model takes for indices into the classes."""
    return 2 * indices - 1 if classes == 2 else indices
