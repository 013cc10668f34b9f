"""Runs every solver on one problem, each in a process of its own."""

import json
import math
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import joblib
import numpy as np
from release import unpack_release
from scipy import sparse

PEERS = {"libsvm": "LIBSVM", "intelex": "intelex", "svc": "SVC", "thundersvm": "ThunderSVM", "nystroem": "Nystroem"}
SEEDS = 5
ALLOWANCE = 0.3  # points of test accuracy below LIBSVM's
LEAST_PATIENCE, PATIENCE_FACTOR = 5, 1.5  # a peer is stopped after so many seconds, or times the fastest so far
REPEATED_UNDER = 1  # second: the time of a quicker peer is the median of three
NYSTROEM_SIZES = [2**power for power in range(4, 13)]


class Track:
    """A result is a dict of racers.py. One that was stopped has only `over`, the seconds that it was given."""

    def __init__(self, scratch):
        self._path, self.release = scratch / "rows", unpack_release(scratch)

    def lay(self, problem):
        """Returns the shape of the training rows."""
        x, x_test, y, y_test = problem.rows()
        x, x_test = (each if sparse.issparse(each) else np.ascontiguousarray(each) for each in (x, x_test))
        joblib.dump((x, x_test, y, y_test, problem.c, problem.gamma), self._path)
        return x.shape

    def peak_flops(self, threads):
        return _call({}, threads)

    def run(self, solver, threads, settings=None, **options):
        arguments = {"solver": solver, "path": str(self._path), "threads": threads, **options}
        result = _call(arguments, threads, settings) or {"over": options["patience"]}
        print(f"  {solver}, {threads} thread{'s' * (threads > 1)}: {result}", file=sys.stderr, flush=True)
        return result

    def ours(self, threads, settings=None, seeds=SEEDS, counts=False, **options):
        """The median over seeds, but the worst accuracy."""
        first = self.run("spsvm", threads, settings, counts=counts, **options)
        rest = [self.run("spsvm", threads, settings, seed=seed, warms=False, **options) for seed in range(1, seeds)]
        middle = {key: median(run[key] for run in (first, *rest)) for key in first.keys() - {"flops"}}
        worst = {"accuracy": min(run["accuracy"] for run in (first, *rest))} if "accuracy" in first else {}
        return first | middle | worst

    def peers(self, threads, earlier=None):
        """By name. With `earlier` results, from other threads, a peer that finished there does not predict again."""
        results = {}
        for solver, name in PEERS.items():
            fastest = min((each["training"] for each in accurate(results).values()), default=None)
            patience = math.ceil(max(LEAST_PATIENCE, PATIENCE_FACTOR * fastest)) if fastest else 0
            known = (earlier or {}).get(name, {})
            if solver == "nystroem" and "training" not in known:
                results[name] = self._nystroem(threads, patience, results["LIBSVM"]["accuracy"] - ALLOWANCE)
                continue
            options = {"patience": patience, "size": known["vectors"] if solver == "nystroem" else None}
            result = self._repeated(solver, threads, predicts="accuracy" not in known, **options)
            results[name] = result if "over" in result else known | result
        return results

    def _repeated(self, solver, threads, **options):
        result = self.run(solver, threads, **options)
        if result.get("training", math.inf) < REPEATED_UNDER:
            more = (self.run(solver, threads, **options | {"predicts": False})["training"] for _ in range(2))
            result["training"] = median([result["training"], *more])
        return result

    def _nystroem(self, threads, patience, accuracy):
        """Its best case: the smallest size that reaches the accuracy on the test rows."""
        for size in NYSTROEM_SIZES:
            options = {"size": size, "patience": patience, "warms": size == NYSTROEM_SIZES[0]}
            if (result := self.run("nystroem", threads, **options)).get("accuracy", math.inf) >= accuracy:
                break
        return result


def accurate(peers):
    """Those that finished within the allowance of LIBSVM's accuracy."""
    return {
        name: each for name, each in peers.items() if each.get("accuracy", 0) >= peers["LIBSVM"]["accuracy"] - ALLOWANCE
    }


@contextmanager
def one_core_busy():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            yield
        finally:
            busy.kill()


def _call(arguments, threads, settings=None):
    """None if its patience ran out."""
    # Either of these two would keep OpenBLAS from the processor's best kernels.
    inherited = {key: os.environ[key] for key in os.environ.keys() - {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}}
    limits = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL")}
    command = [sys.executable, Path(__file__).with_name("racers.py"), json.dumps(arguments)]
    done = subprocess.run(command, env=inherited | limits | (settings or {}), stdout=subprocess.PIPE, text=True)
    if done.returncode == -signal.SIGALRM:
        return None
    done.check_returncode()
    return json.loads(done.stdout.splitlines()[-1])
