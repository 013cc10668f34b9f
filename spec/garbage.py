"""Keeps Python's collector of cycles from scanning large structures again and again."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """Amaranth and netlists have an object for each bit of each port. Scanning them can take half the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_garbage_seldom() -> None:
    """For a process that is ours alone. By default a tenth of its time goes into scanning what imports have made."""
    gc.freeze()
    atexit.register(gc.freeze)  # or Python would scan everything once more as it exits
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
