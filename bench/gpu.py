"""SP-SVM on a GPU against SP-SVM on the same machine's CPU. The ratios are from this one run."""

import argparse
import sys
from statistics import median

from manual import publish, table
from race_problems import KEPT_ASIDE, MILLION, MILLION_BUDGET, OTHERS, RELEASED
from racers import timed
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_info, threadpool_limits

from svmgen.model.spsvm import SPSVC
from svmgen.spec import SvmgenError

REPEATS = 3
PATIENCE = 10  # seconds, after which a fit is not repeated


def measure(rows, parameters, device):
    """The median seconds of a fit, its vectors and its accuracy. A fit ends with a copy from the device."""
    x, x_test, y, y_test = rows
    model, times = SPSVC(device=device, **parameters), []
    while len(times) < REPEATS and sum(times) < PATIENCE:
        times.append(timed(lambda: model.fit(x, y))[1])
    return median(times), len(model.support_), 100 * model.score(x_test, y_test)


def table_row(problem, device):
    """None if a data file is missing."""
    try:
        x, _, y, _ = rows = problem.rows()
    except FileNotFoundError as error:
        print(f"Left out, because {error.filename} is missing. See SVMGEN_DATA and FASHION.", file=sys.stderr)
        return None
    parameters = {"C": problem.c, "gamma": problem.gamma, "n_basis": MILLION_BUDGET if problem is MILLION else None}
    _, first = timed(lambda: SPSVC(device=device, **parameters).fit(x, y))
    seconds, vectors, accuracy = measure(rows, parameters, device)
    threaded, cpu_vectors, cpu_accuracy = measure(rows, parameters, "cpu")
    with threadpool_limits(1):
        alone, _, _ = measure(rows, parameters, "cpu")
    print(f"{problem.name}: {seconds:.3g} s against {min(alone, threaded):.3g} s", file=sys.stderr)
    return (
        problem.title,
        f"{x.shape[0]:,} × {x.shape[1]:,}",
        *(f"{each:.3g}" for each in (alone, threaded, first, seconds, min(alone, threaded) / seconds)),
        f"{cpu_vectors:,} / {vectors:,}",
        f"{cpu_accuracy:.2f} / {accuracy:.2f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda")
    device = parser.parse_args().device
    x, y = make_classification(200, random_state=0)
    try:
        first, second = (timed(lambda: SPSVC(device=device).fit(x, y))[1] for _ in range(2))
    except SvmgenError as error:
        sys.exit(str(error))
    import torch

    card = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    threads = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    paragraphs = [
        f"The GPU is {card}. The ratio is the faster CPU time over the GPU's. Vectors and accuracy are CPU / GPU.",
        f"The first fit of a process, on 200 rows, takes {first:.3g} s with PyTorch's import, the next {second:.3g} s.",
    ]
    times = ["1 thread (s)", f"{threads} threads (s)", "GPU, first (s)", "GPU (s)", "Ratio"]
    complete = device.startswith("cuda")
    for title, problems in {"Problem": [*RELEASED, *OTHERS, MILLION], "Kept aside": KEPT_ASIDE}.items():
        rows = [table_row(problem, device) for problem in problems]
        header = [f"{title} (C, γ)", "Rows × features", *times, "Vectors", "Accuracy (%)"]
        paragraphs.append(table(header, list(filter(None, rows))))
        complete = complete and all(rows)
    publish("gpu", "make gpu", *paragraphs, tools=[f"PyTorch {torch.__version__}"], complete=complete)


if __name__ == "__main__":
    main()
