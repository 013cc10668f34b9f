"""LIBSVM's rows, and the header that the model files of LIBSVM and LIBLINEAR have in common.

A row is a label, then index:value for each feature that is not zero. `spsvm-train` reads with this too, and
scikit-learn's parser takes longer to import than a short file takes to learn.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError
from svmgen.util.errors import warn

from .table import check_size, shown

Line = tuple[int, str]
_BATCH_CHARACTERS = 1 << 20
_INDICES = 2**31
_QUERY = re.compile(rb"^(\S++)[^\S\n]++qid[^\s:]*+:\S*+", re.M)  # of ranking, which a classifier has no use for
_ROWS = re.compile(rb"(?:[+-9A-z]++(?:[ \t\v\f\r]++[-+0-9_]++:[+-9A-z]++)*+(?:\n|\Z))++")  # `float` checks the rest
_FEW_ROWS = 20  # which may all lack one feature by chance
LARGEST_LABEL = 2**31 - 1  # both keep labels in an int


class SparseRows(NamedTuple):
    """Column i of the CSR array is the file's index i, so that files from zero and from one both keep their meaning."""

    x: Any
    labels: NDArray[np.float64]
    lines: NDArray[np.int64]


def filled_lines(text: str) -> Iterator[Line]:
    """The lines that hold more than a comment, with their numbers."""
    start, number = 0, 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        line, start, number = text[start:end].partition("#")[0].strip(), end, number + 1
        if line:
            yield number, line


def parse_rows(source: str, lines: Iterable[Line], label_columns: int = 1, dense: bool = False) -> SparseRows:
    """`label_columns` is how many columns the label stood for in the file, for messages.

    Rows that will be made `dense` are refused as soon as they pass the limit on cells.
    """
    from scipy import sparse

    parts, count = [], 0
    for batch in _batches(lines):
        parts.append(_parse_batch(source, batch, label_columns))
        if dense:
            check_size(source, count := count + len(batch), parts[-1].x.shape[1] - 1)
    if not parts:
        return SparseRows(sparse.csr_array((0, 1)), np.zeros(0), np.zeros(0, np.int64))
    matrices, labels, numbers = zip(*parts, strict=True)
    width = max(matrix.shape[1] for matrix in matrices)
    for matrix in matrices:
        matrix.resize((matrix.shape[0], width))
    return SparseRows(sparse.csr_array(sparse.vstack(matrices)), np.concatenate(labels), np.concatenate(numbers))


def check_finite(source: str, rows: SparseRows) -> None:
    """Refuse a value that is not finite, for readers that cannot drop its row."""
    in_values = np.searchsorted(rows.x.indptr, np.flatnonzero(~np.isfinite(rows.x.data)), side="right") - 1
    if len(faulty := np.union1d(in_values, np.flatnonzero(~np.isfinite(rows.labels)))):
        raise InputError(f"{source}, line {rows.lines[faulty[0]]}: a value is infinite or not a number.")


def warn_of_shifted_indices(source: str, rows: int, own: range, trained: range) -> None:
    """Warn if new rows' indices seem to start elsewhere than a model's. A range starts at 0 if that index is used."""
    if own.start < trained.start:
        warn("%s uses the index 0 and the model does not: one may count from 0, the other from 1.", source)
    elif own.start > trained.start and (own.stop > trained.stop or rows >= _FEW_ROWS):
        warn("The model uses the index 0 and %s does not: one may count from 0, the other from 1.", source)


def index_range(x: Any) -> range:
    """The indices of a CSR array's features, from 0 if it uses that one and else from 1."""
    return range(0 if 0 in x.indices else 1, int(x.indices.max(initial=0)) + 1)


