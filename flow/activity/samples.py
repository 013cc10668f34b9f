"""The samples that the activity model runs, and samples.json, which keeps them with a design."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data import Scaler, Split
from svmgen.model.golden import quantise_features, sample_order
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.window_table import WindowTable
from svmgen.sim.rows import raw_split
from svmgen.sim.transactions import bits
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.design import check_seed
from svmgen.spec.migrations import SAMPLES_FORMAT
from svmgen.util.errors import warn, whole_number
from svmgen.util.files import json_text

SAMPLES_FILE = "samples.json"
DEFAULT_SAMPLES = 1000
MAX_SAMPLES = 100_000
MAX_CLOCKS = 10**8
_DEFAULT_CLOCKS = 50_000
_FEWEST_SAMPLES = 10
_KEYS = ("classes", "dim", "bx", "data", "scaling", "seed", "y", "x")


@dataclass(frozen=True, eq=False)
class Samples:
    """Quantised features and class numbers, in the order in which they run, and where they came from."""

    x: NDArray[np.int64]
    y: NDArray[np.int64]
    data: str
    scaling: str
    seed: int


def sample_count(design: Design, asked: int | None) -> int:
    clocks = design.interface.timing.interval.training
    if asked is None:
        return min(DEFAULT_SAMPLES, max(_FEWEST_SAMPLES, _DEFAULT_CLOCKS // clocks))
    most = min(MAX_SAMPLES, MAX_CLOCKS // clocks)
    return whole_number("samples", asked, 1, most, f", since each takes {clocks:,} clocks" * (most < MAX_SAMPLES))


def training_samples(design: Design, split: Split, source: str, seed: int, count: int = DEFAULT_SAMPLES) -> Samples:
    order = sample_order(len(split.train_labels), count, seed)
    x = quantise_features(design, split.x_train[order])
    return Samples(x, split.train_labels[order], source, str(split.scaler.scaling), seed)


def job_samples(evaluator: Evaluator, design: Design, scaler: Scaler) -> Samples:
    """Those of a job's training rows, for its whole core."""
    data = evaluator.data
    if not isinstance(data, WindowTable):
        return training_samples(design, evaluator.split(scaler), data.source, evaluator.seed)
    train, test, *_ = data.windows
    return training_samples(design, raw_split(design, train, test), data.source, data.seed, sample_count(design, None))


def random_samples(design: Design, seed: int, count: int) -> Samples:
    rng, half = np.random.default_rng(seed), 1 << (design.bx - 1)
    x = rng.integers(-half, half, (count, design.values_per_result))
    return Samples(x, rng.choice(design.classes, count), "random", "none", seed)


def samples_json(design: Design, samples: Samples) -> str:
    """Each x is the word on a parallel core's port, or all raw samples of a window, in hexadecimal."""
    words = [f"{int(bits(x, design.bx), 2):x}" for x in samples.x.tolist()]
    sizes = {"classes": design.classes, "dim": design.values_per_result, "bx": design.bx}
    origin = {"data": samples.data, "scaling": samples.scaling, "seed": samples.seed}
    return json_text(SAMPLES_FORMAT.header | sizes | origin | {"y": samples.y.tolist(), "x": words})


def saved_samples(folder: DesignFolder) -> Samples | None:
    """The samples that are saved in the folder, if they fit its core."""
    path, design, dim = folder.path / SAMPLES_FILE, folder.design, folder.design.values_per_result
    if not path.exists():
        return None
    document = SAMPLES_FORMAT.read(path, _KEYS)
    if (document["dim"], document["bx"], document["classes"]) != (dim, design.bx, design.classes):
        warn("%s is for a core of other sizes, so random samples are used.", path)
        return None
    words, y, width = document["x"], document["y"], dim * design.bx
    try:
        if not (y and all(type(label) is int and 0 <= label < design.classes for label in y)):
            raise ValueError
        if not isinstance(words, list) or len(y) != len(words):
            raise ValueError
        if any((number := int(word, 16)) < 0 or number >> width for word in words):
            raise ValueError
        packed = np.array([list(int(word, 16).to_bytes(width // 8 + 1, "little")) for word in words], np.uint8)
        seed = check_seed(document["seed"])
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged: run `svmgen design` again, or give --data.") from None
    x = np.unpackbits(packed, axis=1, count=width, bitorder="little").reshape(len(words), dim, design.bx)
    worth = 1 << np.arange(design.bx)
    worth[-1] *= -1
    return Samples(x @ worth, np.array(y), str(document["data"]), str(document["scaling"]), seed)
