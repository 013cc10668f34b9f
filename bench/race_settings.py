"""Chooses C and γ for the race's problems by LIBSVM's accuracy on validation rows. SP-SVM takes no part."""

import math

import numpy as np
from race_problems import KEPT_ASIDE, OTHERS
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

COSTS = (1, 4, 16, 64)
GAMMA_FACTORS = (1 / 4, 1, 4, 16)  # times the power of two that is nearest to 1 / (the features' total variance)
MOST_ROWS = 12_000


def best_settings(x, y):
    """Two thirds of the drawn training rows train, and the rest validate. A tie goes to the lower γ and C."""
    drawn = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    x, y, cut = x[drawn].toarray() if sparse.issparse(x) else x[drawn], y[drawn], 2 * len(drawn) // 3
    unit, distances = 2.0 ** -round(math.log2(x.var(axis=0).sum())), euclidean_distances(x, x[:cut], squared=True)
    accuracy = {}
    for gamma in (factor * unit for factor in GAMMA_FACTORS):
        kernel = np.exp(-gamma * distances)
        for c in COSTS:
            model = SVC(C=c, kernel="precomputed", cache_size=1000).fit(kernel[:cut], y[:cut])
            accuracy[c, gamma] = model.score(kernel[cut:], y[cut:])
    return max(accuracy, key=accuracy.get)


if __name__ == "__main__":
    for problem in OTHERS + KEPT_ASIDE:
        rows, _, labels, _ = problem.rows()
        best_c, best_gamma = best_settings(rows, labels)
        print(problem._replace(c=best_c, gamma=best_gamma).title, flush=True)
