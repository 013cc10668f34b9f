"""The layout that a model was trained on. For a file that has it, nothing needs guessing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from .cells import Cells
from .encoding import Column, has_names
from .numbers import is_number, number_text, read_number
from .resemblance import SplitKind
from .spelling import closest_spellings, spelling_key
from .table import Table


@dataclass(frozen=True)
class Layout:
    """The columns, classes and label of a data file. The attributes mean what those of a `Dataset` do."""

    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    file_columns: int
    label_position: int
    read_options: dict[str, Any]
    split_by: SplitKind = "rows"
    unread: frozenset[Column] = frozenset()  # the columns of which the core reads no bit

    @property
    def unused_positions(self) -> list[int]:
        """Where the columns stood that are neither features nor the label: the group, and those dropped or empty."""
        used = {self.label_position, *(column.position for column in self.columns)}
        return [position for position in range(1, self.file_columns + 1) if position not in used]

    def describes(
        self,
        table: Table,
        cells: Cells,
        kept: Collection[int],
        wanted: Collection[int],
        label: int | None,
        positive: object,
    ) -> bool:
        """Whether the table has these columns and classes, and the options for it ask for nothing else."""
        own_label = self.label_position - 1
        if len(table.names) != self.file_columns or label not in (None, own_label):
            return False
        if not {*wanted} <= (own := {column.position - 1 for column in self.columns}) or not {own_label, *own} <= {
            *kept
        }:
            return False
        if positive is not None and find_class(positive, self.classes, cells.keep_case) != self.classes[-1]:
            return False
        keys = table.keys()
        if (table.sparse or has_names(self.columns)) and any(
            spelling_key(column.name, True) != spelling_key(keys[column.position - 1], True) for column in self.columns
        ):
            return False
        labels = list(cells.labels(own_label).categories)
        found = closest_spellings(labels, self.classes, cells.keep_case)
        if len(found) < len(labels) or len(set(found.values())) < 2:
            return False
        return all(_holds_such_values(cells, column) for column in self.columns)


def _holds_such_values(cells: Cells, column: Column) -> bool:
    index = column.position - 1
    if column.categories is None:
        return cells.is_numeric(index)
    return bool(closest_spellings(cells.categories(index).categories, column.categories, cells.keep_case))


def find_class(label: object, classes: Sequence[str], keep_case: bool) -> str | None:
    """The class that a label from an option or a model stands for."""
    text = str(label).strip()
    number = str(int(label)) if isinstance(label, bool) else text
    spellings = [text, *([number_text(read_number(number).point)] if is_number(number) else [])]
    found = closest_spellings(spellings, classes, keep_case)
    return next((found[each] for each in spellings if each in found), None)
