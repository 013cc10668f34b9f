"""Which rows a simulation of a folder's core runs, and how they are scaled and split."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from svmgen.model.data import Dataset, Scaling, load_data
from svmgen.model.data.dataset import Split
from svmgen.model.data.scaling import Method
from svmgen.model.golden import quantise_weights
from svmgen.model.trained import MODEL_FILE, TrainedModel, load_for_folder
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.design import check_seed

log = logging.getLogger(__name__)


def rows_for(
    folder: DesignFolder, source: Any, scaling: Scaling | Method | None, seed: int | None
) -> tuple[Dataset, Split, TrainedModel | None, int]:
    """Unless a scaling is given, a saved model for these columns gives the scaler and the default seed."""
    data = _fitting_data(folder.design, None if source is None else load_for_folder(folder, source))
    model = saved_model(folder, data) if scaling is None else None
    seed = check_seed((model.seed if model else 0) if seed is None else seed)
    split = data.split(model.scaler if model else Scaling(scaling) if isinstance(scaling, str) else scaling, seed)
    return data, split, model, seed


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


def is_for_other_data(folder: DesignFolder, data: Dataset) -> bool:
    """Whether the folder has a model, which was made for other columns or classes than these."""
    model = TrainedModel.load(folder) if (folder.path / MODEL_FILE).exists() else None
    return model is not None and (model.columns, model.classes) != (data.columns, data.classes)


def _has_weights_of(design: Design, model: TrainedModel) -> bool:
    """Whether the core resets to the model's weights, as one does that was generated from that model."""
    if any(getattr(design, name) != getattr(model.design, name) for name in ("dim", "classes", "front_ends")):
        return False
    return design.reset_weights == tuple(quantise_weights(design, model.weights).ravel().tolist())
