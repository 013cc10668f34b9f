"""The layout of a training file and the options that it is read with, and where its columns stand in other tables."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from svmgen.spec import InputError
from svmgen.spec.window import check_window
from svmgen.util.errors import one_of, warn

from .cells import Cells
from .encoding import Column, Encoder, LabelColumnError, Placement
from .libsvm import warn_of_shifted_indices
from .spelling import closest_spellings, find_class, spelling_key
from .table import Table, listed, shown

SplitKind = Literal["rows", "copies", "blocks"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `load_data` and `load_recordings`, checked, and in a form that JSON can store."""

    label: str | int | None = None
    drop: Any = ()
    header: bool | None = None
    decimal: str | None = None
    case: str | None = None
    positive: object = None
    group: str | int | None = None
    ordered: bool = False
    keep: Any = ()
    shuffle: bool = False
    window: int | str | None = None
    names: str | None = None
    ignore: Any = ()

    def __post_init__(self) -> None:
        if self.shuffle and (self.ordered or self.group is not None):
            other = "ordered" if self.ordered else "group"
            raise InputError(f"--shuffle splits row by row, and --{other} does not: give one.")
        one_of("The case", self.case, (None, "fold", "keep"))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be . or , and not {self.decimal!r}.")
        plain: dict[str, object] = {"ordered": bool(self.ordered), "shuffle": bool(self.shuffle)}
        for name, given in (("label", self.label), ("group", self.group)):
            plain[name] = None if given is None else _plain_column(given)
        for name, given in (("drop", self.drop), ("keep", self.keep)):
            plain[name] = list(map(_plain_column, _as_list(given)))
        plain["ignore"] = list(map(str, _as_list(self.ignore)))
        plain |= {"window": _plain_window(self.window), "names": None if self.names is None else str(self.names)}
        vars(self).update(plain)
        if self.window is None and (self.names is not None or self.ignore):
            raise InputError(f"--{'ignore' if self.ignore else 'names'} is for raw samples, so it needs --window.")
        if self.window is not None and self.shuffle:
            raise InputError(
                "--shuffle would test on the neighbours of training windows, so it cannot go with --window."
            )

    @property
    def given(self) -> dict[str, Any]:
        """Those that are not at their defaults, as a model stores them."""
        unused = [name for name in ("drop", "keep", "ordered", "shuffle", "ignore") if not getattr(self, name)]
        return {name: value for name, value in vars(self).items() if value is not None and name not in unused}

    @property
    def keep_case(self) -> bool:
        return self.case == "keep"

    def with_positive_last(self, classes: tuple[str, ...]) -> tuple[str, ...]:
        if self.positive is None:
            return classes
        if (last := find_class(self.positive, classes, self.keep_case)) is None:
            raise InputError(f"--positive {shown(str(self.positive))} is not among the labels {listed(classes)}.")
        return (*(name for name in classes if name != last), last)

    def stored(self, classes: Sequence[str]) -> dict[str, Any]:
        """Those given, with the positive label spelled as its class is."""
        return self.given if self.positive is None else self.given | {"positive": classes[-1]}


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _plain_window(window: object) -> int | str | None:
    if window is None or window == "auto":
        return None if window is None else "auto"
    if isinstance(window, str) and not (window.strip().isdecimal() and len(window) < 10):
        raise InputError(f"--window takes a number of samples, such as 64, or auto, and not {shown(window)}.")
    return check_window(int(window) if isinstance(window, str) else window)


