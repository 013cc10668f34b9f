"""Where arrays live. The solver uses the array API, and asks a backend for the few things that the standard lacks."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from svmgen.spec import InputError, ToolError

Array = Any  # a NumPy array or a PyTorch tensor

_LEAST_THREADED_ROWS = 3000
_thread_pools = functools.cache(ThreadpoolController)
_precision_lock = threading.RLock()


class Backend:
    """NumPy, with SciPy's LAPACK."""

    xp: Any = np
    device: Any = "cpu"
    block_bytes = 1 << 20  # a block and its exponential stay in the processor's cache

    @contextmanager
    def training(self) -> Iterator[None]:
        """The context in which all work on this backend's arrays is done."""
        yield

    def array(self, values: Any, dtype: Any = None) -> Array:
        return self.xp.asarray(values, dtype=dtype, device=self.device)

    def zeros(self, shape: int | tuple[int, ...], dtype: Any = None) -> Array:
        return self.xp.zeros(shape, dtype=dtype or self.xp.float64, device=self.device)

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self.xp.empty(shape, dtype=dtype, device=self.device)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def clip_in_place(self, array: Array, lowest: float, highest: float) -> None:
        array.clip(lowest, highest, out=array)

    def solve_in_place(self, matrix: Array, right_sides: Array) -> Array | None:
        """Solve a symmetric system, which is overwritten. None if it is not positive definite."""
        # SciPy and NumPy each bring a pool of threads. Once woken, SciPy's spins on the cores that NumPy's needs.
        with _thread_pools().limit(limits=1 if len(matrix) < _LEAST_THREADED_ROWS else None, user_api="blas"):
            try:
                # The transpose is in LAPACK's order, which saves a copy.
                factor = scipy.linalg.cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
            except np.linalg.LinAlgError:
                return None
            return scipy.linalg.cho_solve(factor, right_sides, check_finite=False)


class TorchBackend(Backend):
    """PyTorch, which calls cuBLAS and cuSOLVER for tensors on a GPU."""

    def __init__(self, device: str) -> None:
        try:
            import torch
            from array_api_compat import torch as xp
        except ImportError:
            raise ToolError(f"The device {device!r} needs PyTorch: install svmgen with its extra [gpu].") from None
        try:
            self.device = torch.device(device.removeprefix("torch:"))
        except RuntimeError:
            raise InputError(f'The device must be "cpu", "cuda", "cuda:N" or "torch:cpu", not {device!r}.') from None
        if self.device.type != "cpu":
            if self.device.type != "cuda" or (self.device.index or 0) >= torch.cuda.device_count():
                raise ToolError(f"PyTorch finds no CUDA device {device!r} on this machine.")
            self.block_bytes = 1 << 28  # few launches, each of them large
        self.xp, self._torch, self._linalg = xp, torch, torch.linalg

    @contextmanager
    def training(self) -> Iterator[None]:
        torch = self._torch
        try:
            with _full_precision(torch, self.device.type), torch.autocast(self.device.type, enabled=False):
                yield
        except torch.OutOfMemoryError:
            raise ToolError(
                "The GPU ran out of memory: free some, set a memory limit below what it has free, or train on the CPU."
            ) from None

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.cpu())

    def clip_in_place(self, array: Array, lowest: float, highest: float) -> None:
        array.clamp_(lowest, highest)

    def solve_in_place(self, matrix: Array, right_sides: Array) -> Array | None:
        factor, failed = self._linalg.cholesky_ex(matrix.T, out=(matrix.T, self.zeros((), self.xp.int32)))
        if failed:
            return None
        halfway = self._linalg.solve_triangular(factor, right_sides, upper=False)
        return self._linalg.solve_triangular(factor.T, halfway, upper=True)


@contextmanager
def _full_precision(torch: Any, device_type: str) -> Iterator[None]:
    """Undo for a while a program's choice of TF32 or bfloat16 products, whose rounding ruins the RBF kernel."""
    products: Any = getattr(torch.backends.cuda if device_type == "cuda" else torch.backends.mkldnn, "matmul", None)
    with ExitStack() as undo:
        # The choice holds for the whole process, so a fit that changes it keeps other threads' fits waiting.
        undo.enter_context(_precision_lock)
        chosen = getattr(products, "fp32_precision", None) or torch.get_float32_matmul_precision()
        if chosen in ("none", "ieee", "highest"):
            undo.close()
        elif chosen in ("high", "medium"):  # PyTorch before 2.9
            undo.callback(torch.set_float32_matmul_precision, chosen)
            torch.set_float32_matmul_precision("highest")
        else:
            products.fp32_precision = "none"  # which reads as the wider setting that it follows
            undo.callback(setattr, products, "fp32_precision", "none" if products.fp32_precision == chosen else chosen)
            products.fp32_precision = "ieee"
        yield


def backend_for(device: str) -> Backend:
    return Backend() if device == "cpu" else TorchBackend(device)
