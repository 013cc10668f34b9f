"""The kernel of all rows against the basis, kept as far as memory allows and else computed again."""

from collections.abc import Iterator
from dataclasses import dataclass

from .backend import Array
from .kernels import KernelRows
from .rows import slices

_GRAM_ROWS = 2048  # enough for a symmetric product to outweigh adding it to the Hessian


@dataclass
class _Panel:
    """The vectors that one round added."""

    columns: slice
    rows: Array
    cached: Array | None


class BasisColumns:
    """K_nJ, with a column of ones in front for the bias."""

    def __init__(self, rows: KernelRows) -> None:
        self._rows, self._panels = rows, list[_Panel]()
        self.width = 1

    def shrink_cache(self, cache_bytes: float) -> float:
        """Keep what fits, and return the room that is left."""
        for panel in self._panels:
            if panel.cached is not None and panel.cached.nbytes <= cache_bytes:
                cache_bytes -= panel.cached.nbytes
            else:
                panel.cached = None
        return cache_bytes

    def extend(self, which: Array, cache_bytes: float) -> None:
        rows = self._rows
        panel = _Panel(slice(self.width, self.width + len(which)), which, None)
        self.width += len(which)
        if len(which) * rows.count * rows.item_bytes <= self.shrink_cache(cache_bytes):
            centres = rows.centres(which)
            panel.cached = rows.backend.empty((rows.count, len(which)), rows.dtype)
            for part in rows.blocks(centres):
                rows.block(part, centres, out=panel.cached[part])
        self._panels.append(panel)

    def times(self, coefficients: Array) -> Array:
        rows, xp = self._rows, self._rows.backend.xp
        result = rows.backend.zeros(rows.count) + coefficients[0]
        for panel in self._panels:
            if panel.cached is None:
                result += rows.times(rows.centres(panel.rows), coefficients[panel.columns])
            else:
                result += panel.cached @ xp.astype(coefficients[panel.columns], rows.dtype)
        return result

    def pieces(self, which: Array) -> Iterator[tuple[Array, Array]]:
        """Some rows in doubles, piece by piece, with their numbers. The caller may overwrite a piece.

        A row that leaves the Hessian must take out just what it put in. So what is not cached is computed in doubles,
        where the last bit does not matter.
        """
        rows, double = self._rows, self._rows.backend.xp.float64
        line_bytes = 8 * self.width
        step = min(max(_GRAM_ROWS, rows.backend.block_bytes // line_bytes), max(rows.block_bytes // line_bytes, 1))
        buffer = rows.backend.empty((min(step, len(which)), self.width), double)
        centres = [rows.centres(panel.rows, double) if panel.cached is None else None for panel in self._panels]
        for part in slices(len(which), step):
            chosen = which[part]
            piece = buffer[: len(chosen)]
            piece[:, 0] = 1
            for panel, panel_centres in zip(self._panels, centres, strict=True):
                if panel.cached is not None:
                    piece[:, panel.columns] = panel.cached[chosen]
                    continue
                for some in rows.blocks(panel_centres, len(chosen)):
                    piece[some, panel.columns] = rows.block(chosen[some], panel_centres)
            yield chosen, piece
