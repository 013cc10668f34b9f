"""Window cores, and made-up recordings for them."""

import random

import numpy as np

from svmgen.model.golden.window import measured
from svmgen.model.search.window_features import pool
from svmgen.spec import Design, KernelFrontEnd, WindowFeature, WindowFrontEnd

_RULE = {"bf": 5, "bw": 8, "gamma": 2**-3, "lambda_": 2**-2}


def window_core(features, samples=8, channels=2, bits=5, output_bits=6, **options):
    """Each scaler suits random samples of a few strengths."""
    rng, half = np.random.default_rng(0), 1 << (bits - 1)
    values = measured(rng.integers(-half, half, (50, samples, channels)) >> rng.integers(0, 3, (50, 1, 1)), features)
    scaled = [
        WindowFeature(
            each.kind, each.channel, each.scale, int(own.mean()), int(np.log2(own.std() + 1)) + 3 - output_bits
        )
        for each, own in zip(features, values.T, strict=True)
    ]
    sizes = {"samples": samples, "channels": channels, "sample_bits": bits, "output_bits": output_bits}
    return Design(dim=channels, bx=bits, window=WindowFrontEnd(features=scaled, **sizes), **_RULE, **options)


_EACH_KIND = (
    "sum 0 0, minimum 1 0, maximum 0 0, deviation 0 1, deviation 1 1, peak 1 0, band 0 1, crossings 1 2, below 0 0"
)
EACH_KIND = [
    WindowFeature(kind, int(channel), int(scale))
    for kind, channel, scale in map(str.split, f"{_EACH_KIND}, haar 0 2, haar 1 2, haar 1 3".split(", "))
]


def random_window(seed):
    """Any learner, interface and options behind a few features."""
    rng = random.Random(f"window {seed}")
    sizes = [rng.choice(each) for each in ([4, 8, 16], [1, 2, 3, 5], [2, 5, 8, 13, 16], [1, 3, 5, 6, 8])]
    features, bits = rng.sample(pool(*sizes[:2]), rng.randint(1, 10)), sizes[-1]
    form, weights = rng.choice(["serial", "folded", "parallel", "frozen"]), len(features) + 1
    options = {"classes": rng.choice([2, 3, 4]), "serial": form == "serial", "frozen": form == "frozen"}
    if form != "serial" and bits >= 3 and rng.random() < 0.4:
        centres, weights = [rng.randint(-4, 3) for _ in range(3 * len(features))], 4
        table = {"shift": max(0, 2 * bits - 4), "table_bits": 4, "table": [7, 5, 3, 1, 0]}
        options["kernel"] = KernelFrontEnd(vectors=3, centre_bits=3, centres=centres, **table)
    elif rng.random() < 0.4:
        options["feature_bits"] = [bits, *(rng.randint(0, bits) for _ in features[1:])]
    if form == "folded":
        options["lanes"] = rng.randint(1, len(features))
    if form in ("folded", "frozen") or "kernel" in options:
        options["pipeline"] = rng.choice([0, 0, 2])
    if form == "frozen" or rng.random() < 0.5:
        rows = options["classes"] if options["classes"] > 2 else 1
        options["reset_weights"] = [rng.randint(-128, 127) for _ in range(rows * weights)]
    if form != "frozen":
        options |= {"rounding": rng.choice(["truncate", "nearest", "stochastic"]), "restore": rng.random() < 0.5}
        options |= {"gamma_steps": rng.choice([1, 3])} | rng.choice([{}, {"guard": 2, "decay": "step"}])
    options |= {"bus": rng.choice([None, None, "apb", "axi", "axi-lite"]), "clock_gate": rng.random() < 0.5}
    options |= {"reset": rng.choice(["sync", "async", "sync-low"])}
    return window_core(features, *sizes, arith=rng.choice(["ripple", "carry-save", "behavioral"]), **options)


def write_logs(folder, samples=400, people=4):
    """Three gestures of each person, as `{label}/{group}.csv`. The third channel is noise, in units of 0.25."""
    rng, time = np.random.default_rng(0), np.arange(samples)
    for gesture, (strength, period) in {"rest": (0, 9), "sway": (60, 23), "shake": (60, 3.1)}.items():
        (folder / gesture).mkdir(parents=True)
        for person in range(people):
            x = rng.normal(0, 6, (samples, 3)) + rng.normal(0, 20, 3)
            x[:, 0] += strength * np.sin(2 * np.pi * time / period)
            rows = np.round(x) * [1, 1, 0.25]
            np.savetxt(folder / gesture / f"p{person}.csv", rows, "%g", ",", header="ax,ay,hum", comments="")
    return folder
