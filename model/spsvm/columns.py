"""The kernel of the rows near the margin against the basis, kept as far as memory allows and else computed again."""

from typing import NamedTuple

from .backend import Array
from .kernels import Centres, KernelRows
from .rows import slices

_KEPT_BLOCKS = 4
_SUMS_AT_ONCE = 128


class _Block(NamedTuple):
    places: slice
    kept: Array | None


class BasisColumns:
    """K_nJ for the rows `members`, which can be added to."""

    def __init__(self, rows: KernelRows, centres: Centres, cache_bytes: float) -> None:
        self._rows, self._centres, self._room, self._blocks = rows, centres, cache_bytes, list[_Block]()
        self.members = rows.backend.zeros(0, rows.backend.xp.int64)
        self.kept_rows = 0

    def add(self, which: Array) -> None:
        rows, first = self._rows, len(self.members)
        self.members = rows.backend.xp.concat([self.members, which])
        line_bytes = max(self._centres.size, 1) * rows.item_bytes
        count = int(min(len(which), max(self._room, 0) // line_bytes))
        self._room -= count * line_bytes
        self.kept_rows += count
        kept = rows.against(self._centres, which[:count])
        for part in slices(count, _KEPT_BLOCKS * rows.backend.block_bytes // line_bytes):
            self._blocks.append(_Block(slice(first + part.start, first + part.stop), kept[part]))
        for part in rows.blocks(self._centres, len(which) - count):
            self._blocks.append(_Block(slice(first + count + part.start, first + count + part.stop), None))

    def times(self, coefficients: Array) -> Array:
        """K β."""
        backend = self._rows.backend
        narrowed = backend.xp.astype(coefficients, self._rows.dtype)
        parts = backend.threads.map(lambda block: self._values(block) @ narrowed, self._blocks)
        return backend.xp.astype(backend.xp.concat(parts), backend.double)

    def transposed_times(self, weights: Array) -> Array:
        """Kᵀ w."""
        backend = self._rows.backend
        narrowed, total = backend.xp.astype(weights, self._rows.dtype), backend.zeros(self._centres.size)
        for some in slices(len(self._blocks), _SUMS_AT_ONCE):
            for part in backend.threads.map(
                lambda block: narrowed[block.places] @ self._values(block), self._blocks[some]
            ):
                total += part
        return total

    def _values(self, block: _Block) -> Array:
        return self._rows.block(self.members[block.places], self._centres) if block.kept is None else block.kept
