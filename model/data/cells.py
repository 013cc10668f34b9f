"""Gives a table's cells their meaning: numbers, categories or missing values."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError

from .spelling import (
    MISSING,
    PRINTED_NAN,
    WITH_UNIT,
    closest_spellings,
    commonest_spellings,
    is_missing_number,
    is_number,
    number_text,
    read_number,
    sorted_values,
)
from .table import Table, shown

# A column such as doors = 2, 3, 4, 5more has at most this many values. With more, text among numbers is a slip.
_FEW_VALUES = 12
LARGEST = 1e150  # past this, a variance overflows


class _TextColumn:
    """A column's different texts, each read once."""

    def __init__(self, cells: NDArray[Any]) -> None:
        self.codes, self.texts = pd.factorize(cells)
        readings = np.array([read_number(text) for text in self.texts], np.float64)
        self.point: Floats = readings[:, 0]
        self.comma: Floats = readings[:, 1]
        self.is_number = ~(np.isnan(self.point) & np.isnan(self.comma))
        self.is_missing = np.zeros(len(self.texts), bool)
        self.is_word = ~self.is_number
        for index in np.flatnonzero(self.is_word):
            self.is_missing[index] = self.texts[index].lower() in MISSING
            self.is_word[index] = not is_missing_number(self.texts[index])
        self.marks = {"."} if (self.is_number & np.isnan(self.comma)).any() else set()
        self.marks |= {","} if (self.is_number & np.isnan(self.point)).any() else set()
        self.bare = self._without_units()

    def _without_units(self) -> "_TextColumn":
        """The numbers alone, if each has the same name before it or unit after it, as in `ax:0.5` and `24 lx`."""
        dress, bare = None, self.texts.copy()
        if self.is_number.any() or not self.is_word.any():
            return self
        for index in np.flatnonzero(self.is_word):
            found = WITH_UNIT.fullmatch(self.texts[index])
            if not found or (dress := dress or found.group(1, 3)) != found.group(1, 3) or not is_number(found[2]):
                return self
            bare[index] = found[2]
        # On its own, 1O or 0xFF is more likely a slip or a code than a number with a unit.
        is_code = dress and dress[1][:1].isalpha() and self.is_word.sum() < 3
        return self if is_code else _TextColumn(bare[self.codes])

    def first_row(self, among: NDArray[np.bool_]) -> int:
        return int(among[self.codes].argmax())

    def is_numeric(self) -> bool:
        counts = np.bincount(self.codes)
        numbers, words = counts[self.is_number].sum(), counts[self.is_word].sum()
        if not words:
            return bool(numbers) or all(map(PRINTED_NAN.fullmatch, self.texts[~self.is_missing]))
        if len(self.texts) <= _FEW_VALUES and words > self.is_word.sum():
            return False
        return bool(numbers >= words)


