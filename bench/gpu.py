"""SP-SVM on a GPU against SP-SVM on the same machine's CPU. The ratios are from this one run."""

import sys
from statistics import median

from manual import publish, table
from race_problems import KEPT_ASIDE, LARGE_KEPT_ASIDE, MILLION, MILLION_BUDGET, OTHERS, RELEASED
from racers import load_loops, timed
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_info, threadpool_limits

from svmgen.model.spsvm import SPSVC
from svmgen.spec import SvmgenError

REPEATS = 3
PATIENCE = 10  # seconds, after which a fit is not repeated
BUDGETS = {MILLION._replace(name=f"million, {size:,} vectors"): size for size in (MILLION_BUDGET, 2048)}


def measure(rows, parameters, device):
    """The median seconds of a fit, its vectors and its accuracy. A fit ends with a copy from the device."""
    x, x_test, y, y_test = rows
    model, times = SPSVC(device=device, **parameters), []
    while len(times) < REPEATS and sum(times) < PATIENCE:
        times.append(timed(lambda: model.fit(x, y))[1])
    return median(times), len(model.support_), 100 * model.score(x_test, y_test)


def gpu_was_used(job):
    from torch import cuda

    cuda.reset_peak_memory_stats()
    job()
    return cuda.max_memory_allocated() > cuda.memory_allocated()


def table_row(problem, device):
    """None if a data file is missing."""
    try:
        x, _, y, _ = rows = problem.rows()
    except FileNotFoundError as error:
        print(f"Left out, because {error.filename} is missing. See SVMGEN_DATA and FASHION.", file=sys.stderr)
        return None
    parameters = {"C": problem.c, "gamma": problem.gamma, "n_basis": BUDGETS.get(problem)}
    _, first = timed(lambda: SPSVC(device=device, **parameters).fit(x, y))
    seconds, vectors, accuracy = measure(rows, parameters, device)
    uses_gpu = gpu_was_used(lambda: SPSVC(device=device, **parameters).fit(x, y))
    threaded, cpu_vectors, cpu_accuracy = measure(rows, parameters, "cpu")
    with threadpool_limits(1):
        alone, _, _ = measure(rows, parameters, "cpu")
    print(f"{problem.name}: {seconds:.3g} s against {min(alone, threaded):.3g} s", file=sys.stderr)
    return (
        problem.title,
        f"{x.shape[0]:,} × {x.shape[1]:,}",
        "GPU" if uses_gpu else "CPU",
        *(f"{each:.3g}" for each in (alone, threaded, first, seconds, min(alone, threaded) / seconds)),
        f"{cpu_vectors:,} / {vectors:,}",
        f"{cpu_accuracy:.2f} / {accuracy:.2f}",
    )


def main():
    device = "cuda"
    x, y = make_classification(20_000, random_state=0)
    try:
        first, second = (timed(lambda: SPSVC(device=device).fit(x, y))[1] for _ in range(2))
    except SvmgenError as error:
        sys.exit(str(error))
    import torch

    load_loops()
    card = torch.cuda.get_device_name(device)
    threads = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    paragraphs = [
        f"The GPU is {card}. The ratio is the faster CPU time over the GPU's. Vectors and accuracy are CPU / GPU.",
        f"A process's first fit, on 20,000 rows, takes {first:.3g} s with PyTorch's import, the next {second:.3g} s.",
    ]
    times = ["1 thread (s)", f"{threads} threads (s)", "GPU, first (s)", "GPU (s)", "Ratio"]
    complete = True
    for title, problems in {
        "Problem": [*RELEASED, *OTHERS, *BUDGETS],
        "Kept aside": [*KEPT_ASIDE, LARGE_KEPT_ASIDE],
    }.items():
        rows = [table_row(problem, device) for problem in problems]
        header = [f"{title} (C, γ)", "Rows × features", "Ran on", *times, "Vectors", "Accuracy (%)"]
        paragraphs.append(table(header, list(filter(None, rows))))
        complete = complete and all(rows)
    publish("gpu", "make bench NAME=gpu", *paragraphs, tools=[f"PyTorch {torch.__version__}"], complete=complete)


if __name__ == "__main__":
    main()
