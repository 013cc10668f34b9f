"""Which rows a simulation of a folder's core runs, and how they are scaled and split."""

import logging
import random
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.data import Dataset, Recordings, Scaling, load_data, load_recordings
from svmgen.model.data.dataset import Split
from svmgen.model.data.recordings import Windows
from svmgen.model.data.scaling import Method
from svmgen.model.golden import quantise_weights
from svmgen.model.trained import MODEL_FILE, TrainedModel, load_for_folder, recordings_like
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.design import check_seed

from .parts.window import RawWindows

log = logging.getLogger(__name__)

_MADE_WINDOWS, _TRAINING_WINDOWS = 40, 1000


class Rows(NamedTuple):
    """A row of a window core has all raw samples of one window. Rows that `stand_in` say nothing of its accuracy."""

    data: Dataset | Recordings | None  # None for made-up signals
    split: Split
    model: TrainedModel | None
    seed: int
    stand_in: bool

    @property
    def source(self) -> str:
        return self.data.source if self.data else "made-up signals"


def rows_for(folder: DesignFolder, source: Any, scaling: Scaling | Method | None, seed: int | None) -> Rows:
    """Unless a scaling is given, a saved model for these columns gives the scaler and the default seed."""
    if folder.design.window:
        return _window_rows(folder, source, scaling, seed)
    if isinstance(source, Recordings):
        raise InputError(f"The core in {folder.path} takes a table of features, and not recordings.")
    data = _fitting_data(folder.design, None if source is None else load_for_folder(folder, source))
    model = saved_model(folder, data) if scaling is None else None
    seed = check_seed((model.seed if model else 0) if seed is None else seed)
    split = data.split(model.scaler if model else Scaling(scaling) if isinstance(scaling, str) else scaling, seed)
    return Rows(data, split, model, seed, source is None and _is_for_other_data(folder, data))


def _window_rows(folder: DesignFolder, source: Any, scaling: object, seed: int | None) -> Rows:
    design, model = folder.design, saved_model(folder, None)
    if scaling is not None:
        raise InputError("--scale is for a table's features, and a window scales its own, so leave it out.")
    seed = check_seed((model.seed if model else 0) if seed is None else seed)
    if source is None:
        signals, rng = RawWindows(design), random.Random(seed)
        numbers = np.arange(_MADE_WINDOWS)
        x = np.array([signals.any_telling(rng) for _ in numbers])
        windows = Windows(x, numbers % design.classes, None, numbers, numbers)
        return Rows(None, raw_split(design, windows, windows), model, seed, True)
    if model or isinstance(source, Recordings):
        data = recordings_like(model, source) if model else source
    else:
        data = load_recordings(source, window=design.inputs_per_result)
    if (len(data.columns), len(data.classes)) != (design.dim, design.classes) or data.sample_bits > design.bx:
        has = f"{len(data.columns)} channels of {data.sample_bits} bits and {len(data.classes)} classes"
        raise InputError(f"{data.source} has {has}, and the core {design.dim} of {design.bx} and {design.classes}.")
    train, test, *_ = data.split(design.inputs_per_result, seed)
    return Rows(data, raw_split(design, train, test), model, seed, False)


def raw_split(design: Design, train: Windows, test: Windows) -> Split:
    """Windows as scaled rows, which `quantise_features` turns into their counts again. Few need train."""
    some, half = slice(None, None, len(train.y) // _TRAINING_WINDOWS + 1), np.float32(1 << (design.bx - 1))
    x_train, x_test = (np.reshape(x / half, (len(x), -1)) for x in (train.x[some], test.x))
    unscaled = Scaling("none").fit(x_train)
    return Split(x_train, train.y[some], x_test, test.y, None, None, design.classes, unscaled)


def _fitting_data(design: Design, source: Any) -> Dataset:
    data = _digits(design.classes) if source is None and design.classes > 2 else load_data(source)
    if source is not None and len(data.classes) != design.classes:
        raise InputError(
            f"{data.source} has {len(data.classes):,} classes, and the core has {design.classes}: "
            "see --label and --classes."
        )
    if data.dim == design.dim:
        return data
    if source is not None:
        raise InputError(
            f"{data.source} gives {data.dim} features, and the core has {design.dim}: see --drop and --dim."
        )
    name = f"{data.source}, with its columns {'cut' if design.dim < data.dim else 'repeated'} to {design.dim}"
    return replace(data, source=name, x=data.x[:, np.arange(design.dim) % data.dim])


def _digits(classes: int) -> Dataset:
    """scikit-learn's digits, with the pixels that vary most first, and none that are constant."""
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    spread = x.std(axis=0)
    data = load_data((x[:, np.argsort(-spread, kind="stable")[: np.count_nonzero(spread)]], y % classes))
    return replace(data, source=f"the built-in digits{f' modulo {classes}' * (classes < 10)}", files={})


def saved_model(folder: DesignFolder, data: Dataset | None) -> TrainedModel | None:
    """The folder's model, if it was made for this core and these columns."""
    if not (folder.path / MODEL_FILE).exists():
        return None
    model = TrainedModel.load(folder)
    if model.design != folder.design and _has_weights_of(folder.design, model):
        model = replace(model, design=folder.design)
    same_core = model.design == folder.design
    if same_core and (data is None or (model.columns, model.classes) == (data.columns, data.classes)):
        return model
    advice = "data than this, and is not used: give its own as --data" if same_core else "parameters, and is not used"
    log.info("%s is for other %s.", folder.path / MODEL_FILE, advice)
    return None


def _is_for_other_data(folder: DesignFolder, data: Dataset) -> bool:
    """Whether the folder has a model, which was made for other columns or classes than these."""
    model = TrainedModel.load(folder) if (folder.path / MODEL_FILE).exists() else None
    return model is not None and (model.columns, model.classes) != (data.columns, data.classes)


def _has_weights_of(design: Design, model: TrainedModel) -> bool:
    """Whether the core resets to the model's weights, as one does that was generated from that model."""
    if any(getattr(design, name) != getattr(model.design, name) for name in ("dim", "classes", "front_ends")):
        return False
    return design.reset_weights == tuple(quantise_weights(design, model.weights).ravel().tolist())
