"""Default designs against a tuned LinearSVC on public data files in the folder that SVMGEN_DATA names.

python bench/accuracy.py [FILE...]
"""

import logging
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from manual import publish, table
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from svmgen.flow import Settings, choose_design
from svmgen.model.data import Dataset, load_data
from svmgen.model.data.dataset import unscaled_split

BUILT_IN, DIGITS = "built-in", "digits"  # both come with scikit-learn
FILES = [
    BUILT_IN,
    "breast-cancer-wisconsin.data",
    "breast-cancer_scale",
    "heart_scale",
    "sonar.csv",
    "ionosphere.arff",
    "credit-g.arff",
    "svmguide1",
    "svmguide1.t",
    "spambase.csv",
    "a9a.gz",
    "a9a.t.gz",
    "cod-rna_zscored.gz",
    "Skin_NonSkin.txt.gz",
    DIGITS,
    "segment-challenge.arff",
]
# In points: how far the loaded and the learned core may be behind LinearSVC, and the default mismatch target.
LIMITS = (1.0, 2.0, 1.0)
HEADER = ("File", "Splits", "Median widths", "`LinearSVC` error", "Loaded", "Learned", "Mismatch")


@cache
def dataset(path: Path) -> Dataset:
    logging.disable(logging.WARNING)
    if path.name == DIGITS:
        return load_data(load_digits(return_X_y=True))
    return load_data(None if path.name == BUILT_IN else path)


def linear_svc_error(data: Dataset, seed: int) -> float:
    """Scaler and C by cross-validation on the same training rows, then the error on the same test rows."""
    split = unscaled_split(data, seed)
    x, y, x_test, y_test = split.x_train, split.train_labels, split.x_test, split.test_labels
    grid = {"scale": [StandardScaler(), MinMaxScaler((-1, 1))], "svm__C": 10.0 ** np.arange(-3, 3)}
    pipeline = Pipeline([("scale", "passthrough"), ("svm", LinearSVC(dual=False))])
    folds = StratifiedKFold(5 if len(y) < 10_000 else 3, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        return float(1 - GridSearchCV(pipeline, grid, cv=folds).fit(x, y).score(x_test, y_test))


def one_split(path: Path, seed: int) -> list[float]:
    with threadpool_limits(1):
        choice = choose_design(dataset(path), Settings(seed=seed, metric="error"))
        design, test, peer = choice.design, choice.test, linear_svc_error(choice.data, seed)
    shares = (peer, test.loaded_error - peer, test.learned_error - peer, test.mismatch)
    return [design.bx, design.bf, design.bw, *(100 * share for share in shares)]


def main() -> int:
    if not (folder := os.environ.get("SVMGEN_DATA")):
        print("Set SVMGEN_DATA to the folder that holds the data files.", file=sys.stderr)
        return 2
    rows, missed = [], []
    with ProcessPoolExecutor() as pool:
        for name in sys.argv[1:] or FILES:
            path = Path(folder, name)
            splits = 5 if len(dataset(path).y) > 10_000 else 20
            runs = np.array(list(pool.map(one_split, [path] * splits, range(splits))))
            mean, error = runs[:, 4:].mean(axis=0), runs[:, 4:].std(axis=0, ddof=1) / np.sqrt(splits)
            missed += [name] * bool((mean - error > LIMITS).any())
            widths = ", ".join(f"{width:.0f}" for width in np.quantile(runs[:, :3], 0.5, axis=0, method="higher"))
            gaps = [
                f"{mean[0]:+.2f} ± {error[0]:.2f}",
                f"{mean[1]:+.2f} ± {error[1]:.2f}",
                f"{mean[2]:.2f} ± {error[2]:.2f}",
            ]
            rows.append((name, splits, f"({widths})", f"{runs[:, 3].mean():.2f}", *gaps))
            print(*rows[-1], file=sys.stderr, flush=True)
    verdict = f"Files that miss a target by more than one standard error: {', '.join(missed) or 'none'}."
    publish("accuracy", "make bench NAME=accuracy", table(HEADER, rows), verdict, complete=not sys.argv[1:])
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
