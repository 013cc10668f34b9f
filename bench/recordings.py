"""Window cores in SKY130 on public recordings, beside a tuned random forest and the same model in C.

python bench/recordings.py [NAME...]

SVMGEN_DATA's neighbour `recordings` must hold the archives. Each core is left in build/recordings.
"""

import logging
import os
import shutil
import sys
from pathlib import Path
from statistics import fmean

from forest import forest_predictions
from manual import publish, table

from svmgen.flow import Search, explore_designs
from svmgen.flow.rival import rival_of
from svmgen.flow.wording import features_read, si
from svmgen.model.data import load_recordings
from svmgen.model.search.metric import Tally

BUILD = Path("build/recordings")
# By name: the folder in its archive, the sensor's rate, and how it is read.
SETS = {
    "chest": ("chest", 52, {"names": "{group}.csv", "ignore": ["0", "2", "6", "7"]}),
    "emg": ("emg", 1000, {"names": "{group}/{}", "ignore": "0"}),
    "cwru": ("cwru", 12_000, {"names": "{label}_{group}.mat"}),
    "daphnet": ("daphnet", 64, {"names": "S{group}R{}.txt", "ignore": "0"}),
    "yoga": ("st_mlc/yoga", 100, {"names": "{label}{}.csv"}),
}
HEADER = ("Data", "Held out", "Core", "Window", "Features", "Accuracy", "Forest", "Gap")
COSTS_HEADER = ("Data", "Channels", "Rate", "Area", "Power", "The same in C", "Saving", "Search, CPU")


def unpacked(folder):
    archive = folder.partition("/")[0]
    if not (BUILD / "data" / archive).is_dir():
        source = Path(os.environ["SVMGEN_DATA"]).parent / "recordings" / f"{archive}.tar.gz"
        shutil.unpack_archive(source, BUILD / "data", filter="data")
    return BUILD / "data" / folder


def measure(name):
    folder, rate, options = SETS[name]
    shutil.rmtree(BUILD / name, ignore_errors=True)
    folder, start = unpacked(folder), sum(os.times()[:4])
    recordings = load_recordings(folder, window="auto", **options)
    found = explore_designs(recordings, BUILD / name, Search(rate=rate, metric="balanced"), technology="sky130")
    seconds, best, split = sum(os.times()[:4]) - start, found.recommended, found.choice.data.windows
    forest = Tally.of(forest_predictions(split), split.test.y, len(recordings.classes))
    ours, theirs = (100 * (1 - each.balanced_error) for each in (found.choice.tested, forest))
    design, saving = best.design, rival_of(best.design, best.budget).ratio
    row = [name, split.held_out, design.learner.option_text or "parallel", design.window.samples, features_read(design)]
    row += [f"{ours:.1f}%", f"{theirs:.1f}%", f"{ours - theirs:+.1f}"]
    costs = [name, design.dim, f"{rate:,} Hz", f"{best.budget.area_um2:,.0f} µm²", si(best.power_w, "W")]
    costs += [si(best.power_w * saving, "W"), f"{saving:.0f}×", f"{seconds:.0f} s"]
    print(*row, *costs[1:], sep="; ", file=sys.stderr)
    if not found.passed:
        sys.exit(f"The core for {name} failed its checks.")
    return row, costs, ours - theirs


def main():
    if not os.environ.get("SVMGEN_DATA"):
        sys.exit("Set SVMGEN_DATA to the folder that holds the data files.")
    logging.basicConfig(level=logging.ERROR)
    rows, costs, gaps = zip(*map(measure, sys.argv[1:] or SETS), strict=True)
    summary = f"The mean gap is {fmean(gaps):+.1f} points, and the worst {min(gaps):+.1f}."
    command, complete = "make bench NAME=recordings", not sys.argv[1:]
    publish("recordings", command, table(HEADER, rows, 3), summary, complete=complete)
    publish("recordings-costs", command, table(COSTS_HEADER, costs), complete=complete)


if __name__ == "__main__":
    main()
