"""What a life of learning does to the cores that `explore` recommends, for the files in the folder SVMGEN_DATA names.

python bench/lifetime.py [NAME...]

It shares no code with the field trial, draws other streams, and judges on the test rows. The searches are kept in
build/lifetime, so a second run repeats nothing.
"""

import logging
import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from manual import publish, table

from svmgen.flow import Search, explore_designs
from svmgen.flow.explore.presenting import short_name
from svmgen.flow.tally import Tally
from svmgen.flow.wording import percent, si
from svmgen.model.data import load_data
from svmgen.model.golden import quantise_features
from svmgen.model.golden.compiled import quick_learner

BUILD = Path("build/lifetime")
# By name: the file, and any test file.
SETS = {
    "built-in": (None, None),
    "mammography": ("mammography.csv.gz", None),
    "heart": ("heart_scale", None),
    "svmguide1": ("svmguide1", "svmguide1.t"),
    "spambase": ("spambase.csv", None),
    "pendigits": ("pendigits.tra.gz", "pendigits.tes.gz"),
    "Wisconsin": ("breast-cancer-wisconsin.data", None),
    "ionosphere": ("ionosphere.arff", None),
    "credit-g": ("credit-g.arff", None),
    "cod-rna": ("cod-rna_zscored.gz", None),
    "segment": ("segment-challenge.arff", "segment-test.arff"),
}
ALONE, LIVES, DRAWS, TURNS = 1_000_000, 100, 5, (30, 300, 3000)
MOST_LOSS, MOST_RISE = 0.10, 0.01
HEADER = ("Data", "Core", "Guard", "Energy", "Test rows", "Shipped error", "One class", "Long wear", "Enrolment")


class Life(NamedTuple):
    """For each run: the other classes' mean recall that was lost, or the error that was added."""

    alone: list[float]
    wear: list[float]
    enrolment: list[float]


def lived(choice) -> Life:
    design, split, rng = choice.design, choice.split, np.random.default_rng(2027)
    x, y, x_test = quantise_features(design, split.x_train), split.y_train, quantise_features(design, split.x_test)
    by_class, shipped = [np.flatnonzero(y == each) for each in np.unique(y)], choice.test.loaded

    def after(rows) -> Tally:
        core = quick_learner([design])  # from reset, with no load
        return Tally.of(core.fit(x, y, rows).predict(x_test)[0], split.y_test, design.classes)

    def rise(rows) -> float:
        found, balanced = after(rows), not choice.evaluator.metric.is_plain
        return max(found.error - shipped.error, (found.balanced_error - shipped.balanced_error) if balanced else -1)

    def loss(number, rows) -> float:
        pairs = enumerate(zip(shipped.recall, after(rows).recall, strict=True))
        return float(np.mean([then - now for other, (then, now) in pairs if other != number and then is not None]))

    labels = LIVES * choice.model.samples
    return Life(
        [max(loss(number, rng.choice(rows, ALONE)) for number, rows in enumerate(by_class)) for _ in range(DRAWS)],
        [rise(np.resize(np.arange(len(y)), labels)), *(rise(rng.integers(len(y), size=labels)) for _ in range(DRAWS))],
        [
            rise(np.concatenate([rng.choice(by_class[each], length) for each in rng.permutation(len(by_class))]))
            for length in TURNS
            for _ in range(DRAWS)
        ],
    )


def points(runs: list[float], limit: float) -> str:
    worst = f"{100 * max(runs):+.1f}"
    return f"{100 * np.median(runs):+.1f}, " + (worst if max(runs) <= limit + 1e-9 else f"**{worst}**")


def row(name: str, folder: Path) -> list:
    source, test = (each and folder / each for each in SETS[name])
    found = explore_designs(load_data(source, test=test), BUILD / name, Search(front=1))
    if not found.passed:
        raise SystemExit(f"The core in {BUILD / name} differs from the golden model.")
    choice, design = found.choice, found.recommended.design
    figures = ["cannot change"] * 3
    if design.learns:
        figures = list(map(points, lived(choice), (MOST_LOSS, MOST_RISE, MOST_RISE)))
    error = percent(choice.test.loaded_error)
    core = [short_name(design), design.guard or "frozen", si(found.recommended.energy_j, "J")]
    return [name, *core, choice.test.rows, f"{error} ({percent(found.baseline.test_error)})", *figures]


def main() -> int:
    if not (folder := os.environ.get("SVMGEN_DATA")):
        print("Set SVMGEN_DATA to the folder that holds the data files.", file=sys.stderr)
        return 2
    logging.basicConfig(level=logging.ERROR)
    rows = [row(name, Path(folder)) for name in sys.argv[1:] or SETS]
    publish("lifetime", "make lifetime", table(HEADER, rows, 2), complete=not sys.argv[1:])
    return int(any("**" in str(cell) for each in rows for cell in each))


if __name__ == "__main__":
    sys.exit(main())
