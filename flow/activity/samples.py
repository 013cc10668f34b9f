"""The samples that the activity model runs, and samples.json, which keeps them with a design."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data import Split
from svmgen.model.golden import quantise_features, sample_order
from svmgen.sim.codecs.base import bits
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.design import check_seed
from svmgen.spec.files import check_format, json_text, read_json
from svmgen.spec.notices import warn

SAMPLES_FILE = "samples.json"
DEFAULT_SAMPLES = 1000
_FORMAT = "svmgen-samples"
_VERSION = 2
_KEYS = ("dim", "bx", "data", "scaling", "seed", "y", "x")


@dataclass(frozen=True, eq=False)
class Samples:
    """Quantised features and labels, in the order in which they run, and where they came from.

    Of two classes the labels are +1 and -1, and of more they are class numbers from 0.
    """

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
    rng, half = np.random.default_rng(seed), 1 << (design.bx - 1)
    x = rng.integers(-half, half, (count, design.dim))
    return Samples(
        x, rng.choice([-1, 1] if design.classes == 2 else range(design.classes), count), "random", "none", seed
    )


def samples_json(design: Design, samples: Samples) -> str:
    """Each x is the word on a parallel core's port, in hexadecimal. Two classes keep version 1."""
    words = [f"{int(bits(x, design.bx), 2):x}" for x in samples.x.tolist()]
    head, labels = {"version": _VERSION, "classes": design.classes}, samples.y.tolist()
    if design.classes == 2:
        head, labels = {"version": 1}, "".join("01"[sign > 0] for sign in labels)
    values = (design.dim, design.bx, samples.data, samples.scaling, samples.seed, labels, words)
    return json_text({"format": _FORMAT, **head, **dict(zip(_KEYS, values, strict=True))})


def saved_samples(folder: DesignFolder) -> Samples | None:
    """The samples that are saved in the folder, if they fit its core."""
    path, design = folder.path / SAMPLES_FILE, folder.design
    if not path.exists():
        return None
    document = check_format(path, read_json(path), _FORMAT, _VERSION, _KEYS)
    classes = 2 if document["version"] == 1 else document.get("classes")
    if (document["dim"], document["bx"], classes) != (design.dim, design.bx, design.classes):
        warn("%s is for a core of other sizes, so random samples are used.", path)
        return None
    words, width = document["x"], design.dim * design.bx
    try:
        y = _labels(document["y"], design.classes)
        if not isinstance(words, list) or len(y) != len(words):
            raise ValueError
        if any((number := int(word, 16)) < 0 or number >> width for word in words):
            raise ValueError
        packed = np.array([list(int(word, 16).to_bytes(width // 8 + 1, "little")) for word in words], np.uint8)
        seed = check_seed(document["seed"])
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged: run `svmgen design` again, or give --data.") from None
    x = np.unpackbits(packed, axis=1, count=width, bitorder="little").reshape(len(words), design.dim, design.bx)
    worth = 1 << np.arange(design.bx)
    worth[-1] *= -1
    return Samples(x @ worth, y, str(document["data"]), str(document["scaling"]), seed)


def _labels(stored: Any, classes: int) -> NDArray[np.int64]:
    if classes == 2 and re.fullmatch("[01]+", stored):
        return np.array([1 if label == "1" else -1 for label in stored])
    if classes > 2 and stored and all(type(label) is int and 0 <= label < classes for label in stored):
        return np.array(stored)
    raise ValueError
