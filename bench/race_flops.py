"""How much of the processor's peak for matrix products SP-SVM uses."""

import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np


def peak_flops():
    """The best rate of a large matrix product, by the bytes of its numbers."""

    def seconds(matrix):
        start = time.perf_counter()
        matrix @ matrix
        return time.perf_counter() - start

    matrices = (np.ones((3000, 3000), dtype) for dtype in (np.float32, np.float64))
    return {each.itemsize: 2 * len(each) ** 3 / min(seconds(each) for _ in range(6)) for each in matrices}


def counted_flops(fit):
    """Those of a fit's kernel values, Hessians and factorisations, by the bytes of their numbers.

    Exponentials and products with a vector are left out, and so are the zeros of sparse rows.
    """
    from svmgen.model.spsvm import dual_loops, primal
    from svmgen.model.spsvm.backend import Backend
    from svmgen.model.spsvm.compiled import CompiledRows
    from svmgen.model.spsvm.kernels import KernelRows

    def kernel(rows, values, item_bytes):
        rare = 0 if rows._rare is None else rows._rare.nnz / rows._rare.shape[0]
        return item_bytes, 2 * values * (rows._dense.shape[1] + rare)

    def numpy_block(block, rows, *_):
        return kernel(rows, block.size, block.itemsize)

    def compiled_values(rows, centres, lines):
        return kernel(rows, centres.is_packed * centres.size * lines, rows.item_bytes)

    def counted_descent(rows, which, panels, state, *others, descend=dual_loops.descend):
        """A line is needed for each row that moves."""
        before = state[2].copy()
        steps = descend(rows, which, panels, state, *others)
        values = np.count_nonzero(state[2] != before) * len(which) * bool(len(panels[0]))
        flops[rows.dense.itemsize] += 2 * values * (rows.dense.shape[1] + len(rows.values) / len(rows.dense))
        return steps

    counters = {
        (KernelRows, "block"): numpy_block,
        (CompiledRows, "block"): lambda block, rows, which, centres, *_: compiled_values(rows, centres, len(block)),
        (CompiledRows, "times"): lambda sums, rows, centres, *_: compiled_values(rows, centres, len(sums)),
        (primal, "sampled_hessian"): lambda hessian, problem, basis, square, sample, _: (8, len(sample) * hessian.size),
        (Backend, "factor_in_place"): lambda _, backend, matrix: (matrix.itemsize, len(matrix) ** 3 / 3),
    }
    flops = {4: 0.0, 8: 0.0}

    def counting(function, count):
        def counted(*arguments, **named):
            result = function(*arguments, **named)
            item_bytes, operations = count(result, *arguments)
            flops[item_bytes] += operations
            return result

        return counted

    with ExitStack() as patches:
        patches.enter_context(patch.object(dual_loops, "descend", counted_descent))
        for (owner, name), count in counters.items():
            patches.enter_context(patch.object(owner, name, counting(getattr(owner, name), count)))
        fit()
    return flops
