"""SP-SVM on a GPU against SP-SVM on the same machine's CPU. The ratios are from this one run."""

import argparse
import sys
from statistics import median

import numpy as np
import pandas as pd
from manual import publish, table
from race import DATA, FILES, public_sets
from racers import timed
from scipy import sparse
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from svmgen.model.spsvm import SPSVC
from svmgen.spec import SvmgenError

MORE_FILES = ("heart_scale", "spambase.csv", "elec.csv.gz", "mammography.csv.gz", "usps.train.csv.gz")
REPEATS = 3
PATIENCE = 10  # seconds, after which a fit is not repeated


def standardised(x, y):
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.2, random_state=0)
    scaler = StandardScaler().fit(x)
    return scaler.transform(x), scaler.transform(x_test), y, y_test


def csv_rows(name, label, header=0):
    table = pd.read_csv(DATA / name, header=header)
    y = table.pop(table.columns[label])
    return standardised(table.to_numpy(float), pd.factorize(y)[0])


def tuning_sets():
    """The name, the training rows, test rows and their labels, and the parameters."""
    x, y = load_svmlight_file(DATA / "heart_scale")
    yield "heart", standardised(x.toarray(), y), {"C": 1, "gamma": 0.05}
    yield "spambase", csv_rows("spambase.csv", -1), {"C": 4, "gamma": 0.01}
    for name, (*rows, c, gamma) in public_sets():
        yield name, rows, {"C": c, "gamma": gamma}
    yield "letter, 26 classes", csv_rows("letter.csv.gz", 0), {"C": 8, "gamma": 0.1}


def synthetic_sets():
    x = sparse.random_array((25_000, 5000), density=0.004, format="csr", rng=0)
    y = x @ np.random.default_rng(0).normal(size=5000) > 0
    yield "sparse", (x[:20_000], x[20_000:], y[:20_000], y[20_000:]), {"C": 1, "gamma": 0.1, "n_basis": 1024}
    x, y = make_classification(1_020_000, 50, n_informative=20, n_clusters_per_class=4, flip_y=0.05, random_state=0)
    x /= x.std(axis=0)
    rows = x[:-20_000], x[-20_000:], y[:-20_000], y[-20_000:]
    yield "million", rows, {"C": 1, "gamma": 0.02, "n_basis": 512}


def sets_kept_aside():
    """Choose no constant of the GPU path on these."""
    yield "mammography", csv_rows("mammography.csv.gz", -1, None), {"C": 4, "gamma": 0.2}
    yield "usps, 10 classes", csv_rows("usps.train.csv.gz", 0, None), {"C": 8, "gamma": 0.004}
    yield "elec", csv_rows("elec.csv.gz", -1), {"C": 4, "gamma": 0.5}


def measure(rows, parameters, device):
    """The median seconds of a fit, its vectors and its accuracy. A fit ends with a copy from the device."""
    x, x_test, y, y_test = rows
    model, times = SPSVC(device=device, **parameters), []
    while len(times) < REPEATS and sum(times) < PATIENCE:
        times.append(timed(lambda: model.fit(x, y))[1])
    return median(times), len(model.support_), 100 * model.score(x_test, y_test)


def table_row(name, rows, parameters, device):
    x, _, y, _ = rows
    _, first = timed(lambda: SPSVC(device=device, **parameters).fit(x, y))
    seconds, vectors, accuracy = measure(rows, parameters, device)
    threaded, cpu_vectors, cpu_accuracy = measure(rows, parameters, "cpu")
    with threadpool_limits(1):
        alone, _, _ = measure(rows, parameters, "cpu")
    print(f"{name}: {seconds:.3g} s against {min(alone, threaded):.3g} s", file=sys.stderr)
    return (
        f"{name} ({', '.join(map(str, parameters.values()))})",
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
    groups = {"Public sets": tuning_sets, "Synthetic": synthetic_sets, "Kept aside": sets_kept_aside}
    if missing := [name for name in (*FILES, *MORE_FILES) if not (DATA / name).is_file()]:
        print(f"The folder that SVMGEN_DATA names lacks {', '.join(missing)}, so no public set runs.", file=sys.stderr)
        groups = {"Synthetic": synthetic_sets}
    times = ["1 thread (s)", f"{threads} threads (s)", "GPU, first (s)", "GPU (s)", "Ratio"]
    for title, sets in groups.items():
        header = [f"{title} (C, γ, budget)", "Rows × features", *times, "Vectors", "Accuracy (%)"]
        paragraphs.append(table(header, [table_row(*each, device) for each in sets()]))
    complete = device.startswith("cuda") and not missing
    publish("gpu", "make gpu", *paragraphs, tools=[f"PyTorch {torch.__version__}"], complete=complete)


if __name__ == "__main__":
    main()
