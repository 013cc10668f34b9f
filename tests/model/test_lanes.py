"""The vector type, against NumPy."""

import numpy as np
import pytest

from svmgen.model.lanes import (
    VECTOR_BYTES,
    WIDE_BYTES,
    first_true,
    fused,
    lane_count,
    lane_max,
    lane_sum,
    lane_zeros,
    lanes,
    same_bits,
    store,
    where,
    wide_lanes,
)
from svmgen.util.jit import jit


@jit
def whole_operations(given, results):
    a, b, out = lanes(given)[0], lanes(given)[1], lanes(results)
    out[0], out[1], out[2], out[3], out[4], out[5] = a + b, 3 - a, a * b, a & b, a | b, a ^ b
    out[6], out[7], out[8], out[9] = a << 9, a >> 2, min(a, b), max(a, -5)
    out[10], out[11] = b + (a < b) + (a <= b), b * (a > b) - (a == b)
    return bool(a == b), bool(a > 32767)


@jit
def real_operations(given, results, shifted):
    a, b, out = wide_lanes(given)[0], wide_lanes(given)[1], wide_lanes(results)
    out[0], out[1], out[2], out[3] = a / b, fused(a, b, 0.5), where(a > b, a, 7), min(a, b) - max(a, 0) * (a <= b)
    out[4] = same_bits(same_bits(a) + 1)
    store(shifted, 1, 3, b)
    return lane_sum(a), lane_max(a - 100), first_true(a == lane_max(a)), first_true(a > 100)


def test_whole_lanes_wrap_and_compare_as_numpy_does():
    given, results = lane_zeros((2,), np.int16), lane_zeros((12,), np.int16)
    given[:] = np.random.default_rng(0).integers(-(2**15), 2**15, given.shape)
    given[:, -1] = 9
    a, b = given
    assert whole_operations(given, results) == (True, False)
    expected = [a + b, 3 - a, a * b, a & b, a | b, a ^ b, a << 9, a >> 2, np.minimum(a, b), np.maximum(a, -5)]
    np.testing.assert_array_equal(results, [*expected, b + (a < b) + (a <= b), b * (a > b) - (a == b)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wide_real_lanes_work_as_numpy_does_at_any_address(dtype):
    count = WIDE_BYTES // np.dtype(dtype).itemsize
    given = (np.random.default_rng(0).integers(1, 99, 2 * count + 1) / 8).astype(dtype)[1:].reshape(2, count)
    (a, b), results, shifted = given, np.empty((5, count), dtype), np.zeros((2, count + 4), dtype)
    a[[0, -3, -1]] = 0.25, 20, 20
    assert real_operations(given, results, shifted) == (a.sum(), -80, count - 3, count)
    expected = [a / b, a * b + 0.5, np.where(a > b, a, 7), np.minimum(a, b) - a * (a <= b), np.nextafter(a, np.inf)]
    np.testing.assert_array_equal(results, expected)
    np.testing.assert_array_equal(shifted, np.pad([b], ((1, 0), (3, 1))))


@pytest.mark.parametrize("dtype", [np.int8, np.float64])
def test_zeros_start_on_a_cache_line(dtype):
    for zeros in [lane_zeros((size, 2), dtype) for size in range(1, 9)]:
        assert (zeros.ctypes.data % VECTOR_BYTES, zeros.shape[1:], zeros.any()) == (0, (2, lane_count(dtype)), False)
