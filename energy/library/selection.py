"""Which of a library's cells synthesis may use."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from statistics import fmean, median

import numpy as np

from svmgen.energy.netlist.cells import MAX_FANOUT

from .functions import find_buffers
from .liberty import DELAY_TABLES, LibraryCell
from .syntax import Group
from .writing import is_load_axis, template_of

log = logging.getLogger(__name__)

_POWER_FLAGS = ("always_on", "is_isolation_cell", "is_level_shifter")
_POWER_KINDS = ("retention_cell", "power_gating_cell", "switch_cell_type")
# Products of area and delay count as alike up to this ratio.
_ALIKE = 1.2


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
        for pin in cell.group.pins_of("input")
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
    timings = cell.group.pins_of("output")[0].of_kind("timing")
    tables = [table for timing in timings for table in timing.of_kind(*DELAY_TABLES)]
    delays = [_at_load(table, template_of(table, cell.source), farads / cell.source.farads) for table in tables]
    return fmean(delays or [0]) * cell.source.seconds


def _at_load(table: Group, template: Group, load: float) -> float:
    axes = [table.numbers(f"index_{index}") or template.numbers(f"index_{index}") for index in "123"]
    shape, values = [len(axis) or 1 for axis in axes], table.numbers("values")
    if len(values) != np.prod(shape):
        return 0
    for place, index in enumerate("123"):
        if is_load_axis(template, index) and len(loads := axes[place]) == len(set(loads)) > 1:
            delays = np.moveaxis(np.reshape(values, shape), place, 0)[:, 0, 0]
            low = int(np.clip(np.searchsorted(loads, load) - 1, 0, len(loads) - 2))  # past its ends too
            return float(delays[low] + (load - loads[low]) * np.diff(delays)[low] / np.diff(loads)[low])
    return values[0]
