"""The model files of LIBLINEAR, and of LIBSVM with the linear or the RBF kernel."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data.libsvm import Line, ModelHeader, filled_lines, finite_numbers, index_range
from svmgen.model.data.table import MAX_BYTES, MAX_COLUMNS, shown
from svmgen.model.golden.arrays import Floats
from svmgen.model.spsvm.libsvm_files import parse_model
from svmgen.model.spsvm.machine import KernelMachine
from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASSES, MAX_DIM
from svmgen.util.text import decode, read_content

from .foreign import ONE_AGAINST_ONE, OTHER_KERNEL, ForeignKernel, ForeignLinear, ForeignModel

_WANTED = "a LIBLINEAR or LIBSVM model"
# Pickle's protocols from 2, its earlier ones, and what joblib compresses with: zlib, bzip2, xz, lzma and lz4.
_PICKLE = re.compile(
    rb"\x80[\x02-\x05]|\(?(?:[dlp]\w*\n)*c(?:copy_?reg|sklearn|numpy)|x[\x01\x5e\x9c\xda]|BZh|\xfd7zXZ|\]\0\0|\x04\"M\x18"
)
_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib"}
_CLASSIFIERS = {
    *("L2R_LR", "L2R_LR_DUAL", "L1R_LR", "MCSVM_CS"),
    *("L2R_L2LOSS_SVC", "L2R_L2LOSS_SVC_DUAL", "L2R_L1LOSS_SVC_DUAL", "L1R_L2LOSS_SVC"),
}
_LIBLINEAR_KEYS = {"solver_type", "nr_class", "label", "nr_feature", "bias", "rho"}


def read_model_file(path: Path) -> ForeignModel:
    content = read_content(path, MAX_BYTES)
    text = "" if _PICKLE.match(content) else decode(str(path), content, _WANTED)
    if kind := re.search(r"^[ \t]*(solver|svm)_type[ \t]+(\S+)", text, re.M):
        if re.search("SVR|ONE_?CLASS", kind[2], re.I):
            job = "regression" if "SVR" in kind[2].upper() else "one-class"
            raise InputError(f"{path} is a {job} model ({shown(kind[2])}), and a core needs a classifier.")
        return _from_liblinear(path, filled_lines(text)) if kind[1] == "solver" else _from_libsvm(path, text)
    if _PICKLE.match(content) or _PICKLE_SUFFIXES & {suffix.lower() for suffix in path.suffixes}:
        raise InputError(
            f"{path} looks like a pickle, which svmgen does not load because that can run any code: if you trust it, "
            "load it in Python and call design_core(data, folder, model=estimator)."
        )
    raise InputError(f"{path} is not {_WANTED}: it has no line solver_type or svm_type.")


def _from_liblinear(path: Path, lines: Iterator[Line]) -> ForeignModel:
    header = ModelHeader(path, lines, "LIBLINEAR", _LIBLINEAR_KEYS, "w", {})
    if (solver := " ".join(header.words("solver_type"))) not in _CLASSIFIERS:
        raise header.fault("solver_type", f"{shown(solver)} is none of LIBLINEAR's classifiers")
    labels, [dim], [bias] = header.labels(), header.whole("nr_feature", 1), header.numbers("bias", 1)
    _check_size(path, classes := len(labels), dim)

    # A line for each feature, and with -B one more for the constant feature whose value is `bias`.
    wanted, columns = dim + int(bias >= 0), 1 if classes == 2 and solver != "MCSVM_CS" else classes
    rows: list[Floats] = []
    for number, line in lines:
        if len(rows) == wanted:
            raise InputError(f"{path}, line {number}: there are more than the header's {wanted:,} lines of weights.")
        rows.append(finite_numbers(f"{path}, line {number}", line.split(), columns, "weight"))
    if len(rows) < wanted:
        raise InputError(f"{path} ends after {len(rows):,} of its {wanted:,} lines of weights.")
    # Of two classes LIBLINEAR looks at the first score alone, also where Crammer-Singer has stored two.
    table = np.reshape(rows, (wanted, columns)).T[: 1 if classes == 2 else None]
    biases = bias * table[:, dim] if bias >= 0 else np.zeros(len(table))
    return _model(f"the LIBLINEAR model {path}", labels, table[:, :dim], biases, first_index=1, takes_index_zero=False)


def _from_libsvm(path: Path, text: str) -> ForeignModel:
    if (kernel := re.search(r"^[ \t]*kernel_type[ \t]+(\S+)", text, re.M)) and kernel[1] not in ("linear", "rbf"):
        raise InputError(f"{path} {OTHER_KERNEL.format(shown(kernel[1]))}: train with -t 0 or -t 2.")
    machine, labels = parse_model(path, text, svm_types=("c_svc", "nu_svc"))
    if len(labels) > 2 and machine.kernel.name == "linear":
        raise InputError(f"{path} {ONE_AGAINST_ONE.format(len(labels))}: train with LIBLINEAR instead.")
    first_index = index_range(machine.vectors).start
    _check_size(path, len(labels), machine.vectors.shape[1] - first_index)
    if machine.kernel.name == "rbf":
        return _kernel_model(f"the LIBSVM model {path}", labels, machine, first_index)
    weights = np.asarray(machine.coefficients @ machine.vectors)[:, first_index:]
    return _model(f"the LIBSVM model {path}", labels, weights, machine.biases, first_index, takes_index_zero=True)


def _kernel_model(source: str, labels: list[int], machine: KernelMachine, first_index: int) -> ForeignModel:
    used = np.bincount(machine.vectors.nonzero()[1], minlength=machine.vectors.shape[1])[first_index:] > 0
    if not (used.any() and machine.coefficients.any() and machine.kernel.gamma):
        raise InputError(f"In {source}, gamma or all vectors or coefficients are zero, so it has learned nothing.")
    return ForeignKernel(
        vectors=machine.vectors.shape[0],
        source=source,
        labels=tuple(labels),
        needs=used,
        first_index=first_index,
        takes_index_zero=True,
        choose=lambda x: machine.predict(np.pad(x, ((0, 0), (first_index, 0)))),
    )


def _check_size(path: Path, classes: int, dim: int) -> None:
    if not 2 <= classes <= MAX_CLASSES:
        raise InputError(f"{path} has {classes:,} class{'es' * (classes > 1)}, and a core takes 2 to {MAX_CLASSES}.")
    if dim > MAX_COLUMNS:
        raise InputError(f"{path} has {dim:,} features, and a core takes at most {MAX_DIM:,}.")


def _model(
    source: str, labels: list[int], weights: Floats, biases: Floats, first_index: int, takes_index_zero: bool
) -> ForeignModel:
    """In both programs, a score above zero gives the first of two labels, and of more the first best one wins."""

    def choose(x: Floats) -> NDArray[np.intp]:
        scores = x @ weights.T + biases
        return np.asarray(scores[:, 0] > 0 if len(labels) == 2 else scores.argmax(axis=1), np.intp)

    return ForeignLinear(
        source=source,
        labels=tuple(labels[::-1] if len(labels) == 2 else labels),
        weights=weights,
        biases=biases,
        first_index=first_index,
        takes_index_zero=takes_index_zero,
        choose=choose,
    )
