"""Dual descent for many small pairs of classes, which would spend half of their time on packing and setting up."""

from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from . import dual
from .backend import Array
from .growth import LOOSEST_TOLERANCE
from .options import Options
from .preparing import Prepared
from .problem import Solution
from .rows import Floats, Indices

if TYPE_CHECKING:
    from .compiled import CompiledRows


class _PackedClass(NamedTuple):
    """Its rows fill whole panels, with a y of 0 for the spare ones. It has a state for each side of a pair."""

    which: Indices
    panels: Array
    states: tuple[Floats, Floats]


class PackedClasses:
    """Each class is packed once, for all of its pairs that are one working set. `members` are its prepared rows."""

    def __init__(self, prepared: Prepared, members: list[Indices], costs: Floats, options: Options) -> None:
        self._rows, self._members, self._costs = cast("CompiledRows", prepared.rows), members, costs
        self._options, self._free_bytes = options, prepared.free_bytes
        self._packed: dict[int, _PackedClass] = {}
        rows, is_many = self._rows, len(members) > 2
        self._is_used = is_many and dual.suits(rows, options.budget, options.tolerance) and rows.packs
        if self._is_used:
            self._is_used = (rows.count + len(members) * rows.panel_rows) * rows.row_bytes < self._free_bytes / 4

    def holds(self, pair: tuple[int, int]) -> bool:
        counts = [len(self._members[each]) for each in pair]
        if not (self._is_used and all(counts)):
            return False
        return dual.set_size(self._rows, sum(counts), self._free_bytes, self._options.cache) >= sum(counts)

    def solve(self, pair: tuple[int, int]) -> Solution | None:
        """None if it gives up. The solution gives its basis as prepared rows."""
        first, second = (self._members[each] for each in pair)
        count = len(first) + len(second)
        gap, most = dual.limits(count, min(self._options.tolerance, LOOSEST_TOLERANCE), self._options.most_steps)
        # Ties go to the earlier row, so the order must not depend on the classes' names.
        sign = 1 if first[0] < second[0] else -1
        one, other = (self._class(each) for each in pair[::sign])
        which = np.concatenate([one.which, other.which])
        state = np.concatenate([one.states[0], other.states[1]], axis=1)
        steps = self._rows.descend_packed(which, (one.panels, other.panels), state, gap, most)
        if not (found := dual.outcome(state, steps < most, steps, count)):
            return None
        return Solution(which[found.basis], sign * found.coefficients, sign * found.bias, found.steps, None)

    def _class(self, label: int) -> _PackedClass:
        if label not in self._packed:
            members = self._members[label]
            places = np.arange(len(members) + -len(members) % self._rows.panel_rows)
            which, y = members.take(places, mode="clip"), 1.0 * (places < len(members))
            first, second = (np.array([side, self._costs[which], 0 * y, -side]) for side in (y, -y))
            self._packed[label] = _PackedClass(which, self._rows.centres(which).dense, (first, second))
        return self._packed[label]
