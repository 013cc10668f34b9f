"""Has a pool run tasks, and stores each result as it arrives.

A task is a function of the evaluator and its own arguments alone. It returns what JSON can hold, and leaves no file.
"""

import functools
import hashlib
import json
import logging
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from threadpoolctl import ThreadpoolController

from svmgen.energy import Technology
from svmgen.energy.technology import cell_tables
from svmgen.spec import ToolError

from ..records import exploration_record
from ..search.evaluator import Evaluator
from .outcome import Exploration
from .progress import Progress
from .store import Store, source_digest
from .tasks import screened, strained

log = logging.getLogger(__name__)

Task = Callable[..., Any]
Call = Callable[[Evaluator], tuple[str, Any]]
Pool = Callable[[Sequence[Call]], Iterable[tuple[str, Any]]]

_LEARNING_SOURCES = ("util", "spec", "model", "flow")
_ALL_SOURCES = (*_LEARNING_SOURCES, "hdl", "energy", "sim")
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
        sources = _LEARNING_SOURCES if task in (screened, strained) else _ALL_SOURCES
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