def _batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        if (size := size + len(line[1])) >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _parse_batch(source: str, batch: list[Line], label_columns: int) -> SparseRows:
    from scipy import sparse

    text = "\n".join(line for _, line in batch).encode()
    text = _QUERY.sub(rb"\1", text) if b"qid" in text else text
    with suppress(ValueError):
        if _ROWS.fullmatch(text):
            numbers = np.fromiter(map(float, text.replace(b":", b" ").split()), np.float64)
            starts = np.cumsum([0, *(line.count(b":") for line in text.split(b"\n"))])
            label_places = 2 * starts[:-1] + np.arange(len(batch))
            indices, values = np.delete(numbers, label_places).reshape(-1, 2).T
            if indices.min(initial=0) >= 0 and (last := indices.max(initial=0)) < _INDICES:
                arrays = values.copy(), indices.astype(np.int32), starts.astype(np.int32)
                if (x := sparse.csr_array(arrays, (len(batch), int(last) + 1))).has_canonical_format:
                    return SparseRows(x, numbers[label_places], np.array([number for number, _ in batch]))
    raise InputError(next(filter(None, (_fault(source, *line, label_columns) for line in batch))))


def _fault(source: str, line: int, row: str, label_columns: int) -> str | None:
    """What is wrong with a row, if anything is."""
    previous = -1
    for place, word in enumerate(row.encode().split()):
        if place == 1 and _QUERY.match(row.encode()):
            continue
        index, _, value = word.partition(b":") if place else (b"0", b"", word)
        try:
            float(value)
            if not place or previous < (previous := int(index)) < _INDICES:
                continue
            cause = f"the index in {shown(word.decode())} is out of order or range"
        except ValueError:
            cause = f"{shown(word.decode())} is not {'index:value' if place else 'a numeric label'}"
        return f"{source}, line {line}, column {place + label_columns}: {cause}."
    return None


class ModelHeader:
    """The lines before `last_key`, by their first word. `kinds` has the keys that must take one of some values."""

    def __init__(
        self,
        path: Path,
        lines: Iterator[Line],
        program: str,
        keys: Collection[str],
        last_key: str,
        kinds: Mapping[str, Sequence[str]],
    ) -> None:
        self._path, self._entries = path, dict[str, tuple[int, list[str]]]()
        self._end = 1
        for self._end, line in lines:
            key, *words = line.split()
            if key == last_key:
                break
            if key not in keys or key in self:
                cause = "stands twice" if key in self else f"starts no line of a {program} model's header"
                raise InputError(f"{path}, line {self._end}: {shown(key)} {cause}.")
            self._entries[key] = self._end, words
            if key in kinds and " ".join(words) not in kinds[key]:
                known = " or ".join(kinds[key])
                raise self.fault(key, f"only {known} is supported, and this model is {shown(' '.join(words))}")
        else:
            raise InputError(f"{path}, line {self._end}: the file ends before the line {last_key}.")
        for key in kinds:
            self.words(key)

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def words(self, key: str) -> list[str]:
        if key not in self:
            raise InputError(f"{self._path}, line {self._end}: the header ends without {key}.")
        return self._entries[key][1]

    def fault(self, key: str, cause: str) -> InputError:
        return InputError(f"{self._path}, line {self._entries[key][0]}: {cause}.")

    def numbers(self, key: str, count: int) -> Floats:
        words = self.words(key)
        return finite_numbers(f"{self._path}, line {self._entries[key][0]}", words, count, "value")

    def labels(self) -> list[int]:
        """One for each class."""
        [classes] = self.whole("nr_class", 1, least=1)
        if len(set(labels := self.whole("label", classes, least=-LARGEST_LABEL - 1))) < classes:
            raise self.fault("label", "a label stands twice")
        return labels

    def whole(self, key: str, count: int, least: int = 0) -> list[int]:
        values = self.numbers(key, count)
        if not all(value.is_integer() and least <= value <= LARGEST_LABEL for value in values):
            raise self.fault(key, f"{key} takes whole numbers from {least:,} to {LARGEST_LABEL:,}")
        return [int(value) for value in values]


def finite_numbers(where: str, words: list[str], count: int, noun: str) -> Floats:
    if len(words) != count:
        raise InputError(f"{where}: it has {len(words):,} {noun}{'s' * (len(words) != 1)}, and needs {count:,}.")
    values = np.empty(count)
    for place, word in enumerate(words):
        try:
            values[place] = float(word)
        except ValueError:
            values[place] = math.nan
        if not math.isfinite(values[place]):
            raise InputError(f"{where}: each {noun} here must be a finite number, and {shown(word)} is not.")
    return values
