"""The problems of the race: their rows, how those are split and scaled, and their C and γ."""

import gzip
import os
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler

DATA = Path(os.environ.get("SVMGEN_DATA", ""))
FASHION = Path(os.environ.get("FASHION", "/usr/share/datasets/fashion-mnist"))


class Problem(NamedTuple):
    """`rows` gives the training rows, the test rows, and the labels of each."""

    name: str
    rows: Callable[[], tuple]
    c: float
    gamma: float

    @property
    def title(self):
        return f"{self.name} ({Fraction(self.c).limit_denominator()}, {Fraction(self.gamma).limit_denominator()})"


def fifth_held_out(x, y):
    return train_test_split(x, y, test_size=0.2, random_state=0)


def scaled(scaler, x, x_test, y, y_test):
    return scaler.fit_transform(x), scaler.transform(x_test), y, y_test


def libsvm_rows(name, features):
    x, y = load_svmlight_file(DATA / name, n_features=features)
    return x.toarray(), y


def table_rows(name, label, **reading):
    table = pd.read_csv(DATA / name, **reading)
    y = table.pop(table.columns[label]).to_numpy()
    return table.to_numpy(float), np.unique(y, return_inverse=True)[1]


def fashion_rows(folder, part):
    def read(kind, header):
        content = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 784).astype(float), read("labels-idx1", 8)


def two_files(training, test):
    return training[0], test[0], training[1], test[1]


def first_rows(count, x, y):
    return x[:count], x[count:], y[:count], y[count:]


def a9a():
    return two_files(libsvm_rows("a9a.gz", 123), libsvm_rows("a9a.t.gz", 123))


def cod_rna():
    return fifth_held_out(*libsvm_rows("cod-rna_zscored.gz", 8))


def skin():
    return scaled(MinMaxScaler((-1, 1)), *fifth_held_out(*table_rows("Skin_NonSkin.txt.gz", 3)))


def letter_halves():
    x, y = table_rows("letter.csv.gz", 0)
    return scaled(MinMaxScaler((-1, 1)), *first_rows(15_000, x, np.where(y < 13, 1, -1)))


def letter():
    return scaled(StandardScaler(), *first_rows(16_000, *table_rows("letter.csv.gz", 0)))


def elec():
    return scaled(StandardScaler(), *fifth_held_out(*table_rows("elec.csv.gz", -1, nrows=25_000)))


def pendigits():
    files = (table_rows(f"pendigits.{part}.gz", -1, header=None) for part in ("tra", "tes"))
    return scaled(StandardScaler(), *two_files(*files))


def sat():
    return scaled(
        StandardScaler(), *two_files(*(table_rows(f"sat.{part}.gz", -1, sep="\t") for part in ("trn", "tst")))
    )


def usps():
    return two_files(*(table_rows(f"usps.{part}.csv.gz", 0, header=None) for part in ("train", "test")))


def spambase():
    return scaled(StandardScaler(), *fifth_held_out(*table_rows("spambase.csv", -1)))


def fashion():
    x, x_test, y, y_test = two_files(fashion_rows(FASHION, "train"), fashion_rows(FASHION, "t10k"))
    return x[:20_000] / 255, x_test / 255, y[:20_000], y_test


def keywords():
    """Pages with a dozen of 300 keywords each, drawn from two of 40 topics. A rare label depends on both topics."""
    rng, count = np.random.default_rng(0), 50_000
    topics = rng.dirichlet(2 / np.arange(10, 310), 40)
    first, second = rng.integers(40, size=(2, count))
    present = rng.poisson(rng.gamma(3, 2.5, (count, 1)) * (topics[first] + topics[second])) > 0
    pull, together = rng.normal(size=40), rng.normal(size=(40, 40))
    score = pull[first] + pull[second] + (together + together.T)[first, second] / 3
    return fifth_held_out(sparse.csr_matrix(present, dtype=float), (score > np.quantile(score, 0.9)).astype(int))


def noisy():
    """Overlapping clusters, in which a fifth of the labels are drawn at random."""
    x, y = make_classification(43_750, 12, n_informative=10, n_clusters_per_class=16, flip_y=0.2, random_state=0)
    return scaled(StandardScaler(), *fifth_held_out(x, y))


def rings():
    """Noisy shells around the origin, in six of twenty features, whose classes alternate."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 20)) * np.repeat([1, 0.1], [6, 14])
    radius = np.linalg.norm(x[:, :6], axis=1) + rng.normal(0, 0.1, len(x))
    return fifth_held_out(x, (1.5 * radius).astype(int) % 2)


def million():
    x, y = make_classification(1_020_000, 50, n_informative=20, n_clusters_per_class=4, flip_y=0.05, random_state=0)
    return first_rows(1_000_000, x / x.std(axis=0), y)


# These have the C and γ of earlier races, so that their figures can be compared. race_settings.py chose the others'.
RELEASED = [
    Problem("a9a", a9a, 1, 0.05),
    Problem("cod-rna", cod_rna, 8, 1 / 8),
    Problem("skin", skin, 8, 8),
    Problem("letter, 2 classes", letter_halves, 16, 4),
]
OTHERS = [
    Problem("elec", elec, 4, 2),
    Problem("pendigits", pendigits, 16, 1 / 16),
    Problem("letter, 26 classes", letter, 64, 1 / 16),
    Problem("Fashion-MNIST", fashion, 4, 1 / 64),
    Problem("keywords", keywords, 4, 1 / 8),
]
# Choose no constant of SP-SVM on these.
KEPT_ASIDE = [
    Problem("sat", sat, 4, 1 / 8),
    Problem("USPS", usps, 4, 1 / 128),
    Problem("spambase", spambase, 4, 1 / 256),
    Problem("noisy", noisy, 1, 1 / 4),
]
LARGE_KEPT_ASIDE = Problem("rings", rings, 4, 1 / 2)  # for the GPU, since the race's peers would take hours
MILLION = Problem("million", million, 1, 1 / 50)
MILLION_BUDGET = 512
