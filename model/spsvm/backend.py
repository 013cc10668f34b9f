"""Where arrays live. The solver uses the array API, and asks a backend for the few things that the standard lacks."""

import functools
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from svmgen.spec import InputError, ToolError

Array = Any  # a NumPy array or a PyTorch tensor

_LEAST_THREADED_ROWS = 3000
_thread_pools = functools.cache(ThreadpoolController)


class Backend:
    """NumPy, with SciPy's LAPACK."""

    xp: Any = np
    device: Any = "cpu"
    block_bytes = 1 << 20  # a block and its exponential stay in the processor's cache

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
        self.xp, self._linalg = xp, torch.linalg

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


def backend_for(device: str) -> Backend:
    return Backend() if device == "cpu" else TorchBackend(device)
