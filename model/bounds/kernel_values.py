"""Theorem 3.2 carried over to the rounding of kernel values."""

import numpy as np

from svmgen.model.golden.arrays import Floats, linear_model


def table_mismatch_bound(weights: Floats, values: Floats, noise: Floats) -> float:
    """A bound on the share of rows whose label changes when their kernel values come from a table.

    `values` are the exact kernel values, as (rows, J), and `noise` the variance of each one's error. As in
    `MismatchBound.per_sample`, the errors count as independent and symmetric, Chebyshev's inequality is applied to the
    winner's lead over each rival, and the terms are capped. docs/methods/kernels.md derives it.
    """
    w, bias, rows = linear_model(weights, values)
    if w.ndim == 1:
        w, bias = np.stack([np.zeros_like(w), w]), np.array([0.0, bias])
    scores, total = rows @ w.T + bias, 0.0
    winners = scores.argmax(axis=1)
    for winner in np.unique(winners):
        own, rivals = winners == winner, np.arange(len(w)) != winner
        variances = noise[own] @ np.square(w[winner] - w[rivals]).T
        leads_squared = np.square(scores[own, winner, None] - scores[own][:, rivals])
        ratios = np.divide(variances, leads_squared, out=np.ones_like(variances), where=variances < leads_squared)
        total += np.minimum(ratios.sum(axis=1) / 2, 1).sum()
    return float(total / len(rows))
