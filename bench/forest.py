"""The software rival on recordings: a tuned random forest on rich floating-point features of each window."""

import itertools

import numpy as np
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold

_BANDS = 16
_GRID = {"min_samples_leaf": [1, 4, 16], "max_features": ["sqrt", 0.2]}


def rich_features(windows):
    """Moments, quantiles, differences and spectra of each channel and of their length, and all correlations."""
    x = windows.astype(float)
    x = np.concatenate([x, np.linalg.norm(x, axis=2, keepdims=True)], axis=2) if x.shape[2] > 1 else x
    centred, steps = x - x.mean(axis=1, keepdims=True), np.diff(x, axis=1)
    power = np.abs(np.fft.rfft(centred * np.hanning(x.shape[1])[:, None], axis=1))[:, 1:] ** 2 + 1e-9
    shares, places = power / power.sum(axis=1, keepdims=True), np.arange(power.shape[1])[:, None]
    bands = [np.log(band.sum(axis=1)) for band in np.array_split(power, min(_BANDS, power.shape[1]), axis=1)]
    octaves = [np.log(power[:, (1 << k) - 1 : 2 << k].sum(axis=1)) for k in range(power.shape[1].bit_length() - 1)]
    spread = x.std(axis=1) + 1e-9
    unit = centred / spread[:, None]
    columns = [x.mean(axis=1), spread, (unit**3).mean(axis=1), (unit**4).mean(axis=1), np.ptp(x, axis=1)]
    columns += [
        *np.quantile(x, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1], axis=1),
        np.abs(steps).mean(axis=1),
        steps.std(axis=1),
    ]
    columns += [(np.diff(centred > 0, axis=1)).mean(axis=1), power.argmax(axis=1), (shares * places).sum(axis=1)]
    columns += [stats.entropy(shares, axis=1), *bands, *octaves]
    pairs = itertools.combinations(range(windows.shape[2]), 2)
    return np.column_stack([*columns, *((unit[:, :, a] * unit[:, :, b]).mean(axis=1) for a, b in pairs)])


def forest_predictions(split):
    """For the test windows, from the forest that validates best on whole groups, or else on blocks."""
    train, groups = split.train, split.train.groups
    folds = StratifiedKFold(3) if groups is None else GroupKFold(min(3, len(set(groups))))
    forest = RandomForestClassifier(50, class_weight="balanced_subsample", random_state=0)
    x = rich_features(train.x)
    search = GridSearchCV(forest, _GRID, scoring="balanced_accuracy", cv=folds, refit=False)
    best = search.fit(x, train.y, groups=groups).best_params_
    return forest.set_params(n_estimators=300, **best).fit(x, train.y).predict(rich_features(split.test.x))
