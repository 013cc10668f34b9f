"""LIBSVM's data files and its C-SVC model files."""

import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svmgen.model.data.libsvm import Line, SparseRows, check_finite, filled_lines, parse_rows
from svmgen.model.data.table import shown
from svmgen.spec import InputError
from svmgen.spec.text import read_text

from .kernels import Kernel
from .machine import KernelMachine
from .rows import Floats, canonical

MAX_BYTES = 2048 * 2**20
LARGEST_LABEL = 2**31 - 1  # LIBSVM keeps labels in an int
_KERNEL_TYPES = {"linear": "linear", "poly": "polynomial", "rbf": "rbf", "sigmoid": "sigmoid"}
_PARAMETERS = {"linear": (), "poly": ("degree", "gamma", "coef0"), "rbf": ("gamma",), "sigmoid": ("gamma", "coef0")}
_KEYS = {
    "svm_type",
    "kernel_type",
    *_PARAMETERS["poly"],
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "nr_sv",
}


class LabelledMachine(NamedTuple):
    machine: KernelMachine
    labels: list[int]


def read_data(path: Path) -> SparseRows:
    rows = parse_rows(str(path), filled_lines(read_text(path, "in LIBSVM's format", MAX_BYTES)))
    if not len(rows.labels):
        raise InputError(f"{path} holds no rows of data.")
    check_finite(str(path), rows)
    return rows


def model_text(model: LabelledMachine) -> str:
    """Every number is written in full, so that the file gives the scores of the machine."""
    machine, kernel, vectors = model.machine, model.machine.kernel, canonical(model.machine.vectors)
    header: dict[str, list[object]] = {
        "svm_type": ["c_svc"],
        "kernel_type": [_KERNEL_TYPES[kernel.name]],
        **{name: [getattr(kernel, name)] for name in _PARAMETERS[kernel.name]},
        "nr_class": [len(model.labels)],
        "total_sv": [vectors.shape[0]],
        "rho": (0 - machine.biases).tolist(),
        "label": list(model.labels),
    }
    if machine.sigmoids is not None:
        header["probA"], header["probB"] = machine.sigmoids.T.tolist()
    header |= {"nr_sv": machine.counts.tolist(), "SV": []}
    lines = [" ".join(map(_spelled, [key, *values])) for key, values in header.items()]
    for coefficients, (start, end) in zip(machine.coefficients.T.tolist(), pairwise(vectors.indptr), strict=True):
        features = zip(vectors.indices[start:end].tolist(), vectors.data[start:end].tolist(), strict=True)
        # LIBSVM's reader needs the space at the end when a vector has no feature.
        lines.append(" ".join([*map(_spelled, coefficients), *(f"{i}:{_spelled(value)}" for i, value in features), ""]))
    return "\n".join(lines) + "\n"


def _spelled(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def read_model(path: Path) -> LabelledMachine:
    text = read_text(path, "a LIBSVM model", MAX_BYTES)
    lines = filled_lines(text)
    header = _Header(path, lines)
    kernel = header.kernel()
    [classes], [total] = header.whole("nr_class", 1, least=1), header.whole("total_sv", 1)
    labels, counts = header.whole("label", classes, least=-LARGEST_LABEL - 1), header.whole("nr_sv", classes)
    if len(set(labels)) < classes:
        raise header.fault("label", "a label stands twice")
    if sum(counts) != total:
        raise header.fault("nr_sv", f"these add up to {sum(counts):,}, but total_sv is {total:,}")
    pairs = classes * (classes - 1) // 2
    biases, sigmoids = -header.numbers("rho", pairs), None
    if "probA" in header or "probB" in header:
        sigmoids = np.column_stack([header.numbers("probA", pairs), header.numbers("probB", pairs)])

    coefficients: list[Floats] = []

    def without_coefficients() -> Iterator[Line]:
        for number, line in lines:
            if len(coefficients) == total:
                raise InputError(f"{path}, line {number}: there are more vectors than the {total:,} of total_sv.")
            words = line.split(maxsplit=classes - 1)
            coefficients.append(_numbers(f"{path}, line {number}", words[: classes - 1], classes - 1, "coefficient"))
            yield number, " ".join(["0", *words[classes - 1 :]])

    vectors = parse_rows(str(path), without_coefficients(), label_columns=classes - 1)
    if len(coefficients) < total:
        last = text.rstrip().count("\n") + 1
        raise InputError(f"{path}, line {last}: the file ends after {len(coefficients):,} of its {total:,} vectors.")
    check_finite(str(path), vectors)
    by_vector = np.reshape(coefficients, (total, classes - 1))
    return LabelledMachine(KernelMachine(kernel, vectors.x, np.array(counts), by_vector.T, biases, sigmoids), labels)


class _Header:
    """The lines before `SV`, by their first word."""

    def __init__(self, path: Path, lines: Iterator[Line]) -> None:
        self._path, self._entries = path, dict[str, tuple[int, list[str]]]()
        self._end = 1
        for self._end, line in lines:
            key, *words = line.split()
            if key == "SV":
                break
            if key not in _KEYS or key in self:
                cause = "stands twice" if key in self else "starts no line of a LIBSVM model's header"
                raise InputError(f"{path}, line {self._end}: {shown(key)} {cause}.")
            self._entries[key] = self._end, words
            if key == "svm_type" and words != ["c_svc"]:
                raise self.fault(key, f"only c_svc is supported, and this model is {shown(' '.join(words))}")
        else:
            raise InputError(f"{path}, line {self._end}: the file ends before the line SV.")
        self._words("svm_type")

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def _words(self, key: str) -> list[str]:
        if key not in self:
            raise InputError(f"{self._path}, line {self._end}: the header ends without {key}.")
        return self._entries[key][1]

    def fault(self, key: str, cause: str) -> InputError:
        return InputError(f"{self._path}, line {self._entries[key][0]}: {cause}.")

    def numbers(self, key: str, count: int) -> Floats:
        words = self._words(key)
        return _numbers(f"{self._path}, line {self._entries[key][0]}", words, count, "value")

    def whole(self, key: str, count: int, least: int = 0) -> list[int]:
        values = self.numbers(key, count)
        if not all(value.is_integer() and least <= value <= LARGEST_LABEL for value in values):
            raise self.fault(key, f"{key} takes whole numbers from {least:,} to {LARGEST_LABEL:,}")
        return [int(value) for value in values]

    def kernel(self) -> Kernel:
        names, given = {spelled: name for name, spelled in _KERNEL_TYPES.items()}, " ".join(self._words("kernel_type"))
        if (name := names.get(given)) is None:
            raise self.fault("kernel_type", f"the kernel must be {' or '.join(names)}, not {shown(given)}")
        real = {key: float(self.numbers(key, 1)[0]) for key in _PARAMETERS[name]}
        if real.get("gamma", 0) < 0:
            raise self.fault("gamma", "gamma is negative")
        degree = self.whole("degree", 1)[0] if "degree" in real else 3
        return Kernel(name, real.get("gamma", 1.0), degree, real.get("coef0", 0.0))


def _numbers(where: str, words: list[str], count: int, noun: str) -> Floats:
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
