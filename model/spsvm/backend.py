"""Where arrays live. The solver uses the array API, and asks a backend for the few things that the standard lacks."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from svmgen.spec import InputError, ToolError

from .threads import ALONE, threads_in_place_of_blas

Array = Any  # a NumPy array or a PyTorch tensor

# By the bytes of a number: Cholesky's factorisation, and solving with it for a matrix and for a vector.
_ROUTINES = {4: (lapack.spotrf, lapack.spotrs, blas.strsv), 8: (lapack.dpotrf, lapack.dpotrs, blas.dtrsv)}
_precision_lock = threading.RLock()


class Backend:
    """NumPy, with SciPy's LAPACK."""

    xp: Any = np
    device: Any = "cpu"
    double: Any = np.dtype(np.float64)
    block_bytes = 1 << 20  # a block and its exponential stay in the processor's cache
    threads = ALONE

    @contextmanager
    def training(self) -> Iterator[None]:
        """The context in which all work on this backend's arrays is done."""
        with threads_in_place_of_blas() as self.threads:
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

    def add_to_diagonal(self, matrix: Array, values: Array) -> None:
        matrix.reshape(-1)[:: len(matrix) + 1] += values

    def factor_in_place(self, matrix: Array) -> Array | None:
        """Cholesky's factor of a symmetric matrix, from its upper triangle. None if it is not positive definite."""
        # The transpose is in LAPACK's order, which saves a copy.
        factor, failed = _ROUTINES[matrix.itemsize][0](matrix.T, lower=True, clean=False, overwrite_a=True)
        return None if failed else factor

    def solve(self, factor: Array, right_sides: Array) -> Array:
        """Solve the factor's system, for a vector or for the columns of a matrix."""
        _, for_matrix, for_vector = _ROUTINES[factor.itemsize]
        if right_sides.ndim == 2:
            return for_matrix(factor, right_sides, lower=True)[0]
        return for_vector(factor, for_vector(factor, right_sides, lower=True), lower=True, trans=1)

    def inverse_root(self, matrix: Array) -> Array:
        """The inverse of Cholesky's lower factor, for a positive definite matrix in doubles."""
        return lapack.dtrtri(lapack.dpotrf(matrix, lower=True)[0], lower=True)[0]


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
        self.xp, self.double, self._torch, self._linalg = xp, torch.float64, torch, torch.linalg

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

    def factor_in_place(self, matrix: Array) -> Array | None:
        factor, failed = self._linalg.cholesky_ex(matrix.T, out=(matrix.T, self.zeros((), self.xp.int32)))
        return None if failed else factor

    def solve(self, factor: Array, right_sides: Array) -> Array:
        halfway = self._linalg.solve_triangular(factor, right_sides.reshape(len(factor), -1), upper=False)
        return self._linalg.solve_triangular(factor.T, halfway, upper=True).reshape(right_sides.shape)

    def inverse_root(self, matrix: Array) -> Array:
        identity = self.xp.eye(len(matrix), dtype=matrix.dtype, device=self.device)
        return self._linalg.solve_triangular(self._linalg.cholesky_ex(matrix)[0], identity, upper=False)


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
