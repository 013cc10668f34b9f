"""The header that the model files of LIBSVM and LIBLINEAR have in common."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError

from .libsvm import Line
from .table import shown

LARGEST_LABEL = 2**31 - 1  # both keep labels in an int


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
