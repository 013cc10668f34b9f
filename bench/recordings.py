"""Window cores in SKY130 on public recordings, beside a tuned random forest and the same model in C.

python bench/recordings.py [NAME...]

SVMGEN_DATA's neighbour `recordings` must hold the archives. Each search is kept in build/recordings.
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
HEADER = ("Data", "Held out", "Window", "Features", "Core", "Forest", "Gap", "Area", "Power", "Energy of C over the core's")


def unpacked(folder):
    archive = folder.partition("/")[0]
    if not (BUILD / "data" / archive).is_dir():
        source = Path(os.environ["SVMGEN_DATA"]).parent / "recordings" / f"{archive}.tar.gz"
        shutil.unpack_archive(source, BUILD / "data", filter="data")
    return BUILD / "data" / folder


def measure(name):
    folder, rate, options = SETS[name]
    recordings = load_recordings(unpacked(folder), window="auto", **options)
    found = explore_designs(recordings, BUILD / name, Search(rate=rate, metric="balanced"), technology="sky130")
    best, split = found.recommended, found.choice.data.windows
    forest = Tally.of(forest_predictions(split), split.test.y, len(recordings.classes))
    ours, theirs = (100 * (1 - each.balanced_error) for each in (found.choice.tested, forest))
    form = best.design.learner.option_text or "parallel"
    row = [name, split.held_out, best.design.window.samples, f"{features_read(best.design)}, {form}"]
    row += [f"{ours:.1f}%", f"{theirs:.1f}%", f"{ours - theirs:+.1f}", f"{best.budget.area_um2:,.0f} µm²"]
    print(*(row := [*row, si(best.power_w, "W"), "SOFTWARE"]), sep="; ", flush=True)
    return row, ours - theirs


def main():
    if not os.environ.get("SVMGEN_DATA"):
        sys.exit("Set SVMGEN_DATA to the folder that holds the data files.")
    logging.basicConfig(level=logging.ERROR)
    rows, gaps = zip(*map(measure, sys.argv[1:] or SETS), strict=True)
    summary = f"The mean gap is {fmean(gaps):+.1f} points, and the worst {min(gaps):+.1f}."
    publish("recordings", "make bench NAME=recordings", table(HEADER, rows, 2), summary, complete=not sys.argv[1:])


if __name__ == "__main__":
    main()
