"""Has a pool run tasks, stores each result under a digest of all that it depends on, and tells the user of progress.

A task is a function of the evaluator and its own arguments alone. It returns what JSON can hold, and leaves no file.
"""

import functools
import hashlib
import importlib
import json
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from svmgen.energy import Technology
from svmgen.energy.technology import cell_tables
from svmgen.model.search.evaluator import Evaluator
from svmgen.spec import InputError, ToolError
from svmgen.util.files import check_format, check_writable, json_text, make_directory, read_json, write_files

from ..render.records import exploration_record
from ..results import Exploration
from . import tasks

log = logging.getLogger(__name__)

_FORMAT = "svmgen-explore-state"
_VERSION = 1
_QUIET_SECONDS = 15
_LEAST_DONE = 0.15  # before this share of the work, any estimate would be a guess
Task = Callable[..., Any]
Call = Callable[[Evaluator], tuple[str, Any]]
Pool = Callable[[Sequence[Call]], Iterable[tuple[str, Any]]]
_LEARNING_SOURCES = ("util", "spec", "model", "flow")
_ALL_SOURCES = (*_LEARNING_SOURCES, "hdl", "energy", "sim")
_ONE_AT_A_TIME = threading.Lock()  # a task changes its process's BLAS threads and logging


@functools.cache
def source_digest(*packages: str) -> str:
    """A digest of these parts of svmgen. Any change to them can change a result, whatever the release is called."""
    digest = hashlib.sha256()
    for package in packages:
        folder = Path(importlib.import_module(f"svmgen.{package}").__path__[0])
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".jinja")):
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


class Store:
    def __init__(self, directory: Path) -> None:
        make_directory(directory)
        check_writable(directory)
        self._directory = directory

    def load(self, key: str) -> Any:
        """A task's stored result. Raises `KeyError` if the task has yet to be done."""
        path = self._directory / f"{key}.json"
        if not path.exists():
            raise KeyError(key)
        try:
            document = check_format(path, read_json(path), _FORMAT, _VERSION, ("result", "sha256"))
            if document["sha256"] != _digest(document["result"]):
                raise InputError(f"{path} is damaged.")
        except InputError as error:
            log.warning("%s Its work is done again.", error)
            raise KeyError(key) from None
        return document["result"]

    def save(self, key: str, result: Any) -> None:
        document = {"format": _FORMAT, "version": _VERSION, "sha256": _digest(result), "result": result}
        write_files(self._directory, {f"{key}.json": json_text(document)})


def _digest(result: Any) -> str:
    return hashlib.sha256(repr(result).encode()).hexdigest()


class Progress:
    """Each step has its usual share of the time, and the time so far gives the scale."""

    def __init__(self) -> None:
        self._start = self._told = time.monotonic()
        self._title, self._before, self._share, self._done = "", 0.0, 0.0, 0.0

    def step(self, title: str, share: float) -> None:
        self._title, self._before, self._share, self._done = title, self._before + self._share, share, 0.0
        self._tell()

    def advance(self, part: float) -> None:
        """So much more of this step is done."""
        self._done = min(self._done + part, 1.0)
        if self._done < 0.99 and time.monotonic() - self._told > _QUIET_SECONDS:
            self._tell()

    def _tell(self) -> None:
        self._told, done = time.monotonic(), min(self._before + self._share * self._done, 0.99)
        if done < _LEAST_DONE:
            log.info("%s", self._title)
            return
        seconds = (self._told - self._start) * (1 - done) / done
        left = f"{seconds / 60:.0f} min" if seconds > 100 else f"{5 * max(round(seconds / 5), 1)} s"
        log.info("%s (%.0f%% done, about %s left)", self._title, 100 * done, left)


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
        sources = _LEARNING_SOURCES if task in (tasks.screened, tasks.strained) else _ALL_SOURCES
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
    key: str, task: Task, given: tuple[Any, ...], sources: Sequence[str], digest: str, evaluator: Evaluator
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
