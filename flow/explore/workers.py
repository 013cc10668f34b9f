"""Runs tasks on the local cores or on a Dask cluster, and stores each result as it arrives.

A task is a function of the evaluator and its own arguments alone. It returns what JSON can hold, and leaves no file.
"""

import functools
import hashlib
import json
import logging
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from threadpoolctl import ThreadpoolController

from svmgen.energy import Technology
from svmgen.energy.technology import cell_tables
from svmgen.model.golden import FixedPointSVM
from svmgen.spec import Design, ToolError
from svmgen.spec.garbage import collect_garbage_seldom
from svmgen.spec.yosys import load_yosys

from ..records import exploration_record
from ..search.evaluator import Evaluator
from .outcome import Exploration
from .progress import Progress
from .store import Store, source_digest
from .tasks import screened

log = logging.getLogger(__name__)

Task = Callable[..., Any]
Call = Callable[[Evaluator], tuple[str, Any]]
Pool = Callable[[Sequence[Call]], Iterable[tuple[str, Any]]]

_LEARNING_SOURCES = ("spec", "model", "flow")
_ALL_SOURCES = (*_LEARNING_SOURCES, "hdl", "energy", "sim")
_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.2
_ONE_AT_A_TIME = threading.Lock()  # a task changes its process's BLAS threads and logging


class Workers:
    """`computed` and `reused` count the tasks that were run, and those that the store had."""

    def __init__(self, evaluator: Evaluator, store: Store, pool: Pool) -> None:
        import joblib

        self.evaluator, self._store, self._pool = evaluator, store, pool
        self._inputs = repr(evaluator.settings), joblib.hash(replace(evaluator.data, files=None), "sha1")
        self.computed = self.reused = 0
        self.progress, self._seen = Progress(), set[str]()

    def map(self, task: Task, arguments: Iterable[tuple[Any, ...]], part: float = 1.0) -> list[Any]:
        """The task's result for each tuple of arguments, in their order. They are this part of the present step."""
        # All other tasks ask the generator, if only what fits.
        sources = _LEARNING_SOURCES if task is screened else _ALL_SOURCES
        digest, keys, results, calls = source_digest(*sources), [], {}, []
        for given in arguments:
            described = list(map(_described, given))
            hashed = hashlib.sha256(repr((self._inputs, digest, described)).encode())
            keys.append(key := f"{task.__name__}-{hashed.hexdigest()[:32]}")
            try:
                results[key] = self._store.load(key)
                self.reused += key not in self._seen
            except KeyError:
                calls.append(functools.partial(_run, key, task, given, sources, digest))
        self._seen.update(keys)
        for key, result in self._pool(calls) if calls else ():
            self._store.save(key, result)
            results[key] = result
            self.computed += 1
            self.progress.advance(part / len(calls))
        return [results[key] for key in keys]


def _described(argument: object) -> object:
    """What stands for an argument in a task's key: its text must show all that it holds."""
    if isinstance(argument, Exploration):
        return exploration_record(argument)
    return (argument, cell_tables(argument)) if isinstance(argument, Technology) else argument


def _run(
    key: str,
    task: Task,
    given: tuple[Any, ...],
    sources: Sequence[str],
    digest: str,
    evaluator: Evaluator,
) -> tuple[str, Any]:
    if source_digest(*sources) != digest:
        raise ToolError("A worker's svmgen differs from this one, so its results could too: install the same on all.")
    logger = logging.getLogger("svmgen")
    with _ONE_AT_A_TIME, _thread_pools(len(sys.modules)).limit(limits=1):
        level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            return key, json.loads(json.dumps(task(evaluator, *given)))  # just as the store will give it back
        finally:
            logger.setLevel(level)


@functools.lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Finding them is slow, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def local_pool(evaluator: Evaluator, jobs: int | None) -> Iterator[Pool]:
    from joblib import Parallel, delayed

    _compile()
    start, packed = {"initializer": _start_worker, "initargs": (os.getpid(),)}, pickle.dumps(evaluator)
    with Parallel(jobs or -1, return_as="generator_unordered", batch_size=1, max_nbytes=None, **start) as parallel:
        yield lambda calls: parallel(delayed(_call_here)(call, packed) for call in calls)


def _compile() -> None:
    """On a first run, compile here and once what each worker would compile for itself, unseen."""
    load_yosys()
    for bits, runs in (4, 1), (4, 3), (24, 3):
        FixedPointSVM(Design(dim=1, bx=bits, bf=bits, bw=bits), runs).predict([0])


def _call_here(call: Call, evaluator: bytes) -> tuple[str, Any]:
    return call(_unpacked(evaluator))


@functools.lru_cache(maxsize=1)
def _unpacked(evaluator: bytes) -> Any:
    """A worker keeps the evaluator between tasks, with its folds and scalers."""
    return pickle.loads(evaluator)


def _start_worker(parent: int) -> None:
    """joblib's workers would outlive a search that is killed, and their simulators with them."""
    collect_garbage_seldom()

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
