"""One solver on one set, in a process of its own, so that threads and memory are its alone. Prints JSON."""

import json
import re
import signal
import sys
import time
from pathlib import Path

import joblib
import numpy as np
from race_flops import counted_flops, peak_flops

REHEARSAL_ROWS = 100
CACHE_MB = 2048  # for every solver, since that is what SP-SVM allows itself


def spsvm(x, y, c, gamma, threads, size, seed):
    from svmgen.model.spsvm import SPSVC

    model = SPSVC(C=c, gamma=gamma, n_basis=size, random_state=seed)
    return lambda: model.fit(x, y), model.predict, lambda: len(model.support_)


def load_loops():
    """A fit that passes through all of SP-SVM's compiled loops, which a hundred rows would not reach."""
    x = np.random.default_rng(0).normal(size=(3000, 2))
    for rows, size in ((3000, None), (3000, 16), (1000, None)):
        spsvm(x[:rows], x[:rows, 0] > 0, 1, 1, 1, size, 0)[0]()


def libsvm(x, y, c, gamma, threads, size, seed):
    from libsvm import svmutil
    from scipy import sparse

    problem, models = svmutil.svm_problem(y, sparse.csr_matrix(x)), []
    return (
        lambda: models.append(svmutil.svm_train(problem, f"-q -c {c} -g {gamma} -m {CACHE_MB}")),
        lambda rows: svmutil.svm_predict([], sparse.csr_matrix(rows), models[0], "-q")[0],
        lambda: models[0].get_nr_sv(),
    )


def svc(x, y, c, gamma, threads, size, seed):
    from sklearn.svm import SVC

    model = SVC(C=c, gamma=gamma, cache_size=CACHE_MB)
    return lambda: model.fit(x, y), model.predict, lambda: len(model.support_)


def intelex(x, y, c, gamma, threads, size, seed):
    from sklearnex.svm import SVC

    model = SVC(C=c, gamma=gamma, cache_size=CACHE_MB)
    model.set_params(n_jobs=threads)
    return lambda: model.fit(x, y), model.predict, lambda: len(model.support_)


def thundersvm(x, y, c, gamma, threads, size, seed):
    from thundersvm import SVC

    model = SVC(C=c, gamma=gamma, n_jobs=threads, max_mem_size=CACHE_MB)
    return lambda: model.fit(x, y), model.predict, lambda: len(model.support_)


def nystroem(x, y, c, gamma, threads, size, seed):
    from sklearn.kernel_approximation import Nystroem
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    model = make_pipeline(Nystroem(gamma=gamma, n_components=size, random_state=seed), LinearSVC(C=c))
    return lambda: model.fit(x, y), model.predict, lambda: size


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(job, clock=time.perf_counter):
    start = clock()
    return job(), clock() - start


def race(solver, path, threads, size=None, seed=0, patience=0, predicts=True, warms=True, counts=False):
    """Training that takes longer than `patience` seconds ends the process, unless that is 0."""
    x, x_test, y, y_test, c, gamma = joblib.load(path)
    prepare = {each.__name__: each for each in (spsvm, libsvm, svc, intelex, thundersvm, nystroem)}[solver]
    few = slice(None, None, len(y) // REHEARSAL_ROWS)  # so that no solver is timed while it loads its libraries
    rehearse, _, _ = prepare(x[few].copy(), y[few].copy(), float(c), float(gamma), threads, size and 16, seed)
    rehearse()
    if solver == "spsvm":
        load_loops()
    clock = time.process_time if threads == 1 else time.perf_counter
    fit, predict, vectors = prepare(x, y, float(c), float(gamma), threads, size, seed)
    if warms:  # a virtual machine can take seconds to back new memory, which would count against a large cache
        np.ones(min(CACHE_MB * 2**20, 4 * len(y) ** 2), np.uint8)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before = megabytes("VmRSS")
    signal.setitimer(signal.ITIMER_REAL, patience)
    _, training = timed(fit, clock)
    signal.setitimer(signal.ITIMER_REAL, 0)
    result = {"training": training, "vectors": vectors()}
    if predicts:
        found, result["prediction"] = timed(lambda: predict(x_test), clock)
        result["accuracy"] = 100 * float(np.mean(np.asarray(found) == y_test))
    result |= {"added_mb": megabytes("VmHWM") - before, "process_mb": megabytes("VmHWM")}
    return result | ({"flops": counted_flops(fit)} if counts else {})


if __name__ == "__main__":
    arguments = json.loads(sys.argv[1])
    print("\n" + json.dumps(race(**arguments) if arguments else peak_flops()))
