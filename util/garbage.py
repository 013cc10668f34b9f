"""Keeps Python's collector of cycles from scanning large structures again and again."""

import atexit
import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
ours_alone = threading.Event()  # set where no code of a user's runs in this process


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
    ours_alone.set()
    gc.freeze()
    atexit.register(gc.freeze)  # or Python would scan everything once more as it exits
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def collect_garbage_at_exit() -> None:
    """Let Python free the cycles among newer objects as it exits, which `collect_garbage_seldom` stops."""
    atexit.unregister(gc.freeze)
