"""What a life of learning does to the cores that `explore` recommends, for the files in the folder SVMGEN_DATA names.

python bench/lifetime.py [NAME...]

It shares no code with the field trial, draws other streams, and judges on the test rows.
"""

import logging
import os
import sys

import numpy as np
from manual import publish, table
from searches import SETS, selected, splits

from svmgen.flow.explore.tasks import finished
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.model.search.choice import Choice
from svmgen.model.search.guarding import NoLearnerError
from svmgen.model.search.metric import Tally, percent

ALONE, LIVES, DRAWS, TURNS = 1_000_000, 100, 5, (30, 300, 3000)
MOST_LOSS, MOST_RISE = 0.10, 0.01
HEADER = ("Data", "Guards", "Test rows", "Frozen error", "One class", "Long wear", "Enrolment")


def lived(choice: Choice) -> dict[str, np.ndarray]:
    """The test rows' confusion matrix from reset, and after each stream. Runs of one class are by draw and class."""
    design, split, rng = choice.design, choice.split, np.random.default_rng(2027)
    x, y, x_test = quantise_features(design, split.x_train), split.train_labels, quantise_features(design, split.x_test)
    by_class = [np.flatnonzero(y == each) for each in np.unique(y)]

    def after(rows: np.ndarray) -> tuple:
        core = FixedPointSVM(design).fit(x, y, rows)
        return Tally.of(core.classify(x_test), split.test_labels, design.classes).confusion

    def enrolment(length: int) -> np.ndarray:
        return np.concatenate([rng.choice(by_class[each], length) for each in rng.permutation(len(by_class))])

    labels = LIVES * choice.model.samples
    found = {
        "frozen": after(np.arange(0)),
        "alone": [[after(rng.choice(rows, ALONE)) for rows in by_class] for _ in range(DRAWS)],
        "wear": [after(np.arange(labels) % len(y)), *(after(rng.integers(len(y), size=labels)) for _ in range(DRAWS))],
        "enrolment": [after(enrolment(length)) for length in TURNS for _ in range(DRAWS)],
    }
    return {name: np.array(each) for name, each in found.items()}


def recall(confusion: np.ndarray) -> np.ndarray:
    return np.diagonal(confusion, axis1=-2, axis2=-1) / confusion.sum(axis=-1)


def error(confusion: np.ndarray) -> np.ndarray:
    return 1 - np.trace(confusion, axis1=-2, axis2=-1) / confusion.sum(axis=(-2, -1))


def points(runs: np.ndarray, limit: float) -> str:
    worst = f"{100 * runs.max():+.1f}"
    return f"{100 * np.median(runs):+.1f}, " + (worst if runs.max() <= limit + 1e-9 else f"**{worst}**")


def row(name: str) -> list:
    choices = []
    try:
        for data, state in splits(name):
            with selected(data, state) as (workers, selection):
                choices.append(finished(workers.evaluator, selection.cheapest()))
    except NoLearnerError:
        return [name, "frozen", *[""] * (len(HEADER) - 2)]
    lives = list(map(lived, choices))
    frozen, alone, *taught = (sum(each[part] for each in lives) for part in lives[0])  # pooled over the folds
    others = 1 - np.eye(len(frozen))
    losses = ((recall(frozen) - recall(alone)) * others).sum(axis=-1).max(axis=-1) / (len(frozen) - 1)
    guards = ", ".join(map(str, sorted({each.design.guard for each in choices})))
    figures = [points(losses, MOST_LOSS), *(points(error(each) - error(frozen), MOST_RISE) for each in taught)]
    found = [name, guards, int(frozen.sum()), percent(float(error(frozen))), *figures]
    print(*found, sep="; ", file=sys.stderr, flush=True)
    return found


def main() -> int:
    if not os.environ.get("SVMGEN_DATA"):
        print("Set SVMGEN_DATA to the folder that holds the data files.", file=sys.stderr)
        return 2
    logging.basicConfig(level=logging.ERROR)
    rows = list(map(row, sys.argv[1:] or SETS))
    publish("lifetime", "make bench NAME=lifetime", table(HEADER, rows, 2), complete=not sys.argv[1:])
    return int(any("**" in str(cell) for each in rows for cell in each))


if __name__ == "__main__":
    sys.exit(main())
