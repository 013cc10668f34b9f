"""The default search of `explore` on public data sets in the folder that SVMGEN_DATA names, for several benchmarks.

Each search is kept in build/searches, so a second run repeats nothing.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from svmgen.energy import Technology
from svmgen.flow import Search
from svmgen.flow.explore.job import search_and_select
from svmgen.flow.explore.pools import local_pool
from svmgen.flow.explore.selection import Selection
from svmgen.flow.explore.workers import Store, Workers
from svmgen.model.data import Dataset, load_data
from svmgen.model.data.splitting import fifths
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.tuning import settled_metric

# By name: the file, any test file, and how many outer folds it is cut into.
SETS = {
    "built-in": (None, None, 5),
    "Wisconsin": ("breast-cancer-wisconsin.data", None, 5),
    "heart": ("heart_scale", None, 5),
    "svmguide1": ("svmguide1", None, 5),
    "cod-rna": ("cod-rna_zscored.gz", None, 5),
    "mammography": ("mammography.csv.gz", None, 1),
    "spambase": ("spambase.csv", None, 1),
    "credit-g": ("credit-g.arff", None, 1),
    "segment": ("segment-challenge.arff", "segment-test.arff", 1),
}


def splits(name: str) -> Iterator[tuple[Dataset, Path]]:
    """Each division of a set into training and test rows, with the folder for its search."""
    *files, folds = SETS[name]
    source, test = (each and Path(os.environ["SVMGEN_DATA"], each) for each in files)
    data = load_data(source, test=test)
    parts = [data]
    if folds > 1:
        cuts = StratifiedKFold(folds, shuffle=True, random_state=0).split(data.x, data.y)
        if data.split_by != "rows":
            dealt = fifths(data.x, data.y, data.split_by == "blocks", np.random.default_rng(0))
            cuts = [(dealt != part, dealt == part) for part in range(folds)]
        parts = [load_data((data.x[train], data.y[train]), test=(data.x[rest], data.y[rest])) for train, rest in cuts]
    for number, part in enumerate(parts):
        yield part, Path("build/searches", name, str(number))


@contextmanager
def selected(data: Dataset, state: Path, kernel: str | None = None) -> Iterator[tuple[Workers, Selection]]:
    """Raises `NoLearnerError` where `explore` would turn to a frozen core."""
    search = replace(Search(kernel=kernel), metric=settled_metric(data, Search().for_linear_cores()))
    evaluator = Evaluator(data, search.for_linear_cores())
    with local_pool(evaluator, None) as pool:
        workers = Workers(evaluator, Store(state), pool)
        yield workers, search_and_select(workers, search, Technology.load())
