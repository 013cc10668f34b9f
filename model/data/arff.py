"""Weka's ARFF files. SciPy's reader gives no line numbers, passes over extra values, and refuses text beyond ASCII."""

import re

import numpy as np

from svmgen.spec import InputError

from .delimited import check_cell_count, records
from .grid import filled_rows, rectangle
from .table import Table, shown

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
# Outside quotes, % starts a comment. Straight after a digit it is a percentage, unless words follow.
_COMMENT = re.compile(rf"(?<![^\s,{{])({_QUOTED})|(?<!\d)%.*|%[ \t]*[^\W\d].*")


def read_arff(source: str, text: str) -> Table:
    if not (marker := re.search(r"^[ \t]*@data\b.*\n?", text, re.I | re.M)):
        raise InputError(f"{source} has no @data line.")
    names: list[str] = []
    nominal: dict[int, tuple[str, ...] | None] = {}
    for line, declaration in enumerate(text[: marker.start()].split("\n"), start=1):
        if found := _ATTRIBUTE.match(declaration):
            kind = _without_comments(found[2]).strip()
            if kind.startswith("{"):
                quote = '"' if re.search(r'[{,]\s*"', kind) else "'"
                values = kind[1 : kind.rfind("}")].replace("\t", " ")
                _, declared = next(records(source, values + " ", ",", line, quotechar=quote, escapechar="\\"))
                nominal[len(names)] = tuple(declared)
            elif re.match("string|date", kind, re.I):
                nominal[len(names)] = None
            elif not re.match("numeric|real|integer", kind, re.I):
                raise InputError(f"{source}, line {line}: the attribute type {shown(kind)} is not supported.")
            names.append(found[1].strip("'\""))
    body = text[marker.end() :]
    check_cell_count(source, body, "," if "," in body else " ")
    body = _without_comments(body)
    if body.lstrip().startswith("{"):
        raise InputError(f"{source} is sparse ARFF, which is not supported: save it as plain ARFF or LIBSVM.")
    quote = '"' if re.search(r'(^|,)[ \t]*"', body, re.M) and not re.search(r"(^|,)[ \t]*'", body, re.M) else "'"
    delimiter = "," if "," in body else " "
    first_line = text.count("\n", 0, marker.end()) + 1
    rows = filled_rows(source, records(source, body, delimiter, first_line, quotechar=quote, escapechar="\\"))
    grid = np.array(rectangle(source, rows, len(names)), object)
    keel = re.search(r"^[ \t]*@outputs?[ \t](.*)", text[: marker.start()], re.I | re.M)
    declared_outputs = [name.strip(" \t'\"") for name in keel[1].split(",")] if keel else []
    outputs = tuple(index for index, name in enumerate(names) if name in declared_outputs)
    lines = np.array([line for line, _ in rows])
    return Table(source, names, list(grid.T), lines, outputs=outputs, nominal=nominal, decimal=".")


def _without_comments(text: str) -> str:
    return _COMMENT.sub(r"\1", text) if "%" in text else text
