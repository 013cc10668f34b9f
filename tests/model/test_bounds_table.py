"""The bound on what a table's rounding changes."""

import numpy as np
import pytest

from svmgen.model.bounds import MismatchBound, table_mismatch_bound


@pytest.mark.parametrize("shape", [(6,), (4, 6)])
def test_with_even_noise_it_is_the_linear_bound_for_exact_weights(shape):
    rng = np.random.default_rng(0)
    weights, values = rng.normal(size=shape), rng.uniform(-1, 1, (300, 5))
    bound = table_mismatch_bound(weights, values, np.full(values.shape, 2.0**-6 / 12))
    assert bound == pytest.approx(MismatchBound(weights, values).per_sample(bx=4, bf=32))


def test_each_value_has_its_own_noise_and_a_row_on_the_boundary_counts_half():
    values, noise = np.array([[1.0, 0.0], [0.5, 1.0]]), np.array([[0.1, 0.4], [0.0, 0.0]])
    bound = table_mismatch_bound(np.array([2.0, -1.0, 0.0]), values, noise)
    assert bound == pytest.approx(((4 * 0.1 + 0.4) / (2 * 2**2) + 0.5) / 2)
