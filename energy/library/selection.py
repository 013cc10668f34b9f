"""Which of a library's cells synthesis may use."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import fmean, median

from svmgen.energy.netlist.cells import MAX_FANOUT
from svmgen.spec import InputError
from svmgen.util.files import PathLike

from .functions import find_buffers
from .liberty import DELAY_TABLES, LibraryCell, read_cells
from .stand_ins import find_stand_ins

log = logging.getLogger(__name__)

_POWER_FLAGS = ("always_on", "is_isolation_cell", "is_level_shifter")
_POWER_KINDS = ("retention_cell", "power_gating_cell", "switch_cell_type")
# Products of area and delay count as alike up to this ratio.
_ALIKE = 1.2


def library_name(files: Sequence[Path]) -> str:
    return " + ".join(map(str, files))


class Library:
    """What synthesis may use of a user's files. One that lacks a kind of cell that every core needs is refused."""

    def __init__(
        self, files: PathLike | Iterable[PathLike], dont_use: str | Iterable[str], more: Collection[str] = ()
    ) -> None:
        """`more` is as for `read_cells`."""
        self.files = tuple(dict.fromkeys(map(Path, [files] if isinstance(files, str | os.PathLike) else files)))
        self.name, self.patterns = library_name(self.files), [dont_use] if isinstance(dont_use, str) else [*dont_use]
        if not (every := read_cells(self.files, more)):
            raise InputError(
                f"{self.name} has no cells." if self.files else "A library needs at least one Liberty file."
            )
        if not any(cell.area > 0 for cell in every):
            raise InputError(f"{self.name} gives no area for its cells.")
        self.left_out = cells_left_out(every, self.patterns)
        self.cells = {cell.name: cell for cell in every if cell.name not in self.left_out}
        self._require("buffer", find_buffers(every))
        self._require("inverter", find_buffers(every, inverting=True))
        self._require("gate of two inputs", [cell for cell in every if _is_gate(cell)])
        self._require("flip-flop", [cell for cell in every if cell.group.of_kind("ff")])
        self.buffer = min(find_buffers(self.cells.values()), key=lambda cell: cell.area)
        self.stand_ins = find_stand_ins(self.cells.values())

    def _require(self, kind: str, found: list[LibraryCell]) -> None:
        if not found:
            raise InputError(f"{self.name} has no {kind}: if the library has more files, give --liberty for each.")
        if not any(cell.name in self.cells for cell in found):
            reasons = ", ".join(sorted({self.left_out[cell.name] for cell in found})).replace("pattern", "--dont-use")
            raise InputError(f"{self.name} has no {kind} that may be used, as all are left out ({reasons}).")


def _is_gate(cell: LibraryCell) -> bool:
    return (len(cell.inputs), len(cell.outputs)) == (2, 1) and not cell.group.of_kind("ff", "latch", "statetable")


def cells_left_out(cells: Sequence[LibraryCell], patterns: Iterable[str]) -> dict[str, str]:
    """Why each cell is left out, by name. The user's patterns come last, so they cannot bring a delay cell back."""
    reasons = {cell.name: reason for cell in cells if (reason := _own_reason(cell))}
    reasons |= {cell.name: "delay" for cell in _delay_cells([cell for cell in cells if cell.name not in reasons])}
    for pattern in (pattern for given in patterns for pattern in re.findall(r"[^\s,]+", given)):
        if not (matching := [cell.name for cell in cells if fnmatchcase(cell.name, pattern)]):
            log.warning(
                "--dont-use %r matches no cell. A pattern must match a whole name in its own case, such as %s.",
                *(pattern, cells[0].name),
            )
        reasons |= dict.fromkeys(matching, "pattern")
    return dict(sorted(reasons.items()))


def _own_reason(cell: LibraryCell) -> str | None:
    group = cell.group
    if group.is_true("dont_use"):
        return "dont_use"
    if (
        any(map(group.is_true, _POWER_FLAGS))
        or any(map(group.get, _POWER_KINDS))
        or any(pin.get("pg_type").startswith("backup") for pin in group.of_kind("pg_pin"))
        or any(pin.is_true("always_on") for pin in group.of_kind("pin"))
    ):
        return "power_management"
    if group.is_true("pad_cell"):
        return "pad"
    # Only its name tells a buffer with a probe point from a plain one.
    if "probe" in cell.name.lower():
        return "probe"
    return None if cell.area > 0 else "no_area"


def _delay_cells(cells: Sequence[LibraryCell]) -> Iterator[LibraryCell]:
    """The buffers and inverters that are slower than an ordinary one, and not smaller by enough to pay for it.

    Liberty has no mark for a cell that is made slow on purpose, and the smallest buffer may well be one.
    """
    pin_loads = [
        float(capacitance) * cell.source.farads
        for cell in cells
        for pin in cell.inputs.values()
        if (capacitance := pin.get("capacitance"))
    ]
    load = MAX_FANOUT * median(pin_loads or [0])
    for inverting in (False, True):
        delays = {cell: delay for cell in find_buffers(cells, inverting) if (delay := _delay(cell, load)) > 0}
        cost = {cell: cell.area * delay for cell, delay in delays.items()}
        # The smallest inverter is weak, but never a delay cell, which needs three stages.
        fitting = [cell for cell in cost if inverting or cost[cell] <= _ALIKE * min(cost.values())]
        if ordinary := min(fitting, key=lambda cell: (cell.area, -delays[cell]), default=None):
            yield from (
                cell for cell in cost if delays[cell] > delays[ordinary] and cost[cell] > _ALIKE * cost[ordinary]
            )


def _delay(cell: LibraryCell, farads: float) -> float:
    """The mean of rise and fall in seconds, after the sharpest input edge in its tables. Zero if it has none."""
    timings = [timing for pin in cell.outputs.values() for timing in pin.of_kind("timing")]
    delays = [cell.source.look_up(table, farads) for timing in timings for table in timing.of_kind(*DELAY_TABLES)]
    return fmean(delays or [0]) * cell.source.seconds
