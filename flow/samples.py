"""The samples that the activity model runs, and samples.json, which keeps them with a design."""

import logging
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmgen.energy.activity.simulation import to_bits
from svmgen.model.data import Split
from svmgen.model.golden import quantise_features, sample_order
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.design import check_seed
from svmgen.spec.files import check_format, json_text, read_json

log = logging.getLogger(__name__)

SAMPLES_FILE = "samples.json"
DEFAULT_SAMPLES = 1000
_FORMAT = "svmgen-samples"
_VERSION = 1
_KEYS = ("dim", "bx", "data", "scaling", "seed", "y", "x")


@dataclass(frozen=True, eq=False)
class Samples:
    """Quantised features and labels of +1 and -1, in the order in which they run, and where they came from."""

    x: NDArray[np.int64]
    y: NDArray[np.int64]
    data: str
    scaling: str
    seed: int


def training_samples(design: Design, split: Split, source: str, seed: int, count: int = DEFAULT_SAMPLES) -> Samples:
    order = sample_order(len(split.y_train), count, seed)
    x = quantise_features(design, split.x_train[order])
    return Samples(x, split.y_train[order], source, str(split.scaler.scaling), seed)


def random_samples(design: Design, seed: int, count: int) -> Samples:
    rng, half = np.random.default_rng(seed), 1 << design.bx - 1
    return Samples(rng.integers(-half, half, (count, design.dim)), rng.choice([-1, 1], count), "random", "none", seed)


def samples_json(design: Design, samples: Samples) -> str:
    """Each x is the word on the port, in hexadecimal."""
    bits = to_bits(samples.x, design.bx)
    words = [f"{int.from_bytes(row.tobytes(), 'little'):x}" for row in np.packbits(bits, axis=1, bitorder="little")]
    labels = "".join("01"[int(sign > 0)] for sign in samples.y)
    values = (design.dim, design.bx, samples.data, samples.scaling, samples.seed, labels, words)
    return json_text({"format": _FORMAT, "version": _VERSION, **dict(zip(_KEYS, values, strict=True))})


def saved_samples(folder: DesignFolder) -> Samples | None:
    """Those in the folder, if they fit its core."""
    path, design = folder.path / SAMPLES_FILE, folder.design
    if not path.exists():
        return None
    document = check_format(path, read_json(path), _FORMAT, _VERSION, _KEYS)
    if (document["dim"], document["bx"]) != (design.dim, design.bx):
        log.warning("%s is for a core of other sizes, so random samples are used.", path)
        return None
    labels, words, width = document["y"], document["x"], design.dim * design.bx
    try:
        if not re.fullmatch("[01]+", labels) or not isinstance(words, list) or len(labels) != len(words):
            raise ValueError
        if any((number := int(word, 16)) < 0 or number >> width for word in words):
            raise ValueError
        packed = np.array([list(int(word, 16).to_bytes(width // 8 + 1, "little")) for word in words], np.uint8)
        seed = check_seed(document["seed"])
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged: run `svmgen design` again, or give --data.") from None
    bits = np.unpackbits(packed, axis=1, count=width, bitorder="little").reshape(len(words), design.dim, design.bx)
    worth = 1 << np.arange(design.bx)
    worth[-1] *= -1
    y = np.array([1 if label == "1" else -1 for label in labels])
    return Samples(bits @ worth, y, str(document["data"]), str(document["scaling"]), seed)
