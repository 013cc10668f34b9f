"""Where arrays live. The solver uses the array API, and asks a backend for the few things that the standard lacks."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from svmgen.spec import InputError, ToolError

from .rows import LEAST_DENSITY, Matrix
from .threads import ALONE, Threads, threads_in_place_of_blas

Array = Any  # a NumPy array or a PyTorch tensor

DEFAULT_BYTES = 2**31
_MOST_GPU_BYTES = 2**34
# By the bytes of a number: Cholesky's factorisation, and solving with it for a matrix and for a vector.
_ROUTINES = {4: (lapack.spotrf, lapack.spotrs, blas.strsv), 8: (lapack.dpotrf, lapack.dpotrs, blas.dtrsv)}
_precision_lock = threading.RLock()


class Backend:
    """NumPy, with SciPy's LAPACK.

    Attributes:
        block_bytes: The size of a block of kernel values. Here it and its exponential stay in the processor's cache.
        default_bytes: The memory of a fit that is given no limit.
        least_iterative_rows: From this size on, conjugate gradients solve a system sooner than a factorisation.
        least_density: A column of sparse rows that is filled so often is quicker to multiply dense, zeros and all.
        least_pair_rows: Pairs of classes with fewer rows are solved sooner on the CPU.
    """

    xp: Any = np
    device: Any = "cpu"
    double: Any = np.dtype(np.float64)
    block_bytes = 1 << 20
    default_bytes = DEFAULT_BYTES
    least_iterative_rows = 700
    least_density = LEAST_DENSITY
    least_pair_rows = 0
    threads = ALONE

    @contextmanager
    def training(self) -> Iterator[None]:
        """The context in which all work on this backend's arrays is done."""
        with threads_in_place_of_blas() as self.threads:
            yield

    def host_threads(self) -> AbstractContextManager[Threads]:
        """For work on the caller's own arrays, during training."""
        return nullcontext(self.threads)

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

    def add_sparse(self, matrix: Array, addend: Matrix) -> None:
        """Add a sparse matrix that lies on the host, and has each entry once."""
        matrix += addend.toarray()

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
        is_there = self.device.type == "cuda" and (self.device.index or 0) < torch.cuda.device_count()
        if self.device.type != "cpu" and not is_there:
            raise ToolError(f"PyTorch finds no CUDA device {device!r} on this machine.")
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

    def host_threads(self) -> AbstractContextManager[Threads]:
        return threads_in_place_of_blas()

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.cpu())

    def clip_in_place(self, array: Array, lowest: float, highest: float) -> None:
        array.clamp_(lowest, highest)

    def add_sparse(self, matrix: Array, addend: Matrix) -> None:
        entries = addend.tocoo()  # far less to copy than its zeros
        matrix[self.array(entries.row), self.array(entries.col)] += self.array(entries.data)

    def factor_in_place(self, matrix: Array) -> Array | None:
        factor, failed = self._linalg.cholesky_ex(matrix.T, out=(matrix.T, self.zeros((), self.xp.int32)))
        return None if failed else factor

    def solve(self, factor: Array, right_sides: Array) -> Array:
        halfway = self._linalg.solve_triangular(factor, right_sides.reshape(len(factor), -1), upper=False)
        return self._linalg.solve_triangular(factor.T, halfway, upper=True).reshape(right_sides.shape)

    def inverse_root(self, matrix: Array) -> Array:
        identity = self.xp.eye(len(matrix), dtype=matrix.dtype, device=self.device)
        return self._linalg.solve_triangular(self._linalg.cholesky_ex(matrix)[0], identity, upper=False)


class GpuBackend(TorchBackend):
    """Starting an operation takes as long as a hundred million products, so it does few, and makes each large."""

    block_bytes = 1 << 30
    least_iterative_rows = 10_000
    least_density = 0.002  # the other columns are multiplied on the host
    least_pair_rows = 8000

    def __init__(self, device: str) -> None:
        super().__init__(device)
        cuda = self._torch.cuda
        spare = cuda.memory_reserved(self.device) - cuda.memory_allocated(self.device)
        # Rounded to a power of two, so that a fit repeats although the free memory moves a little.
        half = 1 << (max(cuda.mem_get_info(self.device)[0] + spare, 2).bit_length() - 2)
        self.default_bytes = min(max(half, DEFAULT_BYTES), _MOST_GPU_BYTES)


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
    if device == "cpu":
        return Backend()
    return (GpuBackend if "cuda" in device else TorchBackend)(device)