def _plain_column(column: object) -> str | int:
    return int(column) if isinstance(column, int | np.integer) else str(column)


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """What a data set and a trained model both know of their training file. With it, nothing needs guessing.

    Attributes:
        classes: The labels as text, by class number: sorted, or with the positive one last. Of two, the last is +1.
        columns: The columns behind the features, in their order.
        file_columns: How many columns the file has, with the label and those dropped.
        label_position: Where the label stands among them, from 1.
        read_options: The arguments that `load_data` was given beside the rows.
        split_by: What no split divides, where there are no groups and no order: single "rows", all "copies" of a row,
            or long "blocks" of rows.
    """

    classes: tuple[str, ...]
    columns: tuple[Column, ...]
    file_columns: int
    label_position: int
    read_options: dict[str, Any]
    split_by: SplitKind = "rows"

    @cached_property
    def encoder(self) -> Encoder:
        """What turns further rows into these features and classes."""
        return Encoder(self.columns, self.classes, self.read_options.get("case") == "keep")

    @property
    def feature_names(self) -> list[str]:
        """One name for each feature, such as `age` or `housing=rent`."""
        return [name for column in self.columns for name in column.feature_names]

    @property
    def has_names(self) -> bool:
        """Whether the columns are known by more than their positions."""
        return any(column.name != str(column.position) for column in self.columns)

    @property
    def unused_positions(self) -> list[int]:
        """Where the columns stood that are neither features nor the label: the group, and those dropped or empty."""
        used = {self.label_position, *(column.position for column in self.columns)}
        return [position for position in range(1, self.file_columns + 1) if position not in used]

    def headed(self, table: Table, header: bool | None) -> Table:
        """A first row that was guessed to be data is the header after all, if it has these columns' names."""
        return table.headed_by([column.name for column in self.columns]) if header is None and self.has_names else table


def own_places(layout: Layout) -> tuple[list[int], int]:
    """Where the training file has the features and the label."""
    return [column.position - 1 for column in layout.columns], layout.label_position - 1


def holds_layout(cells: Cells, layout: Layout) -> bool:
    """Whether a table as wide as the training file has its columns in their places, and two or more of its classes."""
    keys = cells.table.keys()
    if (cells.table.sparse or layout.has_names) and any(
        spelling_key(column.name, True) != spelling_key(keys[column.position - 1], True) for column in layout.columns
    ):
        return False
    labels = list(cells.labels(layout.label_position - 1).categories)
    found = closest_spellings(labels, layout.classes, cells.keep_case)
    if len(found) < len(labels) or len(set(found.values())) < 2:
        return False
    return all(_holds_such_values(cells, column) for column in layout.columns)


def _holds_such_values(cells: Cells, column: Column) -> bool:
    index = column.position - 1
    if column.categories is None:
        return cells.is_numeric(index)
    return bool(closest_spellings(cells.categories(index).categories, column.categories, cells.keep_case))


def place_like(table: Table, training: Table, indices: Sequence[int]) -> list[int | None]:
    """Where a test file has these columns of the training file."""
    keys, by_name = training.keys(), training.has_header and table.has_header
    if table.sparse or by_name:
        return _find_names(table, [keys[index] for index in indices])
    if len(table.names) != len(keys):
        raise InputError(f"{table.source} has {len(table.names)} columns, and {training.source} has {len(keys)}.")
    return list(indices)


def _find_names(table: Table, names: Sequence[str], optional: Collection[str] = ()) -> list[int | None]:
    """Where a table has the training file's columns. None stands for an optional or a sparse one."""
    keys = table.keys()
    index_of = {key: index for index, key in enumerate(keys)}
    index_of |= {name: index_of[key] for name, key in closest_spellings(names, keys, keep_case=True).items()}
    index_of |= {name: index_of[key] for name, key in _in_another_case(table, names, index_of).items()}
    if not table.sparse and (absent := [name for name in names if name not in index_of and name not in optional]):
        lacking = f"lacks the column {shown(absent[0])}, which the training data has"
        raise InputError(f"{table.source} {lacking}: its own are {listed(keys)}.")
    return [index_of.get(name) for name in names]


def _in_another_case(table: Table, names: Sequence[str], index_of: Mapping[str, int]) -> dict[str, str]:
    """For each name that the table lacks, its one spare column that is so named but for case, with a warning."""
    taken = {index_of[name] for name in names if name in index_of}
    lacking = [name for name in names if name not in index_of]
    spare = [key for index, key in enumerate(table.keys()) if index not in taken]
    counts = Counter(spelling_key(name, False) for name in (*lacking, *spare))
    found = closest_spellings(lacking, spare, keep_case=False)
    if found := {name: key for name, key in found.items() if counts[spelling_key(name, False)] == 2}:
        message = "%s: %s stands for the training data's %s, which differs only in case."
        warn(message, table.source, listed(list(found.values())), listed(list(found)))
    return found


