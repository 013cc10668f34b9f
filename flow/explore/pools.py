"""Where tasks run: in processes on this machine, or on a Dask cluster."""

import functools
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, as_completed
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from svmgen.model.golden import FixedPointSVM
from svmgen.model.search.evaluator import Evaluator
from svmgen.spec import Design, ToolError
from svmgen.util.garbage import collect_garbage_seldom, ours_alone
from svmgen.util.yosys import load_yosys

from .workers import Call, Pool

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.2
_SLOW_IMPORTS = ("scipy.interpolate", "scipy.stats", "sklearn.linear_model", "matplotlib.figure")


@contextmanager
def local_pool(evaluator: Evaluator, jobs: int | None) -> Iterator[Pool]:
    from joblib.externals import loky

    # A fork starts with all that is loaded here, but without threads. Once Yosys has run, it would wait for its own.
    is_fresh = ours_alone.is_set() and threading.active_count() == 1 and not load_yosys.cache_info().currsize
    may_fork = sys.platform == "linux" and is_fresh
    _load_for_all()
    if (jobs := jobs or loky.cpu_count()) == 1:
        yield lambda calls: (call(evaluator) for call in calls)
        return
    start = {"context": multiprocessing.get_context("fork") if may_fork else None, "initargs": (os.getpid(),)}
    executor, packed = loky.ProcessPoolExecutor(jobs, initializer=_start_worker, **start), pickle.dumps(evaluator)

    def run(calls: Sequence[Call]) -> Iterator[tuple[str, Any]]:
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about BLAS's idle threads
                futures = [executor.submit(_call_here, call, packed) for call in calls]
            for future in as_completed(futures):
                yield future.result()
        except BrokenExecutor:
            raise ToolError("A worker was killed, perhaps for lack of memory: try fewer --jobs.") from None

    try:
        yield run
    finally:
        executor.shutdown(kill_workers=True)


def _load_for_all() -> None:
    """Load, and on a first run compile, what each worker would otherwise do for itself and unseen."""
    load_yosys()
    for bits, runs in (4, 1), (4, 3), (24, 3):
        FixedPointSVM(Design(dim=1, bx=bits, bf=bits, bw=bits), runs).predict([0])
    for module in _SLOW_IMPORTS:
        import_module(module)


def _call_here(call: Call, evaluator: bytes) -> tuple[str, Any]:
    return call(_unpacked(evaluator))


@functools.lru_cache(maxsize=1)
def _unpacked(evaluator: bytes) -> Any:
    """A worker keeps the evaluator between tasks, with its folds and scalers."""
    return pickle.loads(evaluator)


def _start_worker(parent: int) -> None:
    """A worker leaves Ctrl-C to the search. It would outlive a search that is killed, and its simulator with it."""
    collect_garbage_seldom()
    signal.signal(signal.SIGINT, lambda *_: None)
    for number in signal.SIGTERM, signal.SIGALRM:
        signal.signal(number, signal.SIG_DFL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster_pool(evaluator: Evaluator, scheduler: str) -> Iterator[Pool]:
    try:
        import distributed
    except ImportError:
        raise ToolError("--scheduler needs Dask: install it with `pip install 'svmgen[cluster]'`.") from None
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ToolError(f"No Dask scheduler answers at {scheduler}: {str(error).rstrip('.')}.") from None

    def run(calls: Sequence[Call]) -> Iterator[tuple[str, Any]]:
        try:
            futures = [client.submit(_unpack_and_call, pickle.dumps(call), shared, pure=False) for call in calls]
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (CancelledError, OSError, ImportError, distributed.KilledWorker) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise ToolError(f"The cluster at {scheduler} failed, and finished work is kept: {reason}.") from None

    with client:
        if not client.nthreads():
            log.warning("The scheduler at %s has no worker yet, so the search waits for one.", scheduler)
        # A task's result is made again if its worker dies, and scattered data would be lost.
        shared = client.submit(pickle.loads, pickle.dumps(evaluator), pure=False)
        yield run


def _unpack_and_call(call: bytes, evaluator: Evaluator) -> tuple[str, Any]:
    """Packed, the arguments reach the task as they are: Dask looks into lists and tuples, and rebuilds them."""
    result: tuple[str, Any] = pickle.loads(call)(evaluator)
    return result
