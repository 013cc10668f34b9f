"""LIBSVM's data files and its C-SVC model files."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svmgen.model.data.libsvm import (
    Line,
    ModelHeader,
    SparseRows,
    check_finite,
    filled_lines,
    finite_numbers,
    parse_rows,
)
from svmgen.model.data.table import shown
from svmgen.spec import InputError
from svmgen.util.text import read_text

from .kernels import Kernel
from .machine import KernelMachine
from .rows import Floats, canonical

MAX_BYTES = 2048 * 2**20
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
    return parse_model(path, read_text(path, "a LIBSVM model", MAX_BYTES))


def parse_model(path: Path, text: str, svm_types: Sequence[str] = ("c_svc",)) -> LabelledMachine:
    lines = filled_lines(text)
    header = ModelHeader(path, lines, "LIBSVM", _KEYS, "SV", {"svm_type": svm_types})
    kernel = _kernel(header)
    classes = len(labels := header.labels())
    [total], counts = header.whole("total_sv", 1), header.whole("nr_sv", classes)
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
            coefficients.append(
                finite_numbers(f"{path}, line {number}", words[: classes - 1], classes - 1, "coefficient")
            )
            yield number, " ".join(["0", *words[classes - 1 :]])

    vectors = parse_rows(str(path), without_coefficients(), label_columns=classes - 1)
    if len(coefficients) < total:
        last = text.rstrip().count("\n") + 1
        raise InputError(f"{path}, line {last}: the file ends after {len(coefficients):,} of its {total:,} vectors.")
    check_finite(str(path), vectors)
    by_vector = np.reshape(coefficients, (total, classes - 1))
    return LabelledMachine(KernelMachine(kernel, vectors.x, np.array(counts), by_vector.T, biases, sigmoids), labels)


def _kernel(header: ModelHeader) -> Kernel:
    names, given = {spelled: name for name, spelled in _KERNEL_TYPES.items()}, " ".join(header.words("kernel_type"))
    if (name := names.get(given)) is None:
        raise header.fault("kernel_type", f"the kernel must be {' or '.join(names)}, not {shown(given)}")
    real = {key: float(header.numbers(key, 1)[0]) for key in _PARAMETERS[name]}
    if real.get("gamma", 0) < 0:
        raise header.fault("gamma", "gamma is negative")
    degree = header.whole("degree", 1)[0] if "degree" in real else 3
    return Kernel(name, real.get("gamma", 1.0), degree, real.get("coef0", 0.0))
