"""Where the features and the label of a trained model stand in a table of new rows."""

from collections.abc import Sequence
from typing import NamedTuple

from svmgen.spec import InputError
from svmgen.util.errors import warn

from .cells import Cells
from .encoding import has_names, match_columns
from .layout import Layout
from .libsvm import warn_of_shifted_indices
from .loading import sparse_indices
from .spelling import closest_spellings
from .table import Table, listed


class Placement(NamedTuple):
    """The table's index for each column of the model, and for the label if the table has it."""

    features: tuple[int | None, ...]  # None for an absent one, which is unread, or zero in a sparse file
    label: int | None


def place_features(table: Table, layout: Layout, keep_case: bool) -> tuple[int | None, ...]:
    """The features of rows that may or may not have a label."""
    if _goes_by_name(table, layout):
        return _by_name(table, layout)
    label = _fixed_label(table, layout)
    available = [index for index in range(len(table.names)) if index != label]
    found = _by_position(layout, available, labelled=False)
    if label is None and (len(available) == layout.file_columns or "group" in layout.read_options):
        found += _by_position(layout, available, labelled=True)
    elif label is None and layout.unread and (not found or table.line_word == "line"):
        found += _by_position(layout, available, labelled=True)  # a file's label may be where an unread column was
    if not found:
        raise InputError(
            f"{table.source} has {len(table.names)} columns, and needs the {len(layout.columns)} that the core uses, "
            f"or the training file's {layout.file_columns} with or without the label."
        )
    return _only_one(table, layout, found, keep_case).features


def place_labelled(
    table: Table, layout: Layout, label: int | None, group: int | None, keep_case: bool
) -> tuple[tuple[int | None, ...], int]:
    """The features and the label of labelled rows. `label` and `group` are the columns that were named, if any."""
    label = _fixed_label(table, layout) if label is None else label
    if _goes_by_name(table, layout):
        features = _by_name(table, layout)
        others = [index for index in range(len(table.names)) if index not in (*features, group)]
        label = _label_among(table, layout, others, keep_case) if label is None else label
        _warn_of_other_columns(table, layout, [index for index in others if index != label])
        return features, label
    in_place = len(table.names) == layout.file_columns and label in (None, layout.label_position - 1)
    if in_place and (group is None or group + 1 in layout.unused_positions):
        return tuple(column.position - 1 for column in layout.columns), layout.label_position - 1
    available = [index for index in range(len(table.names)) if index not in (label, group)]
    if not (found := _by_position(layout, available, labelled=label is None)):
        whole = f", or all {layout.file_columns} of the training file" * bool(layout.unused_positions)
        has = f"{len(table.names)} columns" if group is None else f"{len(table.names) - 1} columns beside the group"
        raise InputError(
            f"{table.source} has {has}, and needs the {len(layout.columns)} that the core uses and the label{whole}, "
            "in their order."
        )
    features, own_label = _only_one(table, layout, found, keep_case)
    return features, next(index for index in (label, own_label) if index is not None)


def _fixed_label(table: Table, layout: Layout) -> int | None:
    """The label where the format fixes it, unless the model took another column of such a table."""
    like_training = table.sparse or len(table.names) == layout.file_columns
    if table.label is None or not like_training or "label" not in layout.read_options:
        return table.label
    return None if table.names[table.label] in (column.name for column in layout.columns) else table.label


def _goes_by_name(table: Table, layout: Layout) -> bool:
    return table.sparse or (has_names(layout.columns) and table.has_header)


def _by_name(table: Table, layout: Layout) -> tuple[int | None, ...]:
    names, places = [column.name for column in layout.columns], [column.position for column in layout.columns]
    if table.sparse:
        if not all(map(str.isdecimal, names)):
            raise InputError(f"{table.source} is in LIBSVM's format, and needs to be a table with {listed(names)}.")
        warn_of_shifted_indices(table.source, len(table.lines), sparse_indices(table), _trained_indices(layout))
    return tuple(match_columns(table, names, places, by_name=True, optional=[column.name for column in layout.unread]))


def _trained_indices(layout: Layout) -> range:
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
    if not omissions and (unread := [column.position for column in layout.unread]):
        omissions = [each for each in (unread, [*unused, *unread]) if len(each) == lacking][:1]
    found = []
    for omitted in omissions:
        absent = {*omitted, *[layout.label_position] * (not labelled)}
        present = (position for position in range(1, layout.file_columns + 1) if position not in absent)
        index_of = dict(zip(present, available, strict=True))
        features = tuple(index_of.get(column.position) for column in layout.columns)
        found.append(Placement(features, index_of.get(layout.label_position)))
    return found


def _only_one(table: Table, layout: Layout, found: list[Placement], keep_case: bool) -> Placement:
    """Where the number of columns leaves a doubt, their values must settle it."""
    if len({each.features for each in found}) == 1 and len({each.label for each in found} - {None}) <= 1:
        return found[0]
    cells = Cells(table, range(len(table.names)), keep_case)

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


def _named_in(table: Table, layout: Layout, option: str) -> list[int]:
    """The columns that have the names which the training file was given with this option."""
    given = layout.read_options.get(option, [])
    names = {str(name).strip().casefold() for name in (given if isinstance(given, list) else [given])}
    return [index for index, name in enumerate(table.names) if name.casefold() in names]


def _label_among(table: Table, layout: Layout, others: list[int], keep_case: bool) -> int:
    """A model knows where its label stood, and its name only if that was given."""
    unused = {*_named_in(table, layout, "drop"), *_named_in(table, layout, "group")}
    others = [index for index in others if index not in unused]
    others = [index for index in _named_in(table, layout, "label") if index in others] or others
    if len(others) == 1:
        return others[0]
    keys = table.keys()
    in_place = len(keys) == layout.file_columns and all(keys[each.position - 1] == each.name for each in layout.columns)
    if in_place and layout.label_position - 1 in others:
        return layout.label_position - 1
    cells = Cells(table, others, keep_case)
    if len(fitting := [index for index in others if _holds_labels(cells, index, layout)]) == 1:
        return fitting[0]
    labels, names = listed(layout.classes), listed([keys[index] for index in fitting or others])
    if fitting:
        raise InputError(f"{table.source}: each of {names} could be the label, so name it with --label.")
    beside = f", as none of {names} holds only those" * bool(others)
    raise InputError(f"{table.source} needs a column with the labels {labels} beside the features{beside}.")


def _warn_of_other_columns(table: Table, layout: Layout, others: list[int]) -> None:
    if table.sparse:
        own, trained = sparse_indices(table), _trained_indices(layout)
        if own.stop != trained.stop:
            result = "the rest are ignored" if own.stop > trained.stop else "the rest count as zero"
            message = "%s has features up to the index %d, and the training data up to %d: %s."
            warn(message, table.source, own.stop - 1, trained.stop - 1, result)
        return
    known = {*_named_in(table, layout, "drop"), *_named_in(table, layout, "group")}
    given = [*layout.read_options.get("drop", []), layout.read_options.get("group")]
    by_name = sum(isinstance(name, str) and not name.isdecimal() for name in given)
    # The others may be the ones that were dropped by position, or for being empty.
    if len(unknown := [index for index in others if index not in known]) > max(
        0, len(layout.unused_positions) - by_name
    ):
        message = "%s: the model has no use for %s, and ignores such a column. If it holds the groups, give --group."
        warn(message, table.source, listed([table.keys()[index] for index in unknown]))
