"""One solver on one set, in a process of its own, so that threads and memory are its alone. Prints JSON."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np

CACHE_MB = 2048  # for every solver, since that is what SP-SVM allows itself


def spsvm(x, y, c, gamma, threads, size, seed):
    from svmgen.model.spsvm import SPSVC

    model = SPSVC(C=c, gamma=gamma, n_basis=size, random_state=seed)
    return lambda: model.fit(x, y), model.predict, lambda: len(model.support_)


def libsvm(x, y, c, gamma, threads, size, seed):
    from libsvm import svmutil
    from scipy import sparse

    problem, models = svmutil.svm_problem(y, sparse.csr_matrix(x)), []
    return (
        lambda: models.append(svmutil.svm_train(problem, f"-q -c {c} -g {gamma} -m {CACHE_MB}")),
        lambda rows: svmutil.svm_predict([], sparse.csr_matrix(rows), models[0], "-q")[0],
        lambda: models[0].get_nr_sv(),
    )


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


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def race(solver, path, threads, size, seed):
    with np.load(path) as stored:
        x, y, x_test, y_test, c, gamma = (stored[key] for key in ("x", "y", "x_test", "y_test", "c", "gamma"))
    prepare = {each.__name__: each for each in (spsvm, libsvm, intelex, thundersvm, nystroem)}[solver]
    fit, predict, vectors = prepare(x, y, float(c), float(gamma), threads, size, seed)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before = megabytes("VmRSS")
    _, training = timed(fit)
    found, prediction = timed(lambda: predict(x_test))
    return {
        "training": training,
        "prediction": prediction,
        "vectors": vectors(),
        "accuracy": 100 * float(np.mean(np.asarray(found) == y_test)),
        "added_mb": megabytes("VmHWM") - before,
        "process_mb": megabytes("VmHWM"),
        "flops": counted_flops(fit) if solver == "spsvm" else None,
    }


def counted_flops(fit):
    """Those of SP-SVM's matrix products and factorisations in a second fit, by the bytes of their numbers."""
    from svmgen.model.spsvm.backend import Backend
    from svmgen.model.spsvm.columns import BasisColumns
    from svmgen.model.spsvm.kernels import KernelRows

    flops = {4: 0.0, 8: 0.0}
    block, pieces, solve = KernelRows.block, BasisColumns.pieces, Backend.solve_in_place

    def counting_block(self, which, centres, out=None):
        values = block(self, which, centres, out)
        flops[values.itemsize] += 2 * values.size * len(centres)
        return values

    def counting_pieces(self, which):
        flops[8] += len(which) * self.width**2  # a symmetric product does half the work
        return pieces(self, which)

    def counting_solve(self, matrix, right_sides):
        flops[matrix.itemsize] += len(matrix) ** 3 / 3 + 2 * len(matrix) * right_sides.size
        return solve(self, matrix, right_sides)

    KernelRows.block, BasisColumns.pieces, Backend.solve_in_place = counting_block, counting_pieces, counting_solve
    fit()
    return flops


def peak_flops():
    """The best rate of a large matrix product, by the bytes of its numbers."""
    matrices = (np.ones((3000, 3000), dtype) for dtype in (np.float32, np.float64))
    return {a.itemsize: 2 * len(a) ** 3 / min(timed(lambda a=a: a @ a)[1] for _ in range(4)) for a in matrices}


if __name__ == "__main__":
    arguments = json.loads(sys.argv[1])
    print("\n" + json.dumps(race(**arguments) if arguments else peak_flops()))