class Cells:
    """Reads the wanted columns of a table. The others, which are dropped, can hold anything."""

    def __init__(self, table: Table, wanted: Iterable[int | None], keep_case: bool) -> None:
        self.table, self.keep_case = table, keep_case
        self._categories: dict[int, pd.Categorical] = {}
        self._vocabularies: dict[int, tuple[str, ...]] = {}
        self._tallies: dict[int, NDArray[np.int64]] = {}
        present = {index: table.columns[index] for index in wanted if index is not None}
        self._text = {index: _TextColumn(column) for index, column in present.items() if column.dtype == object}
        self._marks = {mark for each in self._text.values() if each.bare.is_numeric() for mark in each.bare.marks}

    def is_numeric(self, index: int) -> bool:
        return index not in self.table.nominal and (index not in self._text or self._text[index].bare.is_numeric())

    def numbers(self, index: int) -> Floats:
        """A column's values, NaN where missing."""
        table = self.table
        if index in self._text:
            column = self._text[index].bare
            if column.is_word.any():
                row = column.first_row(column.is_word)
                raise InputError(
                    f"{table.place(row, index)}: {shown(table.columns[index][row])} is not a number, "
                    "and this column must hold numbers."
                )
            values: Floats = self._resolved(index, column)[column.codes]
        else:
            values = table.columns[index].astype(np.float64, copy=False)
        if (wild := np.abs(values) > LARGEST).any():
            row = int(wild.argmax())
            fault = "infinite" if np.isinf(values[row]) else "too large"
            raise InputError(f"{table.place(row, index)}: the value is {fault}, so it cannot be scaled.")
        return values

    def categories(self, index: int) -> pd.Categorical:
        """A column as text, in which equal numbers are spelled alike."""
        if index not in self._categories:
            self._categories[index] = self._as_text(index)
        return self._categories[index]

    def labels(self, index: int) -> pd.Categorical:
        """A column of labels as text. Among numbers, all the words for "no value" count as one."""
        values = self.categories(index).copy()
        if self.is_numeric(index):
            values[np.isnan(self.numbers(index))] = None
        return values.remove_unused_categories()

    def vocabulary(self, index: int) -> tuple[str, ...]:
        """A column's different values, sorted, and each in its commonest spelling."""
        if index not in self._vocabularies:
            self._vocabularies[index] = sorted_values(self.spellings(index, self.labels(index)))
        return self._vocabularies[index]

    def spellings(self, index: int, values: pd.Categorical) -> list[str]:
        """The commonest spelling of each of a column's values. Declared values all stay apart."""
        counts = values.value_counts()
        texts = list(counts.index)
        return texts if self.table.nominal.get(index) else commonest_spellings(texts, counts.tolist(), self.keep_case)

    def tally(self, index: int) -> NDArray[np.int64]:
        """How many rows have each of a column's different values."""
        if index not in self._tallies:
            if self.is_numeric(index):
                counts = pd.Series(self.numbers(index)).value_counts(sort=False)
            else:
                counts = self.categories(index).value_counts()
                # All spellings of one value may be meant as two, such as a and A, and must not pass for a constant.
                if 1 < len(known := self.vocabulary(index)) < len(counts):
                    spelled = closest_spellings(counts.index, known, self.keep_case)
                    counts = counts.groupby([spelled[text] for text in counts.index]).sum()
            self._tallies[index] = counts.to_numpy(np.int64)
        return self._tallies[index]

    def distinct(self, index: int) -> int:
        return len(self.tally(index))

    def _as_text(self, index: int) -> pd.Categorical:
        if column := self._text.get(index):
            codes, values = column.codes, self._resolved(index, column, strict=False)
            names = [
                None if missing else number_text(value) if np.isfinite(value) else text
                for text, value, missing in zip(column.texts, values, column.is_missing, strict=True)
            ]
            if declared := self.table.nominal.get(index):
                names = [text if text in declared else name for text, name in zip(column.texts, names, strict=True)]
                if (undeclared := np.array([name not in (None, *declared) for name in names])).any():
                    row = column.first_row(undeclared)
                    value = shown(column.texts[codes[row]])
                    raise InputError(f"{self.table.place(row, index)}: {value} is not among the declared values.")
        else:
            codes, values = pd.factorize(self.numbers(index), use_na_sentinel=False)
            names = [None if np.isnan(value) else number_text(value) for value in values]
        return pd.Categorical(np.array(names, object))[codes]

    def _resolved(self, index: int, column: _TextColumn, strict: bool = True) -> Floats:
        """Each different text's value. Forms such as 1,234 follow the rest of their column, or else of the file."""
        table = self.table
        values: Floats = np.where(np.isnan(column.point), column.comma, column.point)
        ambiguous = (values != column.comma) & ~np.isnan(column.comma)
        marks = {table.decimal} if table.decimal else column.marks or self._marks
        if not ambiguous.any() or marks == {"."}:
            return values
        if marks == {","}:
            return np.where(ambiguous, column.comma, values)
        if not marks and table.likely_decimal:
            ambiguous &= np.array(["," in text for text in column.texts])
        if strict and ambiguous.any():
            row = column.first_row(ambiguous)
            code = column.codes[row]
            raise InputError(
                f"{table.place(row, index)}: {shown(column.texts[code])} could be {number_text(column.point[code])} "
                f"or {number_text(column.comma[code])}, so give --decimal . or --decimal ,"
            )
        return np.where(ambiguous, np.nan, values)
