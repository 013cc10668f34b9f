"""Compiles inner loops with Numba. Importing Numba is slow, so modules that use this are imported when needed."""

import functools
import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def inner(function: Function) -> Function:
    """A function that only compiled code calls. It is compiled into its callers, and cached with them."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(function, error_model="numpy", **options))


def jit(function: Function) -> Function:
    """A function that is compiled at its first call, and runs without the interpreter's lock. Indices are unchecked."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    if not numba.config.DISABLE_JIT:
        try:
            compiled._cache = _CheckedCache(function)
        except RuntimeError:  # no folder can be written
            compiled._cache = _NoCache()
    return cast(Function, compiled)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce()


class _CheckedCache(FunctionCache):
    """Numba's cache in Numba's folders, with a checksum over each entry and its source.

    Numba's own files would run damaged machine code, miss an edit to a function that is called, and mix up the entries
    of two processes that save at once.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            if stored[:_CHECKSUM_BYTES] == self._checksum(entry := stored[_CHECKSUM_BYTES:]):
                rtsys.initialize(target_context)  # all that loading needs, where Numba would start its whole compiler
                return self._impl.rebuild(target_context, pickle.loads(entry))
        return _announce()

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            entry = numba.core.serialize.dumps(self._impl.reduce(data))
            with suppress(OSError):
                self._impl.locator.ensure_cache_path()
                self._path(sig, data.codegen).write_bytes(self._checksum(entry) + entry)

    def _path(self, sig: Any, codegen: Any) -> Path:
        key = hashlib.sha256(repr((sig, codegen.magic_tuple(), sys.version_info[:2])).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._py_func.__module__}.{self._py_func.__name__}.{key}.nbc")

    def _checksum(self, entry: bytes) -> bytes:
        return hashlib.sha256(_sources(self._py_func.__module__) + entry).digest()


@functools.cache
def _sources(module: str) -> bytes:
    """A digest of the compiler's version, the module, and those of its package whose functions it can reach."""
    names, digest = [module], hashlib.sha256(numba.__version__.encode())
    for name in names:
        digest.update(Path(cast(str, sys.modules[name].__file__)).read_bytes())
        homes = {getattr(each, "__module__", None) or "" for each in vars(sys.modules[name]).values()}
        names += sorted(each for each in homes - set(names) if each.partition(".")[0] == module.partition(".")[0])
    return digest.digest()


@functools.cache
def _announce() -> None:
    log.info("Compiling svmgen's inner loops for this processor. It takes a few seconds, and later runs skip it")
