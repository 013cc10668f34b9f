"""What a long run of one class leaves of a core's recall of the others."""

from collections.abc import Sequence

import numpy as np

from svmgen.model.data.dataset import Labels
from svmgen.model.golden.arrays import Floats, Integers, class_numbers
from svmgen.model.golden.compiled import quick_learner
from svmgen.spec import Design

from .folds import Rows
from .metric import class_sizes, sums_by_class

RUN_ROWS = 6000
# Where the commonest class has such a share of the rows, a search charges for the recall that it takes beyond this.
MOST_FORGETTING = 0.05
DOMINANT_SHARE = 0.75
FORGETTING_PRICE = 3  # times what the metric would lose if all other classes lost that recall
_STARTS = 4
_LOOKS = 4
_JUDGED_ROWS = 1000


def run_of(rows: Rows, start: int = 0) -> Rows:
    """A long run of these rows in their order, from one of them on. They repeat if they are too few."""
    return rows.take(np.arange(start, start + RUN_ROWS), mode="wrap")


def worst_forgetting(designs: Sequence[Design], stored: Integers, x: Integers, y: Labels) -> Floats:
    """For each design, the most recall that any class loses, at any look during several runs of the commonest."""
    classes, core = designs[0].classes, quick_learner(designs)
    is_common = class_numbers(y, classes) == class_sizes(y, classes).argmax()
    common, others = np.flatnonzero(is_common), np.flatnonzero(~is_common)
    others = others[:: len(others) // _JUDGED_ROWS + 1]
    sizes = np.maximum(class_sizes(y[others], classes), 1)

    def recall() -> Floats:
        return np.asarray(sums_by_class(core.predict(x[others]) == y[others], y[others], classes) / sizes)

    runs = [run_of(common, index * len(common) // _STARTS) for index in range(_STARTS)]
    runs.append(run_of(np.random.default_rng(0).permutation(common)))
    core.weights = stored
    before, worst = recall(), np.zeros(len(designs))
    for run in runs:
        core.weights = stored
        for rows in np.array_split(run, _LOOKS):
            core.fit(x[rows], y[rows])
            worst = np.maximum(worst, (before - recall()).max(axis=1))
    return worst
