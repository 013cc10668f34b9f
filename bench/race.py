"""SP-SVM against other kernel solvers, with equal threads. The targets are ratios from this one run."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pandas as pd
from manual import publish, table
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

DATA = Path(os.environ.get("SVMGEN_DATA", ""))
FILES = ("a9a.gz", "a9a.t.gz", "cod-rna_zscored.gz", "Skin_NonSkin.txt.gz", "letter.csv.gz")
PEERS = {"libsvm": "LIBSVM", "intelex": "scikit-learn-intelex", "thundersvm": "ThunderSVM"}
SEEDS = 5
ALLOWANCE = 0.3  # points of test accuracy below LIBSVM's
PATIENCE = 240  # seconds, for any solver but LIBSVM
GROWTH_BUDGET = 512
PEERS_HEADER = (
    "Set (C, γ)",
    "Solver",
    "Training (s)",
    "Prediction (s)",
    "Vectors",
    "Accuracy (%)",
    "Memory (MB)",
    "Of peak",
)
TARGETS_HEADER = ("Measurement", "Figure", "Target", "Result")


def public_sets():
    """Training rows, test rows, their labels, C and γ."""

    def libsvm_rows(name, features):
        x, y = load_svmlight_file(DATA / name, n_features=features)
        return x.toarray(), y

    def fifth_held_out(x, y):
        return train_test_split(x, y, test_size=0.2, random_state=0)

    def in_unit_range(x, x_test, y, y_test):
        scaler = MinMaxScaler((-1, 1)).fit(x)
        return scaler.transform(x), scaler.transform(x_test), y, y_test

    (x, y), (x_test, y_test) = libsvm_rows("a9a.gz", 123), libsvm_rows("a9a.t.gz", 123)
    yield "a9a", (x, x_test, y, y_test, 1, 0.05)
    yield "cod-rna", (*fifth_held_out(*libsvm_rows("cod-rna_zscored.gz", 8)), 8, 0.125)
    skin = pd.read_csv(DATA / "Skin_NonSkin.txt.gz").to_numpy(float)
    yield "skin", (*in_unit_range(*fifth_held_out(skin[:, :3], skin[:, 3])), 8, 8)
    letter = pd.read_csv(DATA / "letter.csv.gz")
    x, y = letter.iloc[:, 1:].to_numpy(float), np.where(letter.iloc[:, 0] <= "M", 1, -1)
    yield "letter", (*in_unit_range(x[:15_000], x[15_000:], y[:15_000], y[15_000:]), 16, 4)


class Track:
    def __init__(self, scratch, threads):
        self._path, self._threads = scratch / "rows.npz", threads
        # Either of these two would keep OpenBLAS from the processor's best kernels.
        inherited = {key: os.environ[key] for key in os.environ.keys() - {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}}
        self._environment = inherited | {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL")}
        self.peak = self._call({}, None)

    def _call(self, arguments, timeout):
        command = [sys.executable, Path(__file__).with_name("racers.py"), json.dumps(arguments)]
        printed = subprocess.check_output(command, env=self._environment, timeout=timeout, text=True)
        return json.loads(printed.splitlines()[-1])

    def lay(self, x, x_test, y, y_test, c, gamma):
        x, x_test = np.ascontiguousarray(x), np.ascontiguousarray(x_test)
        np.savez(self._path, x=x, x_test=x_test, y=y, y_test=y_test, c=c, gamma=gamma)

    def run(self, solver, size=None, seed=0):
        """None if it takes too long."""
        arguments = {"solver": solver, "path": str(self._path), "threads": self._threads, "size": size, "seed": seed}
        try:
            result = self._call(arguments, None if solver == "libsvm" else PATIENCE)
        except subprocess.TimeoutExpired:
            return None
        print(f"{solver}: {result['training']:.2f} s, {result['accuracy']:.2f}%", file=sys.stderr)
        if result["flops"]:
            result["share"] = sum(result["flops"][key] / self.peak[key] for key in self.peak) / result["training"]
        return result

    def ours(self):
        """The median over seeds, but the worst accuracy."""
        runs = [self.run("spsvm", seed=seed) for seed in range(SEEDS)]
        middle = {key: median(run[key] for run in runs) for key in runs[0].keys() - {"flops"}}
        return middle | {"accuracy": min(run["accuracy"] for run in runs)}

    def nystroem(self, accuracy):
        """Its best case: the smallest size that reaches the accuracy on the test rows, or else the largest tried."""
        last = None
        for size in (2**power for power in range(4, 13)):
            if (result := self.run("nystroem", size)) is None:
                break
            if (last := result)["accuracy"] >= accuracy:
                break
        return last


def table_row(name, solver, result):
    if result is None:
        return name, solver, f"over {PATIENCE}", *[""] * 5
    times = (f"{result[key]:.3g}" for key in ("training", "prediction"))
    share = f"{result['share']:.0%}" if "share" in result else ""
    return name, solver, *times, result["vectors"], f"{result['accuracy']:.2f}", round(result["added_mb"]), share


def target(what, value, least=-np.inf, most=np.inf):
    wanted = f"at least {least:g}" if least > -np.inf else f"at most {most:g}"
    return what, f"{value:.3g}", wanted, "met" if least <= value <= most else "MISSED"


def against_peers(track):
    """The rows of the table of solvers, and those of the targets."""
    rows, shortfalls, over_libsvm, over_fastest = [], [], {}, {}
    for name, data in public_sets():
        print(f"Racing on {name}", file=sys.stderr)
        track.lay(*data)
        ours, peers = track.ours(), {title: track.run(solver) for solver, title in PEERS.items()}
        accuracy = peers["LIBSVM"]["accuracy"] - ALLOWANCE
        peers["Nystroem, LinearSVC"] = track.nystroem(accuracy)
        rows.append(table_row(f"{name} ({data[-2]:g}, {data[-1]:g})", "SP-SVM", ours))
        rows += [table_row("", solver, result) for solver, result in peers.items()]
        fastest = min(peer["training"] for peer in peers.values() if peer and peer["accuracy"] >= accuracy)
        over_libsvm[name], over_fastest[name] = (
            time / ours["training"] for time in (peers["LIBSVM"]["training"], fastest)
        )
        shortfalls.append(peers["LIBSVM"]["accuracy"] - ours["accuracy"])
    three = ("a9a", "cod-rna", "skin")
    return rows, [
        target("a9a, cod-rna, skin: times LIBSVM's speed", geometric_mean(over_libsvm[key] for key in three), 30),
        target("a9a, cod-rna, skin: times the fastest peer's", geometric_mean(over_fastest[key] for key in three), 4),
        target("letter: times LIBSVM's speed", over_libsvm["letter"], 1),
        target("Points of accuracy below LIBSVM's, at worst", max(shortfalls), most=ALLOWANCE),
    ]


def growth(track):
    x, y = make_classification(1_020_000, 50, n_informative=20, n_clusters_per_class=4, flip_y=0.05, random_state=0)
    x /= x.std(axis=0)
    results = []
    for count in (100_000, 1_000_000):
        track.lay(x[:count], x[-20_000:], y[:count], y[-20_000:], 1, 1 / 50)
        results.append(track.run("spsvm", GROWTH_BUDGET))
    small, large = results
    return [
        target("A million rows: times the time of 100,000", large["training"] / small["training"], most=15),
        target("A million rows: GB of the whole process", large["process_mb"] * 2**20 / 1e9, most=4),
    ]


def main():
    if missing := [name for name in FILES if not (DATA / name).is_file()]:
        print(f"The folder that SVMGEN_DATA names lacks {', '.join(missing)}, so no peer is raced.", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        threads = int(sys.argv[1]) if sys.argv[1:] else 1
        track = Track(Path(name), threads)
        single, double = (rate / 1e9 for rate in track.peak.values())
        rows, targets = ([], []) if missing else against_peers(track)
        targets += growth(track)
    peak = f"Threads: {threads}. Matrix products peak at {single:.0f} GFLOP/s in singles and {double:.0f} in doubles."
    tables = table(PEERS_HEADER, rows, 2), table(TARGETS_HEADER, targets)
    publish("race", "make race", *tables, peak, complete=threads == 1 and not missing)
    return int(any(each[-1] == "MISSED" for each in targets))


if __name__ == "__main__":
    sys.exit(main())
