"""A MATLAB file as a table, whose columns are those of its longest variables."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmgen.spec import InputError
from svmgen.util.errors import warn
from svmgen.util.text import read_content

from .formats import damage_named, read_table
from .table import FEWER_ROWS, MAX_BYTES, Table, check_size, listed

_RECORD_NUMBER = re.compile(r"^[A-Za-z]*\d+_(?=[A-Za-z])")  # as in X118_DE_time, which differs from file to file


def read_matlab(path: Path) -> Table:
    from scipy.io import loadmat, whosmat

    source, content = str(path), read_content(path, MAX_BYTES, FEWER_ROWS)
    if content.startswith((b"MATLAB 7.3", b"\x89HDF")):
        raise InputError(f"{source} is a MATLAB file of version 7.3, which SciPy does not read: save it with -v7.")
    with damage_named(source), warnings.catch_warnings(action="ignore"):
        check_size(source, sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(content))), 1)
        arrays = dict(_arrays(loadmat(io.BytesIO(content), simplify_cells=True)))
    if not arrays:
        raise InputError(f"{source} holds no vector or matrix of real numbers.")
    rows = max(map(len, arrays.values()))
    if shorter := [name for name, array in arrays.items() if 2 * len(array) > rows > len(array)]:
        warn("%s: %s has fewer than the %d samples of the rest, and is left out.", source, listed(shorter), rows)
    arrays = {name: array for name, array in arrays.items() if len(array) == rows}
    if len(bare := {_RECORD_NUMBER.sub("", name): array for name, array in arrays.items()}) == len(arrays):
        arrays = bare
    check_size(source, rows, sum(array.shape[1] for array in arrays.values()))
    columns = {
        name + f" {index + 1}" * (array.shape[1] > 1): column
        for name, array in arrays.items()
        for index, column in enumerate(array.T)
    }
    # A lone variable goes by its columns' positions, whatever it is called in the next file.
    return replace(read_table(pd.DataFrame(columns), source, None, None), has_header=len(arrays) > 1)


def _arrays(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Each vector and matrix, also within structs, with time along its longer side."""
    structs = sum(isinstance(value, Mapping) for value in variables.values())
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _arrays(value, prefix + f"{name}." * (structs > 1))
        elif isinstance(value, np.ndarray) and value.ndim in (1, 2) and value.size > 1:
            is_text = value.dtype.kind in "OU" and all(isinstance(cell, str) for cell in value.flat)
            if is_text or value.dtype.kind in "biuf":
                matrix = value.reshape(len(value), -1)
                yield prefix + name, matrix if len(matrix) >= matrix.shape[1] else matrix.T