def place_features(table: Table, layout: Layout) -> Placement:
    """The features of new rows that may or may not have a label."""
    if _goes_by_name(table, layout):
        return Placement(_by_name(table, layout), None)
    label = _fixed_label(table, layout)
    available = [index for index in range(len(table.names)) if index != label]
    found = _by_position(layout, available, labelled=False)
    if label is None and (len(available) == layout.file_columns or "group" in layout.read_options):
        found += _by_position(layout, available, labelled=True)
    elif label is None and layout.encoder.unread and (not found or table.line_word == "line"):
        found += _by_position(layout, available, labelled=True)  # a file's label may be where an unread column was
    if not found:
        raise InputError(
            f"{table.source} has {len(table.names)} columns, and needs the {len(layout.columns)} that the core uses, "
            f"or the training file's {layout.file_columns} with or without the label."
        )
    return Placement(_only_one(table, layout, found).features, None)


def place_labelled(table: Table, layout: Layout, label: int | None = None, group: int | None = None) -> Placement:
    """The features and the label of labelled rows. `label` and `group` are the columns that were named, if any."""
    label = _fixed_label(table, layout) if label is None else label
    if _goes_by_name(table, layout):
        features = _by_name(table, layout)
        others = [index for index in range(len(table.names)) if index not in (*features, group)]
        label = _label_among(table, layout, others) if label is None else label
        _warn_of_other_columns(table, layout, [index for index in others if index != label])
        return Placement(features, label)
    in_place = len(table.names) == layout.file_columns and label in (None, layout.label_position - 1)
    if in_place and (group is None or group + 1 in layout.unused_positions):
        return Placement(*own_places(layout))
    available = [index for index in range(len(table.names)) if index not in (label, group)]
    if not (found := _by_position(layout, available, labelled=label is None)):
        whole = f", or all {layout.file_columns} of the training file" * bool(layout.unused_positions)
        has = f"{len(table.names)} columns" if group is None else f"{len(table.names) - 1} columns beside the group"
        raise LabelColumnError(
            f"{table.source} has {has}, and needs the {len(layout.columns)} that the core uses and the label{whole}, "
            "in their order."
        )
    only = _only_one(table, layout, found)
    return only if label is None else only._replace(label=label)


def _fixed_label(table: Table, layout: Layout) -> int | None:
    """The label where the format fixes it, unless the model took another column of such a table."""
    like_training = table.sparse or len(table.names) == layout.file_columns
    if table.label is None or not like_training or "label" not in layout.read_options:
        return table.label
    return None if table.names[table.label] in (column.name for column in layout.columns) else table.label


def _goes_by_name(table: Table, layout: Layout) -> bool:
    return table.sparse or (layout.has_names and table.has_header)


def _by_name(table: Table, layout: Layout) -> list[int | None]:
    names = [column.name for column in layout.columns]
    if table.sparse:
        if not all(map(str.isdecimal, names)):
            raise InputError(f"{table.source} is in LIBSVM's format, and needs to be a table with {listed(names)}.")
        warn_of_shifted_indices(table.source, len(table.lines), table.sparse_indices, trained_indices(layout))
    return _find_names(table, names, optional=[column.name for column in layout.encoder.unread])


def trained_indices(layout: Layout) -> range:
    """The indices that the features had in a training file of LIBSVM's rows."""
    first = int(layout.columns[0].name) - layout.columns[0].position + 1
    return range(first, first + layout.file_columns - 1)


def _by_position(layout: Layout, available: Sequence[int], labelled: bool) -> list[Placement]:
    """The ways in which these columns can be the training file's: all, all but the group, or those used or read."""
    unused = layout.unused_positions
    lacking = layout.file_columns - (not labelled) - len(available)
    omissions = [unused[:lacking]] if lacking in (0, len(unused)) else []
    if not omissions and lacking == 1 and (group := layout.read_options.get("group")) is not None:
        # A model keeps the name of a group that was given by name, and not its place.
        omissions = [[each] for each in unused if str(each) == str(group)] or [[each] for each in unused]
    if not omissions and (unread := [column.position for column in layout.encoder.unread]):
        omissions = [each for each in (unread, [*unused, *unread]) if len(each) == lacking][:1]
    found = []
    for omitted in omissions:
        absent = {*omitted, *[layout.label_position] * (not labelled)}
        present = (position for position in range(1, layout.file_columns + 1) if position not in absent)
        index_of = dict(zip(present, available, strict=True))
        features = tuple(index_of.get(column.position) for column in layout.columns)
        found.append(Placement(features, index_of.get(layout.label_position)))
    return found


