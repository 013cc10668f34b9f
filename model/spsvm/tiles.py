"""The kernel matrix among the rows inside the margin, of which only the lower half is kept, in square tiles."""

from collections.abc import Callable

from .backend import Array
from .kernels import KernelRows
from .rows import slices

Product = Callable[[Array], Array]


class Tiles:
    """Gives the matrix among some rows, whole or as a function that multiplies by it, and the scores of all rows."""

    def __init__(self, rows: KernelRows) -> None:
        backend = rows.backend
        # A product reads each tile twice, and should find it in the processor's cache the second time.
        self._tile_bytes = min(backend.block_bytes / 2, rows.block_bytes / backend.threads.count / 8)
        self._rows, self._side, self._most_tiles = rows, int((self._tile_bytes / rows.item_bytes) ** 0.5), 0
        self._empty_store()

    def allow(self, cache_bytes: float) -> None:
        """Tiles that so much memory cannot hold are computed again for each product."""
        self._most_tiles = int(cache_bytes // self._tile_bytes)
        if len(self._store) > self._most_tiles:
            self._empty_store()

    def _empty_store(self) -> None:
        self._store = self._rows.backend.empty((0, self._side**2), self._rows.dtype)

    def square(self, which: Array) -> Array:
        self._empty_store()  # there is no room for both
        return self._rows.against(self._rows.centres(which), which)

    def product(self, which: Array) -> Product:
        """It holds until the next one is asked for."""
        backend, parts = self._rows.backend, list(slices(len(which), self._side))
        strips = [self._rows.subset(which[part]) for part in parts]
        centres = [strip.centres(slice(None)) for strip in strips]
        wanted = [(line, column) for line in range(len(parts)) for column in range(line + 1)][: self._most_tiles]
        if len(self._store) < len(wanted):  # new memory is slow to touch, so the store is used again
            self._empty_store()
            self._store = backend.empty((min(len(wanted) * 5 // 4, self._most_tiles), self._side**2), self._rows.dtype)

        def keep(index: int) -> Array:
            line, column = wanted[index]
            out = self._store[index, : strips[line].count * strips[column].count].reshape(strips[line].count, -1)
            return strips[line].block(slice(None), centres[column], out=out)

        kept = dict(zip(wanted, backend.threads.map(keep, range(len(wanted))), strict=True))

        def multiply(coefficients: Array) -> Array:
            narrowed, total = backend.array(coefficients, self._rows.dtype), backend.zeros(len(which))

            def sweep(line: int) -> Array:
                result, across = backend.empty((parts[line].stop,), narrowed.dtype), 0
                for column, part in enumerate(parts[: line + 1]):
                    tile = kept.get((line, column))
                    tile = strips[line].block(slice(None), centres[column]) if tile is None else tile
                    across = across + tile @ narrowed[part]
                    result[part] = across if column == line else narrowed[parts[line]] @ tile
                return result

            for result in backend.threads.map(sweep, range(len(parts))[::-1]):
                total[: len(result)] += result
            return total

        return multiply

    def scores(self, which: Array, coefficients: Array, own_scores: Array = None) -> Array:
        """`own_scores` are those of the rows `which`, if they are known."""
        rows, xp = self._rows, self._rows.backend.xp
        if own_scores is None:
            return rows.times(rows.centres(which), coefficients)
        scores, is_other = rows.backend.zeros(rows.count), ~rows.backend.zeros(rows.count, xp.bool)
        scores[which], is_other[which] = own_scores, False
        others = xp.nonzero(is_other)[0]
        scores[others] = rows.times(rows.centres(which), coefficients, others)
        return scores
