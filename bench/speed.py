"""The speed targets, each as a ratio of two measurements from this run."""

import functools
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from manual import publish, table
from sklearn.linear_model import SGDClassifier

from svmgen.energy import count_netlist
from svmgen.flow import choose_design, measure_activity, tabulate_bounds
from svmgen.hdl import generate
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.sim.runner.build import build, gather_sources
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import Design, DesignFolder

Row = tuple[str, str, str, str, str, str]
HEADER = ("Measurement: first, second", "First", "Second", "Ratio", "Target", "Result")
STEPS = {"generate": "Generate", "count": "Count the netlist", "build": "Verilator build"}
MOST_GB = 2
SKIN = Path(os.environ.get("SVMGEN_DATA", ""), "Skin_NonSkin.txt.gz")


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def row(what: str, first: float, second: float, unit: str, most: float | None = None, least: float = 0) -> Row:
    ratio = first / second
    met = ratio >= least if most is None else ratio <= most
    target = f"at least {least:.2f}" if most is None else f"at most {most:g}"
    return what, f"{first:.3g} {unit}", f"{second:.3g} {unit}", f"{ratio:.2f}", target, "met" if met else "MISSED"


def compile_afresh(folder: DesignFolder) -> None:
    shutil.rmtree(folder.path / "verify", ignore_errors=True)
    build(folder, choose_simulator("verilator"), gather_sources(folder, waves=False)[0], folder.path / "verify")


def count_afresh(folder: DesignFolder) -> None:
    """Yosys's reading of a file is remembered by its bytes, so a repeat needs other ones."""
    folder.verilog.write_text(folder.verilog.read_text() + "\n")
    count_netlist(folder)


def run_step(step: str, dim: int, directory: str) -> float:
    if step == "generate":
        names = iter("abc")  # under a new name, no block has been written before
        return seconds(lambda: generate(Design(dim=dim, bx=8, bf=8, bw=16, name=next(names)), directory), repeats=3)
    if step == "count":
        return seconds(lambda: count_afresh(DesignFolder.open(directory)), repeats=3)
    return seconds(lambda: compile_afresh(DesignFolder.open(directory)))


def in_own_process(*arguments: object) -> tuple[float, float]:
    """The seconds that this script prints for these arguments, and the gigabytes of its largest process."""
    child = subprocess.Popen([sys.executable, __file__, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    printed = "".join(child.stdout or ())
    return float(printed), os.wait4(child.pid, 0)[2].ru_maxrss * 1024 / 1e9


def large_core(scratch: Path) -> list[Row]:
    # ccache starts empty and learns Verilator's runtime from other cores, so each timed build compiles only itself.
    os.environ["CCACHE_DIR"] = str(scratch / "ccache")
    for other in (Design(dim=1, bx=2, bf=2, bw=2), Design(dim=500, bx=3, bf=3, bw=6)):
        compile_afresh(generate(other, scratch / f"warm{other.dim}"))
    rows, peak = [], 0.0
    for step, title in STEPS.items():
        (small, _), (large, memory) = (in_own_process(step, dim, scratch / str(dim)) for dim in (30, 784))
        rows.append(row(f"{title}: D = 784, D = 30", large, small, "s", most=3))
        peak = max(peak, memory)
    result = "met" if peak <= MOST_GB else "MISSED"
    return [*rows, ("Largest process at D = 784", f"{peak:.2f} GB", "", "", f"at most {MOST_GB} GB", result)]


def golden_model() -> Row:
    design, runs, steps = Design(dim=30, bx=8, bf=8, bw=16), 1000, 1000
    split = load_data().split()
    x, y = split.x_train, split.train_labels
    order = np.random.default_rng(0).integers(len(y), size=(steps, runs))
    quantised = quantise_features(design, x)
    ours = runs * steps / seconds(lambda: FixedPointSVM(design, runs).fit(quantised, y, order), repeats=5)
    epochs = 2000
    peer = SGDClassifier(alpha=1.0, learning_rate="constant", eta0=2**-5, max_iter=epochs, tol=None, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        theirs = epochs * len(y) / seconds(lambda: peer.fit(x, y), repeats=5)
    what = "Updates a second at D = 30: golden model, `SGDClassifier`"
    return row(what, ours / 1e6, theirs / 1e6, "million", least=1 / 3)


def choosing(scratch: Path) -> Row:
    data = load_data()
    folder = generate(choose_design(data).design, scratch / "chosen")
    os.environ["CCACHE_DISABLE"] = "1"
    built = seconds(lambda: compile_afresh(folder))
    del os.environ["CCACHE_DISABLE"]
    what = "Built-in data: choosing, uncached build of the result"
    return row(what, seconds(lambda: choose_design(data)), built, "s", most=1)


def activity(scratch: Path) -> Row:
    """1,000 samples of training and 1,000 of prediction, with the reading of the netlist."""
    folder = generate(Design(dim=30, bx=16, bf=16, bw=16), scratch / "wide")
    simulated = seconds(lambda: measure_activity(folder, load_data()))
    what = "16 bits at D = 30: activity model, Verilator build"
    return row(what, simulated, seconds(lambda: compile_afresh(folder)), "s", most=1)


def more_rows(scratch: Path) -> list[Row]:
    """`svmgen bounds` from the file to its table, on all of skin and on every tenth row."""
    if not SKIN.is_file():
        print(f"{SKIN.name} is not in the folder that SVMGEN_DATA names, so growth is not measured.", file=sys.stderr)
        return []
    lines = gzip.decompress(SKIN.read_bytes()).splitlines(keepends=True)
    measured = []
    for stride in (1, 10):
        (path := scratch / f"skin{stride}.csv").write_bytes(b"".join(lines[::stride]))
        job = functools.partial(bounds_of, path)
        duration = seconds(job)
        tracemalloc.start()  # apart, since it slows the job
        job()
        measured.append((duration, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
    times, memories = zip(*measured, strict=True)
    return [
        row("Time of `bounds` on skin: all rows, a tenth", *times, "s", 10),
        row("Memory that it allocates: all rows, a tenth", *memories, "MB", 10),
    ]


def bounds_of(path: Path) -> None:
    tabulate_bounds(choose_design(path))


def main() -> int:
    if sys.argv[1:]:
        step, dim, directory = sys.argv[1:]
        print(run_step(step, int(dim), directory))
        return 0
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        scratch = Path(name)
        rows = [golden_model(), *large_core(scratch), choosing(scratch), activity(scratch), *more_rows(scratch)]
    publish("speed", "make bench NAME=speed", table(HEADER, rows), complete=SKIN.is_file())
    return int(any(each[-1] == "MISSED" for each in rows))


if __name__ == "__main__":
    sys.exit(main())
