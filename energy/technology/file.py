"""The technology file: a process's parameters for equations (5) and (6), and its cells' tables."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from svmgen.spec import InputError
from svmgen.util.errors import warn
from svmgen.util.files import PathLike, check_format, write_output
from svmgen.util.text import read_text

from .ranges import all_in_range, in_range
from .tables import CellTables

FORMAT = "svmgen-technology"
VERSION = 2
SHIPPED = {
    name: Path(__file__).with_name(f"freepdk45_{name.replace('-', '_')}.toml")
    for name in ("nominal", "slow", "fast", "low-leakage")
} | {"sky130": Path(__file__).with_name("sky130.toml")}
_MAX_BYTES = 2**24
_REQUIRED = ("name", "source", "alpha", "beta", "c_fa_f", "s_v_per_decade", "vdd_v", "i_on_a")
_RECORDS = ("fit_errors", "failing_cells", "made")


@dataclass(frozen=True, kw_only=True)
class Technology:
    """The paper's α, β, C_FA, S and I_ON(Vdd) in SI units, and where they came from.

    `characterize` adds the tables that the activity model needs, and the file's three records of how it went.
    """

    name: str
    source: str
    alpha: float
    beta: float
    c_fa_f: float
    s_v_per_decade: float
    vdd_v: tuple[float, ...]
    i_on_a: tuple[float, ...]
    fit_errors: Mapping[str, float] = field(default_factory=dict, compare=False)
    failing_cells: Mapping[str, list[str]] = field(default_factory=dict, compare=False)
    made: Mapping[str, Any] = field(default_factory=dict, compare=False)
    _cells: CellTables | None = field(default=None, repr=False, hash=False)
    _outline: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.source, str):
            raise InputError("name and source must be text.")
        if not isinstance(self._outline, str):
            raise InputError("outline must be text.")
        for key in _RECORDS:
            if not isinstance(getattr(self, key), Mapping):
                raise InputError(f"{key} must be a table.")
        for key in ("alpha", "beta", "c_fa_f", "s_v_per_decade"):
            object.__setattr__(self, key, in_range(key, getattr(self, key)))
        for key in ("vdd_v", "i_on_a"):
            object.__setattr__(self, key, all_in_range(key, getattr(self, key), key))
        if len(self.vdd_v) != len(self.i_on_a):
            raise InputError(f"vdd_v has {len(self.vdd_v)} values, but i_on_a has {len(self.i_on_a)}.")
        vdd, current = zip(*sorted(zip(self.vdd_v, self.i_on_a, strict=True)), strict=True)
        for low, high in pairwise(vdd):
            if low == high:
                raise InputError(f"vdd_v lists {low} twice.")
        object.__setattr__(self, "vdd_v", vdd)
        object.__setattr__(self, "i_on_a", current)
        if self._cells and self._cells.of_library and vdd != tuple(self._cells.vdd_v):
            raise InputError(
                "A library has one voltage, so vdd_v must be that of its cells: characterize another corner."
            )
        in_range("delay_s", time_unit(self), "made.time_unit_s")

    @classmethod
    def load(cls, path: PathLike | None = None) -> "Technology":
        """Read a technology file, or a shipped one: "sky130", or of 45 nm "nominal", "slow", "fast" or "low-leakage".

        The default is "nominal".
        """
        file = SHIPPED["nominal"] if path is None else Path(path)
        if str(file) in SHIPPED and not file.is_file():
            file = SHIPPED[str(file)]
        if not file.exists() and not file.suffix:
            raise InputError(f"{file} is neither a file nor one of the shipped technologies: {', '.join(SHIPPED)}.")
        return from_document(_read_toml(file), file)

    def on_current(self, vdd: float) -> float:
        """I_ON, interpolated in its logarithm because it is exponential below threshold."""
        return float(np.exp(np.interp(vdd, self.vdd_v, np.log(self.i_on_a))))


def _read_toml(file: Path) -> dict[str, Any]:
    if not (text := read_text(file, "a technology file", _MAX_BYTES)).strip():
        raise InputError(f"{file} is empty.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        if re.search(r"^\s*library\s*\(", text, re.M):
            raise InputError(
                f"{file} is a cell library: make a technology of it with `svmgen characterize --liberty`."
            ) from None
        # The line's repr shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1][:60] if place else ""
        raise InputError(f"{file} is not valid TOML: {error}{line and f', in {line!r}'}.") from None


def from_document(document: dict[str, Any], file: Path) -> Technology:
    check_format(file, document, FORMAT, VERSION, _REQUIRED)
    if unknown := sorted(set(document) - {"format", "version", "cells", "outline", *_REQUIRED, *_RECORDS}):
        raise InputError(f'{file} has the unknown key "{unknown[0]}".')
    try:
        cells = CellTables.from_document(document["cells"]) if "cells" in document else None
        if cells and (gap := cells.wide_gap):
            warn("%s has no voltage between %g V and %g V, so figures there can be far off.", file, *gap)
        given = {key: document[key] for key in _REQUIRED + _RECORDS if key in document}
        return Technology(**given, _cells=cells, _outline=document.get("outline", ""))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def write_technology(file: Path, document: dict[str, Any], tables: CellTables, origin: str) -> Technology:
    """Round the figures to four digits and write them, if they make a valid file. `origin` says what gave them."""
    import tomlkit

    whole = {"format": FORMAT, "version": VERSION, **document}
    whole |= rounded({key: document[key] for key in _REQUIRED[2:]})
    whole["cells"] = replace(tables, tables=rounded(tables.tables)).to_document()
    try:
        technology = from_document(whole, file)
    except InputError as error:
        raise InputError(f"{origin} give cells that no process has, so this is not written. {error}") from None
    if "outline" in whole:
        whole["outline"] = tomlkit.string(whole["outline"], literal="'''" not in whole["outline"], multiline=True)
    write_output(file, tomlkit.dumps(whole))
    return technology


def rounded(values: Mapping[Any, Any], digits: int = 4) -> dict[Any, Any]:
    shorten = np.vectorize(lambda value: float(f"{value:.{digits}g}"))
    return {key: shorten(value).tolist() for key, value in values.items()}


def printable(path: PathLike) -> str:
    return os.fsencode(path).decode(errors="replace")


def as_technology(technology: Technology | PathLike | None) -> Technology:
    return technology if isinstance(technology, Technology) else Technology.load(technology)


def has_cell_tables(technology: Technology) -> bool:
    return technology._cells is not None


def cell_tables(technology: Technology) -> CellTables:
    if technology._cells is None:
        raise InputError(
            f"The technology {technology.name!r} has no [cells] tables, which the activity model needs: "
            "make them with `svmgen characterize`."
        )
    return technology._cells


def time_unit(technology: Technology) -> Any:
    """In seconds, the unit in which tools that have read its library take times."""
    return technology.made.get("time_unit_s", 1e-9)


def library_outline(technology: Technology) -> str:
    """The Liberty text of the cells that synthesis may use, or nothing if the technology is no library."""
    return technology._outline


def threshold_voltage(technology: Technology) -> float | None:
    """The voltage at which log(I_ON) rises half as steeply as it does far below the threshold.

    That is the usual definition by the ratio of transconductance to current. If the table ends before the slope has
    halved, all of it counts as below the threshold, and this is its highest voltage. A single voltage tells nothing.
    """
    if len(vdd := np.array(technology.vdd_v)) == 1:
        return None
    slopes = np.diff(np.log10(technology.i_on_a)) / np.diff(vdd)
    steepest = max(slopes.max(), 1 / technology.s_v_per_decade)
    # A slope stands for the middle of its step, and the lowest voltage is taken to have the steepest.
    places, slopes = np.append(vdd[0], (vdd[1:] + vdd[:-1]) / 2), np.append(steepest, slopes)
    last = int(np.flatnonzero(slopes > steepest / 2)[-1])
    if last == len(slopes) - 1:
        return float(vdd[-1])
    return round(float(np.interp(steepest / 2, slopes[[last + 1, last]], places[[last + 1, last]])), 3)