def _only_one(table: Table, layout: Layout, found: list[Placement]) -> Placement:
    """Where the number of columns leaves a doubt, their values must settle it."""
    if len({each.features for each in found}) == 1 and len({each.label for each in found} - {None}) <= 1:
        return found[0]
    cells = Cells(table, range(len(table.names)), layout.encoder.keep_case)

    def fits(placement: Placement) -> bool:
        pairs = zip(layout.columns, placement.features, strict=True)
        numbers = (index for column, index in pairs if column.categories is None and index is not None)
        return all(map(cells.is_numeric, numbers)) and (
            placement.label is None or _holds_labels(cells, placement.label, layout)
        )

    fitting = [each for each in found if fits(each)]
    if len({each.features for each in fitting}) != 1:
        raise InputError(
            f"{table.source} has {len(table.names)} columns without names, and it is not clear which of the training "
            f"file's {layout.file_columns} they are: give them all, or only the {len(layout.columns)} that the core "
            "uses and any label that is needed."
        )
    return fitting[0]


def _holds_labels(cells: Cells, index: int, layout: Layout) -> bool:
    values = list(cells.categories(index).categories)
    return 0 < len(values) == len(closest_spellings(values, layout.classes, cells.keep_case))


def _named_in(table: Table, layout: Layout, *options: str) -> list[int]:
    """The columns that have the names which the training file was given with these options."""
    names = {str(name).strip().casefold() for name in _given_to(layout, *options)}
    return [index for index, name in enumerate(table.names) if name.casefold() in names]


def _given_to(layout: Layout, *options: str) -> list[str | int]:
    return [name for option in options for name in _as_list(layout.read_options.get(option, []))]


def _label_among(table: Table, layout: Layout, others: list[int]) -> int:
    """A model knows where its label stood, and its name only if that was given."""
    unused = set(_named_in(table, layout, "drop", "group"))
    others = [index for index in others if index not in unused]
    others = [index for index in _named_in(table, layout, "label") if index in others] or others
    if len(others) == 1:
        return others[0]
    keys = table.keys()
    in_place = len(keys) == layout.file_columns and all(keys[each.position - 1] == each.name for each in layout.columns)
    if in_place and layout.label_position - 1 in others:
        return layout.label_position - 1
    cells = Cells(table, others, layout.encoder.keep_case)
    if len(fitting := [index for index in others if _holds_labels(cells, index, layout)]) == 1:
        return fitting[0]
    labels, names = listed(layout.classes), listed([keys[index] for index in fitting or others])
    if fitting:
        raise LabelColumnError(f"{table.source}: each of {names} could be the label, so name it with --label.")
    beside = f", as none of {names} holds only those" * bool(others)
    raise LabelColumnError(f"{table.source} needs a column with the labels {labels} beside the features{beside}.")


def _warn_of_other_columns(table: Table, layout: Layout, others: list[int]) -> None:
    if table.sparse:
        own, trained = table.sparse_indices, trained_indices(layout)
        if own.stop != trained.stop:
            result = "the rest are ignored" if own.stop > trained.stop else "the rest count as zero"
            message = "%s has features up to the index %d, and the training data up to %d: %s."
            warn(message, table.source, own.stop - 1, trained.stop - 1, result)
        return
    known = set(_named_in(table, layout, "drop", "group"))
    unknown = [index for index in others if index not in known]
    by_name = sum(isinstance(name, str) and not name.isdecimal() for name in _given_to(layout, "drop", "group"))
    # The others may be the ones that were dropped by position, or for being empty.
    if len(unknown) > max(0, len(layout.unused_positions) - by_name):
        message = "%s: the model has no use for %s, and ignores such a column. If it holds the groups, give --group."
        warn(message, table.source, listed([table.keys()[index] for index in unknown]))
