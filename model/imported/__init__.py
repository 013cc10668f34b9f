"""Linear and RBF classifiers that were trained elsewhere."""

import os
from pathlib import Path
from typing import Any

from .foreign import ForeignKernel, ForeignModel

__all__: list[str] = []


def read_imported(model: Any) -> ForeignModel:
    """Read a model that was trained elsewhere, from a fitted estimator or from the path of a model file."""
    if isinstance(model, str | os.PathLike):
        from .files import read_model_file

        return read_model_file(Path(model))
    from .estimators import from_estimator

    return from_estimator(model)


def is_kernel(model: ForeignModel) -> bool:
    """Whether only a kernel core can stand for it."""
    return isinstance(model, ForeignKernel)
