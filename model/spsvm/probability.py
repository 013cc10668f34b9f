"""Platt's sigmoid for a pair of classes, and the coupling of all pairs."""

import numpy as np

from .rows import Floats

_LEAST = 1e-7  # LIBSVM keeps a pair's probability this far from 0 and 1


def fit_sigmoid(scores: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """A and B of P(y = +1) = 1 / (1 + exp(A·score + B)), with Platt's smoothed targets."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    positives, negatives = weights[y > 0].sum(), weights[y < 0].sum()
    targets = np.where(y > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    spread = float(np.abs(scores).mean()) or 1.0
    inputs, shares = np.stack([scores / spread, np.ones_like(scores)]), weights / weights.sum()

    def cross_entropy(parameters: Floats) -> tuple[float, Floats]:
        z = parameters @ inputs
        loss = -targets * log_expit(-z) - (1 - targets) * log_expit(z)
        return float(shares @ loss), inputs @ (shares * (targets - expit(-z)))

    start = [0.0, np.log((negatives + 1) / (positives + 1))]
    a, b = minimize(cross_entropy, start, jac=True, method="BFGS", options={"gtol": 1e-9}).x
    return float(a / spread), float(b)


def couple(scores: Floats, sigmoids: Floats, classes: int) -> Floats:
    """Each class's probability, by the second method of Wu, Lin and Weng (JMLR 5, 2004).

    The iteration stops where LIBSVM's does, well short of the exact solution, so that both give the same figures.
    """
    from scipy.special import expit

    wins = np.clip(expit(-(scores * sigmoids[:, 0] + sigmoids[:, 1])), _LEAST, 1 - _LEAST)
    if classes == 2:
        return np.column_stack([wins, 1 - wins])
    first, second = np.triu_indices(classes, 1)
    beats = np.zeros((len(scores), classes, classes))
    beats[:, first, second], beats[:, second, first] = wins, 1 - wins
    q = -beats * beats.transpose(0, 2, 1)
    q[:, range(classes), range(classes)] = np.square(beats).sum(axis=1)

    result = np.full((len(scores), classes), 1 / classes)
    unsettled = np.arange(len(scores))
    for _ in range(max(100, classes)):
        p = result[unsettled]
        slope = np.matvec(q, p)
        moving = np.abs(slope - np.vecdot(p, slope)[:, None]).max(axis=1) >= 0.005 / classes
        if not moving.any():
            break
        unsettled, p, q, slope = unsettled[moving], p[moving], q[moving], slope[moving]
        for index in range(classes):
            change = (np.vecdot(p, slope) - slope[:, index]) / q[:, index, index]
            p[:, index] += change
            slope += change[:, None] * q[:, index]
            p /= 1 + change[:, None]
            slope /= 1 + change[:, None]
        result[unsettled] = p
    return result
