"""Window cores in SKY130 on public recordings, beside a tuned random forest and the same model in C.

python bench/recordings.py [NAME...]

SVMGEN_DATA's neighbour `recordings` must hold the archives. Each core is left in build/recordings.
"""

import itertools
import logging
import os
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from forest import forest_predictions
from manual import publish, table

from svmgen.flow import Search, explore_designs
from svmgen.flow.rival import rival_of
from svmgen.flow.wording import features_read, si
from svmgen.model.data import load_recordings
from svmgen.model.search.metric import Tally
from svmgen.spec import TargetError

BUILD = Path("build/recordings")
SEEDS = (0, 1, 2)
# By name: the folder in its archive, the sensor's rate, and how it is read.
SETS = {
    "chest": ("chest", 52, {"names": "{group}.csv", "ignore": ["0", "2", "6", "7"]}),
    "emg": ("emg", 1000, {"names": "{group}/{}", "ignore": "0"}),
    "cwru": ("cwru", 12_000, {"names": "{label}_{group}.mat"}),
    "daphnet": ("daphnet", 64, {"names": "S{group}R{}.txt", "ignore": "0"}),
    "yoga": ("st_mlc/yoga", 100, {"names": "{label}{}.csv"}),
}
HEADER = ("Data", "Seed", "Core", "Window", "Features", "Accuracy", "Forest", "Gap")
COSTS_HEADER = ("Data", "Seed", "Channels", "Area", "Power", "The same in C", "Saving", "Search, CPU")


def unpacked(folder):
    archive = folder.partition("/")[0]
    if not (BUILD / "data" / archive).is_dir():
        source = Path(os.environ["SVMGEN_DATA"]).parent / "recordings" / f"{archive}.tar.gz"
        shutil.unpack_archive(source, BUILD / "data", filter="data")
    return BUILD / "data" / folder


def measure(name, seed):
    logging.basicConfig(level=logging.ERROR)
    folder, rate, options = SETS[name]
    shutil.rmtree(output := BUILD / f"{name}-{seed}", ignore_errors=True)
    folder, start = unpacked(folder), time.process_time() + sum(os.times()[2:4])
    recordings, search = (
        load_recordings(folder, window="auto", **options),
        Search(rate=rate, metric="balanced", seed=seed),
    )
    try:
        found = explore_designs(recordings, output, search, jobs=1, technology="sky130")
    except TargetError as error:
        print(name, seed, error, file=sys.stderr)
        return [name, seed, "none is recommended", *[""] * 5], None, None
    seconds, best = time.process_time() + sum(os.times()[2:4]) - start, found.recommended
    if not found.passed:
        sys.exit(f"The core in {output} failed its checks.")
    split = found.choice.data.windows
    forest = Tally.of(forest_predictions(split), split.test.y, len(recordings.classes))
    ours, theirs = (100 * (1 - each.balanced_error) for each in (found.choice.tested, forest))
    design, saving = best.design, rival_of(best.design, best.budget).ratio
    row = [name, seed, design.learner.option_text or "parallel", design.window.samples, features_read(design)]
    row += [f"{ours:.1f}%", f"{theirs:.1f}%", f"{ours - theirs:+.1f}"]
    costs = [name, seed, f"{design.dim} at {rate:,} Hz", f"{best.budget.area_um2:,.0f} µm²", si(best.power_w, "W")]
    costs += [si(best.power_w * saving, "W"), f"{saving:.0f}×", f"{seconds:.0f} s"]
    print(*row, *costs[2:], sep="; ", file=sys.stderr)
    return row, costs, ours - theirs


def main():
    if not os.environ.get("SVMGEN_DATA"):
        sys.exit("Set SVMGEN_DATA to the folder that holds the data files.")
    names, seeds = zip(*itertools.product(sys.argv[1:] or SETS, SEEDS), strict=True)
    for name in set(names):
        unpacked(SETS[name][0])
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        rows, costs, gaps = zip(*pool.map(measure, names, seeds), strict=True)
    by_set = pd.Series(gaps, names, float).groupby(level=0).mean()
    summary = (
        f"The mean gap is {by_set.mean():+.1f} points. The worst set's is {by_set.min():+.1f}, and the worst split's "
        f"{min(gap for gap in gaps if gap is not None):+.1f}."
    )
    command, complete = "make bench NAME=recordings", not sys.argv[1:]
    publish("recordings", command, table(HEADER, rows, 3), summary, complete=complete)
    publish("recordings-costs", command, table(COSTS_HEADER, list(filter(None, costs)), 3), complete=complete)


if __name__ == "__main__":
    main()
