"""Sharing blocks of work between threads.

BLAS's own threads split each product evenly and spin until all are done, so one busy core stalls them all. They also
leave the exponential to one core. Here BLAS runs on one thread, and whichever of ours is free takes the next block.
"""

import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

_Part = TypeVar("_Part")
_LEAST_PARTS_EACH = 2  # fewer do not repay waking a thread


class Threads:
    """The calling thread, and `count` - 1 more."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count - 1) if count > 1 else None
        self._idle = threading.Semaphore(count - 1)

    def map(self, work: Callable[[_Part], Any], parts: Sequence[_Part], most_threads: float = math.inf) -> list[Any]:
        """The result for each part, in order, so that no sum depends on which thread came first.

        The work may itself call `map`, and then gets the threads that are idle.
        """
        wanted = int(min(self.count, most_threads, len(parts) // _LEAST_PARTS_EACH)) - 1
        helpers = sum(self._idle.acquire(blocking=False) for _ in range(wanted))
        if not (self._pool and helpers):
            return [work(part) for part in parts]
        waiting, results, errors = deque(enumerate(parts)), [None] * len(parts), np.geterr()

        def take_turns() -> None:
            try:
                with np.errstate(**errors):
                    while next_part := _pop(waiting):
                        results[next_part[0]] = work(next_part[1])
            finally:
                waiting.clear()  # an error or Ctrl-C stops the other threads too

        started = [self._pool.submit(take_turns) for _ in range(helpers)]
        for helper in started:
            helper.add_done_callback(lambda _: self._idle.release())
        take_turns()
        for helper in started:
            if not helper.cancel():
                helper.result()
        return results

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


ALONE = Threads()


def _pop(waiting: deque[tuple[int, _Part]]) -> tuple[int, _Part] | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


class _BlasLimit:
    """The limit holds for the whole process, but only the thread that set it can lift it.

    So of fits that overlap, the first sets it, and lifts it once its own thread has no fit left.
    """

    def __init__(self) -> None:
        self._lock, self._undo, self._holders, self._threads = threading.Lock(), ExitStack(), 0, 1
        self._owner: threading.Thread | None = None

    @functools.cached_property
    def _pools(self) -> Any:
        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def held(self) -> Iterator[int]:
        """Gives the number of threads that the program had allowed BLAS."""
        with self._lock:
            if not self._holders:
                self._threads = min([pool.num_threads for pool in self._pools.lib_controllers] or [_threads_allowed()])
                self._undo.enter_context(self._pools.limit(limits=1))
                self._owner = threading.current_thread()
            owns = self._owner is threading.current_thread()
            self._holders += owns
        try:
            yield self._threads
        finally:
            with self._lock:
                self._holders -= owns
                if owns and not self._holders:
                    self._undo.close()


def _threads_allowed() -> int:
    """Where BLAS cannot be asked, as with Apple's Accelerate."""
    from joblib import cpu_count

    given = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(given) if given.isdecimal() else cpu_count())


_blas_limit = _BlasLimit()


@contextmanager
def threads_in_place_of_blas() -> Iterator[Threads]:
    """As many threads as BLAS had."""
    with _blas_limit.held() as count, closing(Threads(count)) as threads:
        yield threads
